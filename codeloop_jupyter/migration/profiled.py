"""What a profile found."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from ..report import Bar, Cell, Page, Report
from ..text import one_line, plural
from .engines import View
from .names import find_name

if TYPE_CHECKING:
    import pandas as pd

_NEARLY_UNIQUE = 0.9


@dataclass(frozen=True)
class ColumnProfile:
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


class Profile(Report):
    """What `profile` returns."""

    def __init__(self, view: View, columns: list[ColumnProfile], keys: list[list[str]], duplicate_rows: int) -> None:
        self._name, self._table = view.name, view.table
        self.rows, self.rejected = view.rows, view.table.rejected if view.table else 0
        self.columns, self.candidate_keys, self.duplicate_rows = columns, keys, duplicate_rows

    def __getitem__(self, name: str) -> ColumnProfile:
        names = [column.name for column in self.columns]
        return self.columns[names.index(find_name(name, names, self._name))]

    def to_dict(self) -> dict[str, Any]:
        def counted(items: list[tuple[str, int]], name: str) -> list[dict[str, Any]]:
            return [{name: text, "count": count} for text, count in items]

        return {
            **(self._table.to_dict() if self._table else {"name": self._name, "rows": self.rows, "rejected": 0}),
            "duplicate_rows": self.duplicate_rows,
            "candidate_keys": self.candidate_keys,
            "columns": [
                asdict(column) | {"top": counted(column.top, "value"), "patterns": counted(column.patterns, "pattern")}
                for column in self.columns
            ],
        }

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(map(asdict, self.columns)).set_index("name")

    def summary(self) -> str:
        return self._table.summary() if self._table else f"{plural(len(self.columns), 'column')}. Rows: {self.rows:,}."

    def _findings(self, column: ColumnProfile) -> Iterator[str]:
        yield from column.damage
        if column.date_order == "ambiguous":
            yield "the date order is ambiguous: no day is above 12"
        if column.decimal == "ambiguous":
            yield "the decimal mark is ambiguous: three digits always follow it"
        if "mixed" in (column.date_order, column.decimal):
            yield "mixes day-first and month-first dates" if column.date_order else "mixes decimal points and commas"
        if column.misfits:
            yield f"{plural(column.misfits, 'value')} not of its type, {column.type}"
        if column.padded:
            yield f"{plural(column.padded, 'value')} with space at an end"
        repeats = self.rows - column.blanks - column.distinct
        if (
            _NEARLY_UNIQUE * self.rows <= column.distinct < self.rows
            and not self.candidate_keys
            and column.type != "number"
        ):
            yield f"nearly a key, with {plural(repeats, 'repeat')} and {plural(column.blanks, 'blank')}"

    def _row(self, column: ColumnProfile, values: bool) -> list[Cell]:
        form = column.date_order or (column.decimal == "," and "decimal comma")
        lengths = "–".join(map(str, dict.fromkeys((column.min_length, column.max_length))))
        top = (one_line(text, 24) + f" ×{count:,}" * (count > 1) for text, count in column.top[:3])
        return [
            column.name,
            column.type + f" ({form})" * bool(form),
            Bar(column.blanks, self.rows, "warning"),
            column.distinct,
            lengths,
            " · ".join(one_line(shape, 24) for shape, _ in column.patterns[:2]),
            *[" · ".join(top)] * values,
        ]

    def page(self, values: bool = True) -> Page:
        page = Page(f"Profile of {self._name}")
        page.add_line(self.summary(), "warning" if self.rejected else "good")
        keys = "; ".join(" + ".join(key) for key in self.candidate_keys[:10]) or "none"
        page.add_line(f"Candidate keys: {keys}. Duplicate rows: {self.duplicate_rows:,}.")
        if personal := [column.name for column in self.columns if column.personal]:
            page.add_line(f"Looks personal: {', '.join(personal)}.")
        headings = ("Column", "Type", "Blank", "Distinct", "Length", "Patterns", *["Top values"] * values)
        page.add_table("", headings, (self._row(column, values) for column in self.columns), 300)
        findings = ((column.name, text) for column in self.columns for text in self._findings(column))
        page.add_table("To look at", ("Column", "Finding"), findings, 100)
        if self._table:
            self._table.explain(page, values)
        return page
