"""Rows that did not get through, as a table on a page and as files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...report import Bar, Page
from ..excerpts import quoted
from ..mappings import REPORT_COLUMNS
from ..outputs import Output, report_files
from ..reading import Table
from ..reading.table import Row
from .checked import RowError

_EXAMPLES = 3


@dataclass(frozen=True)
class RowErrors:
    table: Table
    # By the row's number in the table.
    rows: Mapping[int, Sequence[RowError]]

    def causes(self) -> list[dict[str, Any]]:
        """The most common first."""
        groups: dict[str, list[tuple[int, str]]] = {}
        for number in sorted(self.rows):
            for field, problem, value in self.rows[number]:
                groups.setdefault(f"{field} {problem}".strip(), []).append((self.table.stored.lines[number], value))
        return [
            {"cause": cause, "rows": len(found), "examples": [{"line": n, "value": v} for n, v in found[:_EXAMPLES]]}
            for cause, found in sorted(groups.items(), key=lambda group: -len(group[1]))
        ]

    def add_to(self, page: Page, title: str, values: bool) -> None:
        rows = [
            (
                found["cause"],
                Bar(found["rows"], len(self.rows), "bad"),
                ", ".join(
                    f"{e['line']}" + f" {quoted(e['value'])}" * bool(values and e["value"]) for e in found["examples"]
                ),
            )
            for found in self.causes()
        ]
        page.add_table(title, ("Cause", "Rows", "First lines"), rows, 30)

    def source_rows(self) -> Iterator[tuple[int, Row]]:
        rows = (row for batch in (self.table.batches() if self.rows else ()) for row in batch)
        return ((number, row) for number, row in enumerate(rows) if number in self.rows)

    @property
    def header(self) -> list[str]:
        return [*REPORT_COLUMNS[:2], *self.table.columns, REPORT_COLUMNS[2]]

    def report_rows(self, *, quoting: bool = False) -> Iterator[list[object]]:
        """With the rows that could not be read. `quoting` puts each fault's value among the reasons."""
        for number, row in self.source_rows():
            reasons = (
                f"{f.field} {f.problem}".strip() + f": {f.value}" * bool(quoting and f.value) for f in self.rows[number]
            )
            yield [self.table.stored.lines[number], "; ".join(reasons), *row, None]
        for reject in self.table.rejects:
            yield [reject.line, reject.reason, *[None] * len(self.table.columns), reject.text]

    def report(self, stem: str, *, quoting: bool = False) -> Iterator[Output]:
        return report_files(stem, self.header, self.report_rows(quoting=quoting))
