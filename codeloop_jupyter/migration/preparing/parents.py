"""Finds the record that a lookup's value stands for."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from ...errors import UsageError
from ..describe import NUMBER_TYPES, Describe, OrgField, RecordType
from ..errors import InvalidValueError
from ..id_table import DEFAULT_FOLDER, IdTable
from ..mappings.model import SOURCE_KEY, Lookup, relationship
from ..org import Org
from ..patterns import PLAIN_NUMBER, SPACE
from ..reading import Table

_SEVERAL = "several"
# Standard fields that Bulk API can find a parent by.
_FINDABLE = {"user": ("email", "username", "federationidentifier"), "contact": ("email",), "lead": ("email",)}

# A value that names a parent, and that parent's Id.
Pair = Sequence[str | None]
# Two values name the same parent where this makes the same of both.
Normalizer = Callable[[str], str]


def _normal_number(value: str) -> str:
    """An org exports 7 as 7.0, and 12345678 as 1.2345678E7."""
    if re.fullmatch(f"[0-9]+|{PLAIN_NUMBER}", value):
        return str(Decimal(value).normalize())
    return value


def _normalizer(by: OrgField) -> Normalizer:
    if by.type in ("id", "reference"):
        return lambda value: value[:15]
    if by.type in NUMBER_TYPES:
        return _normal_number
    if by.unique and by.case_sensitive:
        return str
    return str.casefold


class Index:
    """A parent's Id by its value. The Id is empty for a parent that is in a file, and not yet in the org."""

    def __init__(self, lookup: Lookup, normalize: Normalizer, pairs: Iterable[Pair] = ()) -> None:
        self._lookup = lookup
        self._normalize = normalize
        self._ids: dict[str, str] = {}
        for value, record_id in pairs:
            self.add(value, record_id or "")

    def add(self, value: str | None, record_id: str = "") -> None:
        if not value:
            return
        key = self._normalize(value.strip(SPACE))
        known = self._ids.get(key)
        if not known:
            self._ids[key] = record_id
        elif record_id and record_id != known:
            self._ids[key] = _SEVERAL

    def find(self, value: str) -> str:
        found = self._ids.get(self._normalize(value.strip(SPACE)))
        if found is None:
            raise InvalidValueError(f"finds no {self._lookup.object} with that {self._lookup.by}")
        if found == _SEVERAL:
            raise InvalidValueError(f"finds more than one {self._lookup.object} with that {self._lookup.by}")
        return found


@dataclass(frozen=True)
class Link:
    """How one lookup is written in a load file."""

    header: str
    # None where there is nothing to check the values against.
    index: Index | None
    # Whether a cell holds the parent's Id, or else the value itself, for the org to look up.
    as_id: bool

    def cell(self, value: str) -> str:
        record_id = ""
        if self.index and value:
            record_id = self.index.find(value)
        return record_id if self.as_id else value


@dataclass
class Parents:
    """Where parent records can be found: in the org, in its id tables, and in load files."""

    org: Org | None = None
    # By object, in lower case: load files that will have been loaded first.
    files: Mapping[str, Sequence[Table]] = field(default_factory=dict)
    folder: "str | os.PathLike[str]" = DEFAULT_FOLDER
    # False where the rows go into files, which should suit any org.
    prefers_ids: bool = False

    def link(self, describe: Describe, name: str, lookup: Lookup, own: Sequence[str] | None = None) -> Link:
        """`own` is the values of the rows being prepared, for a lookup to their own object."""
        parent = lookup.object.lower()
        by = lookup.by.lower()
        if parent == "recordtype" and describe.record_type_infos and by in ("name", "developername"):
            return self._record_type_link(describe.record_type_infos, name, lookup)
        if by == SOURCE_KEY:
            return self._id_table_link(name, lookup)

        if self.org:
            by_field = self.org.describe(lookup.object).field(lookup.by)
            org_can_find = by_field.external_id or by_field.id_lookup
            in_org = self.org.table(f"SELECT {by_field.name}, Id FROM {lookup.object} WHERE {by_field.name} != null")
            index = Index(lookup, _normalizer(by_field), in_org.each_row())
        else:
            org_can_find = by.endswith("__c") or by in _FINDABLE.get(parent, ())
            index = Index(lookup, str.casefold)
        if self.prefers_ids or not org_can_find:
            self._org_with_parents(name, lookup)
            return Link(name, index, as_id=True)

        header = _lookup_header(describe.field(name), name, lookup)
        if not self.org and parent not in self.files and own is None:
            return Link(header, None, as_id=False)
        for value in [*self._values_in_files(lookup), *(own or ())]:
            index.add(value)
        return Link(header, index, as_id=False)

    def _record_type_link(self, types: Sequence[RecordType], name: str, lookup: Lookup) -> Link:
        by_name = lookup.by.lower() == "name"
        index = Index(lookup, str.casefold)
        for info in types:
            if info.available:
                index.add(info.name if by_name else info.developer_name, info.record_type_id or "")
        if by_name and not self.prefers_ids:
            return Link("RecordType.Name", index, as_id=False)
        return Link(name, index, as_id=True)

    def _id_table_link(self, name: str, lookup: Lookup) -> Link:
        org = self._org_with_parents(name, lookup)
        records = IdTable.read(self.folder, org.login.id, lookup.object).records
        pairs = ((key, record.id) for key, record in records.items())
        return Link(name, Index(lookup, str, pairs), as_id=True)

    def _org_with_parents(self, name: str, lookup: Lookup) -> Org:
        """For a lookup that is written as an Id. Raises unless the parents are in an org by now."""
        how = f"{name} finds its {lookup.object} by {lookup.by}"
        if lookup.object.lower() in self.files:
            raise UsageError(f"{how}, so a file will not do. Load the parents first.")
        if not self.org:
            raise UsageError(f"{how}, which needs the org. Add --target-org.")
        return self.org

    def _values_in_files(self, lookup: Lookup) -> Iterator[str | None]:
        for table in self.files.get(lookup.object.lower(), ()):
            place = table.columns.index(table.column(lookup.by))
            for row in table.each_row():
                yield row[place]


def _lookup_header(field: OrgField, name: str, lookup: Lookup) -> str:
    """As Bulk API spells it: `Account.Ext__c`, with the object in front where the field can point to several."""
    header = f"{relationship(name)}.{lookup.by}"
    if len(field.reference_to or ()) > 1:
        return f"{lookup.object}:{header}"
    return header
