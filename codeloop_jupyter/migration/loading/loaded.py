"""How a load went."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...report import Bar, Page, Report, Tone
from ...text import plural
from ..mappings import RETRY_ENDING
from ..outputs import Output, csv_parts
from ..preparing.row_errors import RowErrors
from .load import Load

if TYPE_CHECKING:
    import pandas as pd


class Loaded(Report):
    """What `load` returns. `rows` = `loaded` + `unchanged` + `failed` + `rejected`."""

    def __init__(self, load: Load, change: str = "") -> None:
        checked, (failed, unlinked) = load.checked, load.faults()
        self._table, self._org, self._id_table = checked.table, load.org.login, load.id_table
        self._parts = {
            "Turned down by the org": RowErrors(checked.table, failed),
            "Rejected before sending": RowErrors(checked.table, checked.faults),
            "Loaded, and left unlinked": RowErrors(checked.table, unlinked),
        }
        self._faults = RowErrors(checked.table, checked.faults | failed | unlinked)
        self._remarks, self._notes, self._mapping = sorted(checked.remarks.items()), checked.notes, checked.mapping
        self.object, self.jobs, self.change = load.object, load.jobs, change
        self.rows = checked.table.rows + checked.table.rejected
        self.loaded, self.unchanged, self.failed = load.loaded, load.plan["unchanged"], len(failed)
        self.rejected = len(checked.faults) + checked.table.rejected
        self.linked, self.unlinked = load.linked, len(unlinked)
        self.files: list[Path] = []

    @property
    def ok(self) -> bool:
        return not (self.failed or self.rejected or self.unlinked)

    def outputs(self) -> Iterator[Output]:
        yield from self._faults.report(f"{self.object}-failures", quoting=True)
        for number, (data, count) in enumerate(csv_parts(self._table.columns, self._retry_rows()), 1):
            yield Output(self.object + f"-{number:03}" * (number > 1) + RETRY_ENDING, data, plural(count, "row"))

    def _retry_rows(self) -> Iterator[list[str]]:
        """A workbook's numbers are text here, so they take the decimal mark that the mapping will read them with."""
        table, mapping = self._table, self._mapping
        commas = {
            table.column(r.column)
            for r in mapping.fields.values()
            if r.column and (r.decimal or mapping.decimal) == ","
        }
        marks = ["," if name in commas and name in table.numeric else "." for name in table.columns]
        for _, row in self._faults.source_rows():
            yield [(cell or "").replace(".", mark) for cell, mark in zip(row, marks, strict=True)]

    def to_frame(self) -> "pd.DataFrame":
        """The id table: every source key that has been loaded so far, with its record's Id."""
        import pandas as pd

        return pd.DataFrame([(key, record.id) for key, record in self._id_table.records.items()], columns=["key", "Id"])

    def to_dict(self) -> dict[str, Any]:
        names = ("object", "rows", "loaded", "unchanged", "failed", "rejected", "linked", "unlinked", "jobs")
        return {
            "ok": self.ok,
            "org": self._org.name,
            **{name: getattr(self, name) for name in names},
            "change": self.change or None,
            "causes": self._faults.causes(),
            "remarks": [{"field": f, "remark": r, "values": n} for (f, r), n in self._remarks],
            "notes": self._notes,
            "source": self._table.to_dict(),
            "files": list(map(str, self.files)),
        }

    def summary(self) -> str:
        more = (
            f" + {count:,} {name}" for name in ("unchanged", "failed", "rejected") if (count := getattr(self, name))
        )
        return f"{plural(self.rows, 'row')} read = {self.loaded:,} loaded{''.join(more)}"

    def page(self, values: bool = True) -> Page:
        page = Page(f"{self._table.name}, loaded as {self.object} in {self._org.label}")
        page.add_line(f"{self.summary()}.", "good" if self.ok else "warning")
        for note in self._notes:
            page.add_line(note)
        counts: list[tuple[str, int, Tone]] = [
            ("Loaded now", self.loaded, "good"),
            ("Loaded before, and unchanged", self.unchanged, "good"),
            ("Turned down by the org", self.failed, "bad"),
            ("Rejected before sending", self.rejected, "bad"),
            ("Linked in the second pass", self.linked, "plain"),
            ("Left unlinked", self.unlinked, "warning"),
        ]
        page.add_table("", ("", "Rows"), ((name, Bar(count, self.rows, tone)) for name, count, tone in counts if count))
        for title, faults in self._parts.items():
            faults.add_to(page, title, values)
        page.add_table(
            "Worth knowing", ("Field", "A value that", "Values"), ((*about, n) for about, n in self._remarks), 50
        )
        self._table.explain(page, values)
        if self.files and not self.ok:
            names = " and ".join(path.name for path in self.files)
            page.add_line(
                f"See {names} in {self.files[0].parent.name}/. Mend the source or the retry file, and load it."
            )
        if self.change:
            page.add_line(f"To undo it in the org: codeloop org rollback {self.change}")
        return page
