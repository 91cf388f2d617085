"""A source's rows, converted and checked: each is ready for the org, or has reasons why not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...errors import UsageError
from ..describe import NUMBER_TYPES, Describe
from ..engines.duck import DuckDB
from ..errors import InvalidValueError
from ..mappings.model import Mapping
from ..reading import Table
from ..reading.table import store
from .applying import MappedRows
from .dependent import dependencies
from .parents import Link, Parents
from .values import CLEAR

_MAX_RECORD_CHARACTERS = 400_000
# Stands for the source key among the names of fields.
KEY = "The key"


class RowError(NamedTuple):
    field: str
    problem: str
    value: str


def check_mapping(mapping: Mapping, describe: Describe) -> None:
    """What would make the org turn down every row."""
    if mapping.object.lower() != describe.name.lower():
        raise UsageError(f"The mapping is to {mapping.object}, and the describe is of {describe.name}.")
    fields = {name: describe.field(name) for name in mapping.fields}
    action, problems = mapping.action, []
    for name, field in fields.items():
        lookup = mapping.fields[name].lookup
        updated = action == "update" or mapping.is_deferred(name)
        if field.name.lower() != name.lower():
            problems.append(f"{name} should be written {field.name}")
        elif not (field.updateable if updated else field.createable) and name != mapping.match_field:
            problems.append(f"{name} cannot be written by an {'update' if updated else action}")
        elif lookup and lookup.object.lower() not in map(str.lower, field.reference_to or ()):
            problems.append(f"{name} is no lookup to {lookup.object}")
        elif field.required and mapping.is_deferred(name) and action != "update":
            problems.append(f"{name} is required, so it cannot wait for a second pass")
    names = [field.name for field in fields.values()]
    problems += [f"{name} is mapped twice" for name, count in Counter(names).items() if count > 1]
    if action != "update":
        problems += [
            f"{f.name} is required, and not mapped" for f in describe.fields if f.required and f.name not in names
        ]
    if action == "upsert" and not ((match := fields[mapping.match_field or ""]).external_id or match.id_lookup):
        problems.append(f"{match.name} is not an external id")
    if problems:
        raise UsageError(f"The mapping does not fit {describe.name}: {'; '.join(problems)}.")


class CheckedRows:
    def __init__(self, table: Table, mapping: Mapping, describe: Describe, parents: Parents) -> None:
        check_mapping(mapping, describe)
        self.table, self.mapping, self.describe = table, mapping, describe
        self._fields = list(mapping.fields)
        self.deferred = [name for name in self._fields if mapping.is_deferred(name)]
        self.first_pass = [name for name in self._fields if name not in self.deferred]
        applied = MappedRows(table, mapping, describe)
        unused = applied.unused_columns()
        self.notes = applied.notes + [f"Columns that go nowhere: {', '.join(unused)}."] * bool(unused)
        self.links: dict[str, Link] = {
            name: parents.link(describe, name, lookup)
            for name in self.first_pass
            if (lookup := mapping.fields[name].lookup)
        }
        # By the row's number in the table.
        self.faults: dict[int, list[RowError]] = defaultdict(list)
        self.remarks: Counter[tuple[str, str]] = Counter()
        places = {name: place for place, name in enumerate([KEY, *self._fields])}
        staged = Table(
            table.name, places, store(table.name, len(places), self._converted(applied), "Checking", table.rows)
        )
        self._sql = DuckDB()
        self._view = self._sql.attach(staged)
        self._rows = self._sql.keep_each_row(self._view, "*", "Checking for repeats")
        self._reject_repeats()

    @property
    def has_key(self) -> bool:
        return bool(self.mapping.key or self.mapping.match_field)

    def _converted(self, applied: MappedRows) -> Iterator[tuple[int, list[str]]]:
        match, has_key = self.mapping.match_field, self.has_key
        dependent = dependencies(self.describe, self._fields)
        for number, (key, values) in enumerate(applied.rows()):
            for place, controller, dependency in dependent:
                values[place] = dependency.checked(values[place], None if controller is None else values[controller])
            cells, faults = [key], []
            for name, (text, remark, problem) in zip(self._fields, values, strict=True):
                if name in self.links and not problem:
                    try:
                        text = self.links[name].cell(text)
                    except InvalidValueError as error:
                        problem = str(error)
                if problem or (name == match and not text):
                    faults.append(RowError(name, problem or "identifies the record, and is blank", text))
                elif remark:
                    self.remarks[name, remark] += 1
                cells.append(text)
            if has_key and not key and not any(fault.field == match for fault in faults):
                faults.append(RowError(KEY, "is blank", ""))
            if sum(map(len, cells)) > _MAX_RECORD_CHARACTERS:
                faults.append(RowError("The row", f"is over Bulk API's {_MAX_RECORD_CHARACTERS:,} characters", ""))
            if faults:
                self.faults[number] = faults
            yield self.table.stored.lines[number], cells

    def _reject_repeats(self) -> None:
        """Of identical rows the first stays. Rows that differ all go, as nobody has said which is right."""
        sql, match = self._sql, self.mapping.match_field
        whole = sql.digest(sql.packed([self._view.cell(name) for name in self._view.columns]))
        unique = [name for name in self.first_pass if name == match or self.describe.field(name).unique]
        repeated: set[int] = set()
        for name in [KEY, *unique]:
            cell = value = self._view.cell(name)
            field = self.describe.field(name) if name != KEY else None
            if field and field.type in NUMBER_TYPES:
                value = f"TRY_CAST({cell} AS DECIMAL(38, 18))"
            elif field and field.type in ("id", "reference"):
                value = f"left({cell}, 15)"
            elif field:
                value = sql.trimmed(cell) if field.case_sensitive else f"lower({sql.trimmed(cell)})"
            found = sql.fetch(
                f"""SELECT n, {cell}, min(n) OVER same, min(h) OVER same = max(h) OVER same
                    FROM (SELECT n, {cell}, {value} AS v, {whole} AS h FROM {self._rows}
                        WHERE {value} IN (SELECT {value} FROM {self._rows} GROUP BY 1 HAVING count(*) > 1))
                    WINDOW same AS (PARTITION BY v)"""
            )
            for number, text, first, identical in found:
                if number not in repeated and not (identical and number == first):
                    repeated.add(number)
                    problem = "repeats an identical row above" if identical else "is shared by rows that differ"
                    self.faults[number].append(RowError(name, problem, text))

    @property
    def header(self) -> list[str]:
        return [self.links[name].header if name in self.links else name for name in self.first_pass]

    def rows(self, fields: Sequence[str]) -> Iterator[tuple[int, str, list[str]]]:
        """Each ready row's number, key and cells. Children of one parent stand together, so batches lock it less."""
        lookups = [
            n for n in fields if self.describe.field(n).type == "reference" and n not in ("OwnerId", "RecordTypeId")
        ]
        order = [self._view.cell(name) for name in sorted(lookups, key=lambda n: not self.describe.field(n).required)]
        cells = ", ".join(f"coalesce({self._view.cell(name)}, '')" for name in (KEY, *fields))
        for batch in self._sql.batches(f"SELECT n, {cells} FROM {self._rows} ORDER BY {', '.join([*order, 'n'])}"):
            yield from ((number, key, rest) for number, key, *rest in batch if number not in self.faults)

    def blank(self, field: str) -> str:
        """What stands in a load file for a blank value."""
        if self.mapping.fields[field].blank == "keep":
            return ""
        return "false" if self.describe.field(field).type == "boolean" else CLEAR

    def first_pass_rows(self) -> Iterator[tuple[int, str, list[str]]]:
        blanks = list(map(self.blank, self.first_pass))
        for number, key, cells in self.rows(self.first_pass):
            yield number, key, [cell or blank for cell, blank in zip(cells, blanks, strict=True)]

    def linked(self, links: Sequence[Link], values: Sequence[str], faults: list[RowError]) -> list[str]:
        """A row's cells for the second pass. A parent that is not found leaves its cell empty, and adds a fault."""
        cells = []
        for name, link, value in zip(self.deferred, links, values, strict=True):
            try:
                cells.append(link.cell(value) or self.blank(name))
            except InvalidValueError as error:
                cells.append("")
                faults.append(RowError(name, f"{error}, so it is left unset", value))
        return cells
