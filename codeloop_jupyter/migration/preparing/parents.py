"""Finds the record that a lookup's value stands for."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from ...errors import UsageError
from ..describe import NUMBER_TYPES, Describe, OrgField
from ..errors import InvalidValueError
from ..id_table import DEFAULT_FOLDER, IdTable
from ..mappings.model import SOURCE_KEY, Lookup, relationship
from ..org import Org
from ..patterns import PLAIN_NUMBER, SPACE
from ..reading import Table

_SEVERAL = "several"
# Standard fields that Bulk API can find a parent by.
_FINDABLE = {"user": ("email", "username", "federationidentifier"), "contact": ("email",), "lead": ("email",)}


def _number(value: str) -> str:
    """An org exports 7 as 7.0, and 12345678 as 1.2345678E7."""
    return str(Decimal(value).normalize()) if re.fullmatch(f"[0-9]+|{PLAIN_NUMBER}", value) else value


def _form_of(by: OrgField) -> Callable[[str], str]:
    if by.type in ("id", "reference"):
        return lambda value: value[:15]
    return _number if by.type in NUMBER_TYPES else str if by.unique and by.case_sensitive else str.casefold


class Index:
    """A parent's Id by its value. The Id is empty for a parent that is in a file, and not yet in the org."""

    def __init__(
        self, lookup: Lookup, pairs: Iterable[tuple[str | None, str | None]], form: Callable[[str], str]
    ) -> None:
        """Two values name the same parent where their `form` is the same."""
        self._lookup, self._form = lookup, form
        self._ids: dict[str, str] = {}
        for value, record_id in pairs:
            if value:
                known = self._ids.get(value := form(value.strip(SPACE)))
                self._ids[value] = _SEVERAL if known and record_id and known != record_id else record_id or known or ""

    def find(self, value: str) -> str:
        found = self._ids.get(self._form(value.strip(SPACE)))
        if found is None or found == _SEVERAL:
            raise InvalidValueError(
                f"finds {'more than one' if found else 'no'} {self._lookup.object} with that {self._lookup.by}"
            )
        return found


@dataclass(frozen=True)
class Link:
    """How one lookup is written in a load file."""

    header: str
    # None where there is nothing to check the values against.
    index: Index | None
    as_id: bool

    def cell(self, value: str) -> str:
        found = self.index.find(value) if self.index and value else ""
        return found if self.as_id else value


@dataclass
class Parents:
    org: Org | None = None
    # By object, in lower case: load files that will have been loaded first.
    files: Mapping[str, Sequence[Table]] = field(default_factory=dict)
    folder: "str | os.PathLike[str]" = DEFAULT_FOLDER
    # False where the rows go into files, which should suit any org.
    prefers_ids: bool = False

    def link(self, describe: Describe, name: str, lookup: Lookup, own: Sequence[str] | None = None) -> Link:
        """`own` is the values of the rows being prepared, for a lookup to their own object."""
        parent, by = lookup.object.lower(), lookup.by.lower()
        if parent == "recordtype" and describe.record_type_infos and by in ("name", "developername"):
            types = (info for info in describe.record_type_infos if info.available)
            pairs = [(info.name if by == "name" else info.developer_name, info.record_type_id) for info in types]
            portable = by == "name" and not self.prefers_ids
            return Link("RecordType.Name" if portable else name, Index(lookup, pairs, str.casefold), not portable)
        needs_org = UsageError(
            f"{name} finds its {lookup.object} by {lookup.by}, which needs the org. Add --target-org."
        )
        needs_ids = UsageError(
            f"{name} finds its {lookup.object} by {lookup.by}, so a file will not do. Load the parents first."
        )
        if by == SOURCE_KEY:
            if parent in self.files:
                raise needs_ids
            if not self.org:
                raise needs_org
            records = IdTable.read(self.folder, self.org.login.id, lookup.object).records
            return Link(name, Index(lookup, ((key, r.id) for key, r in records.items()), str), True)

        known: list[tuple[str | None, str | None]] = []
        findable = by.endswith("__c") or by in _FINDABLE.get(parent, ())
        form: Callable[[str], str] = str.casefold
        if self.org:
            by_field = self.org.describe(lookup.object).field(lookup.by)
            findable = by_field.external_id or by_field.id_lookup
            form = _form_of(by_field)
            table = self.org.table(f"SELECT {by_field.name}, Id FROM {lookup.object} WHERE {by_field.name} != null")
            known += [(value, record_id) for batch in table.batches() for value, record_id in batch]
        if self.prefers_ids or not findable:
            if parent in self.files:
                raise needs_ids
            if not self.org:
                raise needs_org
            return Link(name, Index(lookup, known, form), True)
        for table in self.files.get(parent, ()):
            place = table.columns.index(table.column(lookup.by))
            known += [(row[place], "") for batch in table.batches() for row in batch]
        known += [(value, "") for value in own or ()]
        checked = self.org or parent in self.files or own is not None
        polymorphic = f"{lookup.object}:" * (len(describe.field(name).reference_to or ()) > 1)
        index = Index(lookup, known, form) if checked else None
        return Link(f"{polymorphic}{relationship(name)}.{lookup.by}", index, False)
