"""What a profile found."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ...report import Bar, Cell, Page, Report
from ...text import one_line, plural
from ..engines import View
from ..excerpts import add_data_table
from ..names import find_name

if TYPE_CHECKING:
    import pandas as pd

_NEARLY_UNIQUE = 0.9


@dataclass(frozen=True)
class ColumnProfile:
    """What is in one column."""

    name: str
    type: str
    # Values that are not of that type.
    misfits: int
    blanks: int
    distinct: int
    min_length: int
    max_length: int
    # Values with space at an end.
    padded: int
    top: list[tuple[str, int]]
    # With A for a run of letters, and 9 for a digit.
    patterns: list[tuple[str, int]]
    # Each may also be "ambiguous" or "mixed", and is None where it makes no difference.
    date_order: str | None
    decimal: str | None
    damage: list[str]
    personal: bool


def _type_text(column: ColumnProfile) -> str:
    if column.date_order:
        return f"{column.type} ({column.date_order})"
    if column.decimal == ",":
        return f"{column.type} (decimal comma)"
    return column.type


def _length_text(column: ColumnProfile) -> str:
    if column.min_length == column.max_length:
        return str(column.min_length)
    return f"{column.min_length}–{column.max_length}"


def _value_text(value: str, count: int) -> str:
    if count == 1:
        return one_line(value, 24)
    return f"{one_line(value, 24)} ×{count:,}"


def _column_dict(column: ColumnProfile) -> dict[str, Any]:
    return asdict(column) | {
        "top": [{"value": value, "count": count} for value, count in column.top],
        "patterns": [{"pattern": pattern, "count": count} for pattern, count in column.patterns],
    }


class Profile(Report):
    """What `profile` returns."""

    def __init__(self, view: View, columns: list[ColumnProfile], keys: list[list[str]], duplicate_rows: int) -> None:
        self._name = view.name
        self._table = view.table
        self.rows = view.rows
        self.rejected = view.rejected
        self.columns = columns
        self.candidate_keys = keys
        self.duplicate_rows = duplicate_rows

    def __getitem__(self, name: str) -> ColumnProfile:
        by_name = {column.name: column for column in self.columns}
        return by_name[find_name(name, by_name, self._name)]

    def to_dict(self) -> dict[str, Any]:
        source = self._table.to_dict() if self._table else {"name": self._name, "rows": self.rows, "rejected": 0}
        return {
            **source,
            "duplicate_rows": self.duplicate_rows,
            "candidate_keys": self.candidate_keys,
            "columns": [_column_dict(column) for column in self.columns],
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.columns)).set_index("name")

    def summary(self) -> str:
        if self._table:
            return self._table.summary()
        return f"{plural(len(self.columns), 'column')}. Rows: {self.rows:,}."

    def _findings(self, column: ColumnProfile) -> Iterator[str]:
        yield from column.damage
        if column.date_order == "ambiguous":
            yield "the date order is ambiguous: no day is above 12"
        if column.date_order == "mixed":
            yield "mixes day-first and month-first dates"
        if column.decimal == "ambiguous":
            yield "the decimal mark is ambiguous: three digits always follow it"
        if column.decimal == "mixed":
            yield "mixes decimal points and commas"
        if column.misfits:
            yield f"{plural(column.misfits, 'value')} not of its type, {column.type}"
        if column.padded:
            yield f"{plural(column.padded, 'value')} with space at an end"
        is_nearly_unique = _NEARLY_UNIQUE * self.rows <= column.distinct < self.rows
        if is_nearly_unique and not self.candidate_keys and column.type != "number":
            repeats = self.rows - column.blanks - column.distinct
            yield f"nearly a key, with {plural(repeats, 'repeat')} and {plural(column.blanks, 'blank')}"

    def _row(self, column: ColumnProfile) -> list[Cell]:
        return [
            column.name,
            _type_text(column),
            Bar(column.blanks, self.rows, "warning"),
            column.distinct,
            _length_text(column),
            " · ".join(one_line(shape, 24) for shape, _ in column.patterns[:2]),
            " · ".join(_value_text(value, count) for value, count in column.top[:3]),
        ]

    def page(self, values: bool = True) -> Page:
        page = Page(f"Profile of {self._name}")
        page.add_line(self.summary(), "warning" if self.rejected else "good")
        keys = "; ".join(" + ".join(key) for key in self.candidate_keys[:10]) or "none"
        page.add_line(f"Candidate keys: {keys}. Duplicate rows: {self.duplicate_rows:,}.")
        personal = [column.name for column in self.columns if column.personal]
        if personal:
            page.add_line(f"Looks personal: {', '.join(personal)}.")
        headings = ("Column", "Type", "Blank", "Distinct", "Length", "Patterns", "Top values")
        add_data_table(
            page, "", headings, map(self._row, self.columns), 300, values=values, data_columns=["Top values"]
        )
        findings = ((column.name, text) for column in self.columns for text in self._findings(column))
        page.add_table("To look at", ("Column", "Finding"), findings, 100)
        if self._table:
            self._table.explain(page, values)
        return page
