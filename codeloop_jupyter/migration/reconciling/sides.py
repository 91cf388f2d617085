"""Gets the two sides into one shape: the source through its mapping, the target from a file or the org."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ...errors import UsageError
from ..id_table import IdTable
from ..mappings.model import SOURCE_KEY, Mapping, relationship
from ..names import same_name
from ..org import Org
from ..preparing.applying import MappedRows
from ..reading import Table
from ..reading.table import store


def typed(mapping: Mapping, org: Org) -> Mapping:
    """With the org's type for each field that a hand-written mapping gives none."""
    mapping = mapping.model_copy(deep=True)
    for name, rule in mapping.fields.items():
        if not (rule.type or rule.lookup):
            rule.type = org.describe(mapping.object).field(name).type
    return mapping


@dataclass(frozen=True)
class Mapped:
    """A source under a mapping, as the org should hold it."""

    table: Table
    mapping: Mapping
    org: Callable[[], Org]
    # Where `load` keeps its id tables.
    folder: "str | os.PathLike[str]"

    def _ids(self, sobject: str) -> dict[str, str]:
        records = IdTable.read(self.folder, self.org().login.id, sobject).records
        if not records:
            raise UsageError(f"{self.folder} has no id table of {sobject} for this org. Load it first, or name a key.")
        return {key: record.id for key, record in records.items()}

    def _column(self, field: str) -> str:
        lookup = self.mapping.fields[field].lookup
        return f"{relationship(field)}.{lookup.by}" if lookup and lookup.by != SOURCE_KEY else field

    def keys(self, given: Sequence[str]) -> list[str]:
        """A key may be named by its field or by its source column. Empty where only the id table can pair rows."""
        columns = {rule.column: name for name, rule in self.mapping.fields.items() if rule.column and not rule.lookup}
        if given:
            return [
                k if same_name(k, self.mapping.fields) else columns.get(same_name(k, columns) or "", k) for k in given
            ]
        return [match] if (match := self.mapping.match_field) else []

    def from_org(self, keys: Sequence[str]) -> Table:
        """The mapped fields of the records that have the key, or else of those in the id table."""
        columns = dict.fromkeys([*(keys or ["Id"]), *map(self._column, self.mapping.fields)])
        if unknown := next((key for key in keys if not same_name(key, ["Id", *self.mapping.fields])), None):
            raise UsageError(f"The key {unknown!r} is not a field of the mapping.")
        where = f" WHERE {keys[0]} != null" if keys else ""
        table = self.org().table(f"SELECT {', '.join(columns)} FROM {self.mapping.object}{where}")
        if keys:
            return table
        ids = set(self._ids(self.mapping.object).values())
        rows = zip(table.stored.lines, (row for batch in table.batches() for row in batch), strict=True)
        ours = ((line, [cell or "" for cell in row]) for line, row in rows if row[0] in ids)
        return replace(table, stored=store(table.name, len(table.columns), ours))

    def source(self, *, with_ids: bool) -> tuple[Table, dict[str, str | None], list[str]]:
        """With each column's field type, and notes. A value that cannot be converted stays as it is."""
        applied, rules = MappedRows(self.table, self.mapping, None), self.mapping.fields
        types = {self._column(name): converter.type for name, converter in applied.converters.items()}
        parents = {
            place: self._ids(rule.lookup.object)
            for place, rule in enumerate(rules.values())
            if rule.lookup and rule.lookup.by == SOURCE_KEY
        }
        types |= {list(rules)[place]: "reference" for place in parents} | ({"Id": "id"} if with_ids else {})
        own = self._ids(self.mapping.object) if with_ids else None

        def rows() -> Iterator[tuple[int, list[str]]]:
            for line, (key, values) in zip(self.table.stored.lines, applied.rows(), strict=True):
                cells = [value.text for value in values]
                for place, ids in parents.items():
                    cells[place] = ids.get(cells[place], cells[place])
                yield line, cells if own is None else [*cells, key and own.get(key, f"{key} (not loaded)")]

        places = {name: place for place, name in enumerate(types)}
        table = replace(
            self.table, places=places, stored=store(self.table.name, len(places), rows(), "Mapping", self.table.rows)
        )
        notes = [f"The source is compared as its mapping to {self.mapping.object} converts it."]
        if unused := applied.unused_columns():
            notes.append(f"Not mapped, and so not compared: {', '.join(unused)}.")
        return table, types, notes
