"""What a reconciliation found."""

import html
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Context, Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...report import Bar, Cell, Page, Report
from ...text import one_line, plural
from ...version import __version__
from ..excerpts import contrasted, quoted
from ..outputs import Output, report_files
from .compare import Comparison, Difference
from .tolerances import MEANINGS

if TYPE_CHECKING:
    import pandas as pd

_EXAMPLES = 5
_UNPAIRED = {
    "missing": "Missing from the target",
    "extra": "Extra in the target",
    "duplicate_key": "Rows with a duplicate key, not compared",
    "blank_key": "Rows with a blank key, not compared",
}
_EXACT = Context(prec=40)
_REPORT = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{title}</title>
<style>:root{{color-scheme:light dark}}
body{{font:14px/1.5 system-ui,sans-serif;max-width:70em;margin:2em auto;padding:0 1em}}
*{{print-color-adjust:exact}}tr{{break-inside:avoid}}
.sign td{{height:3em;width:14em;border-bottom:1px solid;vertical-align:bottom}}.sign{{border-spacing:1em 0}}</style>
</head><body><h1>Migration sign-off</h1>{body}<h2>Signatures</h2>
<table class="sign"><tr><td>Prepared by<td>Date<td>Signature<tr><td>Accepted by<td>Date<td>Signature</table>
</body></html>
"""


def _amount(value: Decimal) -> str:
    return f"{_EXACT.normalize(value):f}"


def _key(difference: Difference) -> str:
    return ", ".join(map(quoted, difference.key))


class Reconciliation(Report):
    """What `reconcile` returns."""

    def __init__(self, comparison: Comparison, notes: list[str]) -> None:
        self._comparison, self._notes, self._at = comparison, notes, datetime.now(UTC)
        self._plan, self._sides = comparison.plan, {"source": comparison.source.view, "target": comparison.target.view}
        self._kinds = {"source": comparison.source_kinds, "target": comparison.target_kinds}
        self._key_names = [name for name, _ in self._plan.pairs[: len(self._plan.keys)]]
        self._counts, self._examples = comparison.cell_counts(), comparison.examples(_EXAMPLES)
        self._unpaired = {kind: list(comparison.unpaired(kind, 2 * _EXAMPLES)) for kind in _UNPAIRED}
        self.matched: int = comparison.matched
        self.changed: int = comparison.changed
        self.missing: int = comparison.source_kinds.get("missing", 0)
        self.extra: int = comparison.target_kinds.get("extra", 0)
        self.duplicate_keys: int = comparison.duplicate_keys
        self.blank_keys: int = sum(kinds.get("blank_key", 0) for kinds in self._kinds.values())
        self.rejected = sum(view.table.rejected for view in self._sides.values() if view.table)

    def _problems(self) -> dict[str, int]:
        names = ("changed", "missing", "extra", "duplicate_keys", "blank_keys", "rejected")
        return {name: getattr(self, name) for name in names}

    @property
    def ok(self) -> bool:
        """Whether every row of both sides was read, paired and found equal."""
        return not any(self._problems().values())

    def _examples_of(self, column: str, tolerance: str | None) -> list[Difference]:
        return [example for rule, example in self._examples if (example.column, rule) == (column, tolerance)]

    def _totals(self) -> list[dict[str, Any]]:
        sums = zip(self._plan.totals, self._comparison.source.totals, self._comparison.target.totals, strict=True)
        return [
            {
                "column": self._plan.pairs[number][0],
                "source": _amount(ours),
                "target": _amount(theirs),
                "difference": _amount(_EXACT.subtract(theirs, ours)),
                "not_numbers": others + more,
            }
            for number, (ours, others), (theirs, more) in sums
        ]

    def to_dict(self) -> dict[str, Any]:
        def shown(difference: Difference) -> dict[str, Any]:
            return difference._asdict() | {"key": list(difference.key)}

        def cells(column: str, tolerance: str | None, count: int) -> dict[str, Any]:
            return {
                "column": column,
                "count": count,
                "examples": list(map(shown, self._examples_of(column, tolerance))),
            }

        sides = {
            name: (view.table.to_dict() if view.table else {"name": view.name, "rows": view.rows})
            | {f"{kind}_rows": self._kinds[name].get(kind, 0) for kind in ("duplicate_key", "blank_key")}
            for name, view in self._sides.items()
        }
        return {
            "ok": self.ok,
            "matched": self.matched,
            **self._problems(),
            "key": self._key_names,
            **sides,
            "compared_columns": [name for name, _ in self._plan.pairs[len(self._key_names) :]],
            "source_only_columns": self._plan.source_only,
            "target_only_columns": self._plan.target_only,
            "mismatches": [cells(*found) for found in self._counts if not found[1]],
            "tolerances": [{"tolerance": found[1], **cells(*found)} for found in self._counts if found[1]],
            "control_totals": self._totals(),
            "examples": {kind: list(map(shown, rows)) for kind, rows in self._unpaired.items()},
            "notes": self._notes,
        }

    def _columns(self) -> list[str]:
        keys = [f"key: {name}" for name in self._key_names]
        return ["difference", *keys, "column", "source", "target", "source_line", "target_line"]

    def _rows(self) -> Iterator[list[Any]]:
        for difference in self._comparison.differences():
            yield [difference.kind, *difference.key, *difference[2:]]
        for name, view in self._sides.items():
            for row in view.table.rejects if view.table else ():
                sided = (row.text, None, row.line, None) if name == "source" else (None, row.text, None, row.line)
                yield ["rejected", *[None] * len(self._key_names), row.reason, *sided]

    def to_frame(self) -> "pd.DataFrame":
        """Every difference: one row for each changed cell, and for each row that was not paired."""
        import pandas as pd

        return pd.DataFrame(self._rows(), columns=self._columns()).astype(
            {"source_line": "Int64", "target_line": "Int64"}
        )

    def summary(self) -> str:
        words = {name.replace("_", " "): count for name, count in self._problems().items() if count}
        found = (plural(count, name.removesuffix("s"), name) for name, count in words.items())
        return ", ".join([f"{self.matched:,} matched", *found])

    def page(self, values: bool = True, limit: int = 30) -> Page:
        source, target = self._sides.values()
        page = Page(f"{source.name} against {target.name}, by {', '.join(self._key_names)}")
        compared = plural(len(self._plan.pairs) - len(self._key_names), "column")
        verdict = "Reconciled" if self.ok else "Not reconciled"
        page.add_line(
            f"{verdict}: {self.summary()}. {compared} compared, beside the key.", "good" if self.ok else "bad"
        )
        for name, columns in (("source", self._plan.source_only), ("target", self._plan.target_only)):
            if columns:
                page.add_line(
                    f"Not compared, in the {name}: {', '.join(columns)}.", "warning" if name == "source" else "plain"
                )
        for note in self._notes:
            page.add_line(note)
        page.add_table("", ("Rows", "Source", "Target"), self._accounts())
        self._add_cells(page, values, limit)
        if values:
            totals = [[*list(t.values())[:4], t["not_numbers"] or ""] for t in self._totals()]
            page.add_table("Control totals", ("Column", "Source", "Target", "Difference", "Not numbers"), totals, limit)
        for kind, title in _UNPAIRED.items():
            rows = [(_key(d) * values, d.source_line or "", d.target_line or "") for d in self._unpaired[kind]]
            count = sum(kinds.get(kind, 0) for kinds in self._kinds.values())
            title += f" ({len(rows)} of {count:,})" * (count > len(rows))
            page.add_table(title, ("Key" * values, "Source line", "Target line"), rows)
        for view in self._sides.values():
            if view.table:
                view.table.explain(page, values)
        return page

    def _accounts(self) -> Iterator[list[Cell]]:
        """Where each side's rows went. Each column adds up to its last line."""
        rejected = [view.table.rejected if view.table else 0 for view in self._sides.values()]
        read = [view.rows + more for view, more in zip(self._sides.values(), rejected, strict=True)]
        lines = {"Matched": [self.matched] * 2, "Changed": [self.changed] * 2}
        for kind in _UNPAIRED:
            lines[kind.replace("_", " ").capitalize()] = [kinds.get(kind, 0) for kinds in self._kinds.values()]
        for name, counts in (lines | {"Rejected on reading": rejected}).items():
            if any(counts) or name in ("Matched", "Changed", "Missing", "Extra"):
                yield [
                    name,
                    *(Bar(n, of, "good" if name == "Matched" else "bad") for n, of in zip(counts, read, strict=True)),
                ]
        yield ["All", *(Bar(count, count) for count in read)]

    def _add_cells(self, page: Page, values: bool, limit: int) -> None:
        mismatches: list[list[Cell]] = []
        tolerated: list[list[Cell]] = []
        for column, tolerance, count in self._counts:
            examples = self._examples_of(column, tolerance)
            if tolerance:
                example = " = ".join(contrasted(examples[0].source, examples[0].target))
                tolerated.append([MEANINGS[tolerance], column, count, example * values])
                continue
            for place, found in enumerate(examples[: (3 if limit <= 30 else _EXAMPLES) if values else 1]):
                lead: list[Cell] = ["", ""] if place else [column, Bar(count, self.changed, "bad")]
                mismatches.append([*lead, *[_key(found), *contrasted(found.source, found.target)] * values])
        page.add_table("Mismatches", ("Column", "Cells", *("Key", "Source", "Target") * values), mismatches, 3 * limit)
        page.add_table("Tolerances applied", ("Tolerance", "Column", "Cells", "Example" * values), tolerated, limit)

    def report(self) -> str:
        """The sign-off report: one HTML page that needs no other file."""
        page = self.page(limit=10_000)
        files = ((n.capitalize(), v.name, v.table.sha256 if v.table else "") for n, v in self._sides.items())
        page.add_table("What was compared", ("Side", "Name", "SHA-256 of the file"), files)
        page.add_table("Columns", ("Source", "Target"), self._plan.pairs, 10_000)
        page.add_line(f"Compared on {self._at:%Y-%m-%d at %H:%M} UTC, by CodeLoop {__version__}.")
        return _REPORT.format(title=html.escape(one_line(page.title)), body=page.html())

    def inputs(self) -> list[Path | None]:
        return [view.table.origin for view in self._sides.values() if view.table]

    def outputs(self) -> Iterator[Output]:
        yield Output("sign-off.html", self.report().encode(), f"sign-off report: {self.summary()}")
        yield from report_files("differences", self._columns(), self._rows())
