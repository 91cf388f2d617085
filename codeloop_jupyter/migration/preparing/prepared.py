"""Load files for Bulk API 2.0, and the rows that are not in them."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...report import Page, Report
from ...text import plural
from ..mappings.model import SOURCE_KEY
from ..outputs import Output, load_files
from .checked import CheckedRows, RowError
from .parents import Link, Parents
from .row_errors import RowErrors

if TYPE_CHECKING:
    import pandas as pd


class Prepared(Report):
    """What `prepare` returns."""

    def __init__(self, checked: CheckedRows, parents: Parents) -> None:
        self._checked, self._table, self.object = checked, checked.table, checked.describe.name
        self._notes = list(checked.notes)
        self._links = self._second_pass_links(parents)
        self._unlinked: dict[int, list[RowError]] = {}
        self._link_rows = sum(1 for _ in self._second_pass())
        self._faults = RowErrors(self._table, checked.faults | self._unlinked)
        for name, link in (*checked.links.items(), *zip(checked.deferred, self._links, strict=False)):
            if not link.index:
                self._notes.append(f"The parents in {name} were not checked. Name the org, or the parents' load file.")
        self.rows = self._table.rows + self._table.rejected
        self.rejected = len(checked.faults) + self._table.rejected
        self.ready, self.unlinked = self.rows - self.rejected, len(self._unlinked)
        self.files: list[Path] = []

    @property
    def ok(self) -> bool:
        return not (self.rejected or self.unlinked)

    def _second_pass_links(self, parents: Parents) -> list[Link]:
        checked, mapping = self._checked, self._checked.mapping
        lookups = {name: lookup for name in checked.deferred if (lookup := mapping.fields[name].lookup)}
        by_ids = (lookup.by.lower() in (SOURCE_KEY, "name") for lookup in lookups.values())
        if lookups and (not mapping.match_field or any(by_ids)):
            self._notes.append(f"No file sets {', '.join(lookups)}: that needs record ids, so only `load` can.")
            return []
        links = []
        for name, lookup in lookups.items():
            own = [
                f
                for f in checked.first_pass
                if (self.object.lower(), f.lower()) == (lookup.object.lower(), lookup.by.lower())
            ]
            values = [value for _, _, (value,) in checked.rows(own)] if own else None
            links.append(parents.link(checked.describe, name, lookup, values))
        return links

    def _second_pass(self) -> Iterator[list[str]]:
        checked = self._checked
        if not self._links:
            return
        for number, _, (match, *values) in checked.rows([checked.mapping.match_field or "", *checked.deferred]):
            faults: list[RowError] = []
            if any(cells := checked.linked(self._links, values, faults)):
                yield [match, *cells]
            if faults:
                self._unlinked[number] = faults

    def outputs(self) -> Iterator[Output]:
        checked = self._checked
        yield from load_files(self.object, checked.header, (cells for _, _, cells in checked.first_pass_rows()))
        if self._link_rows:
            header = [checked.mapping.match_field or "", *(link.header for link in self._links)]
            yield from load_files(f"{self.object}-links", header, self._second_pass())
        yield from self._faults.report(f"{self.object}-rejects")

    def to_frame(self) -> "pd.DataFrame":
        """The ready rows, as in the load files."""
        import pandas as pd

        return pd.DataFrame([cells for _, _, cells in self._checked.first_pass_rows()], columns=self._checked.header)

    def rejects(self) -> "pd.DataFrame":
        """The source's rows that are rejected or left unlinked, each with its line and reasons."""
        import pandas as pd

        return pd.DataFrame(self._faults.report_rows(), columns=self._faults.header)

    def to_dict(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "object": self.object,
            "operation": self._checked.mapping.action,
            **{name: getattr(self, name) for name in ("rows", "ready", "rejected", "unlinked")},
            "causes": self._faults.causes(),
            "remarks": [{"field": f, "remark": r, "values": n} for (f, r), n in sorted(self._checked.remarks.items())],
            "notes": self._notes,
            "source": self._table.to_dict(),
            "files": list(map(str, self.files)),
        }

    def summary(self) -> str:
        unlinked = f"; {self.unlinked:,} left unlinked" * bool(self.unlinked)
        return f"{plural(self.rows, 'row')} read = {self.ready:,} ready + {self.rejected:,} rejected{unlinked}"

    def page(self, values: bool = True) -> Page:
        mapping = self._checked.mapping
        page = Page(f"{self._table.name}, prepared to {mapping.action} {self.object}")
        page.add_line(f"{self.summary()}.", "good" if self.ok else "warning")
        for note in self._notes:
            page.add_line(note)
        self._faults.add_to(page, "Rejected or left unlinked" if self.unlinked else "Rejected", values)
        remarks = ((field, remark, count) for (field, remark), count in sorted(self._checked.remarks.items()))
        page.add_table("Worth knowing", ("Field", "A value that", "Values"), remarks, 50)
        self._table.explain(page, values)
        if self.files:
            page.add_line(f"Wrote {', '.join(path.name for path in self.files)} in {self.files[0].parent.name}/.")
        return page
