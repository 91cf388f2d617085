"""One load of one object: what is left to send, then sending it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, Protocol

from ...errors import RefusedError, UsageError
from ...salesforce import bulk
from ...salesforce.cli import OrgError
from ...text import plural
from ..id_table import IdTable, Sent, SentRow
from ..mappings import RETRY_ENDING
from ..mappings.model import Mapping
from ..org import Org
from ..outputs import Output, csv_parts
from ..preparing.checked import CheckedRows, RowError
from ..preparing.parents import Parents
from ..reading import Table
from .results import digest, marks, settle

Operation = Literal["insert", "upsert", "update"]
# A row's key, its digest, and the cells to send.
Outgoing = tuple[str, str, list[str]]
_UNKNOWN = RowError("", "May have been inserted, but no Id came back. Look in the org; resend sends it again", "")


class Send(Protocol):
    def __call__(
        self, operation: Operation, sobject: str, data: bytes, *, external_id: str, on_job: Callable[[str], object]
    ) -> bulk.BulkJob: ...


class Load:
    """Making one only reads. `run` writes."""

    def __init__(self, table: Table, mapping: Mapping, org: Org, parents: Parents, *, resend: bool) -> None:
        if not (mapping.key or mapping.match_field):
            raise UsageError("A load needs the mapping's key, to know which row became which record.")
        self.org, self._parents = org, replace(parents, org=org, prefers_ids=True)
        self.checked = CheckedRows(table, mapping, org.describe(mapping.object), self._parents)
        self.object = self.checked.describe.name
        self.id_table = IdTable.read(parents.folder, org.login.id, self.object)
        self.warnings: list[str] = []
        self.jobs: list[str] = []
        # By key.
        self.failures: dict[str, RowError] = {}
        self.unlinked: dict[str, list[RowError]] = {}
        self.loaded = self.linked = 0
        self._catch_up([table.column(name) for name in mapping.key] or [mapping.match_field or ""], resend)
        self._unknown = set(self.id_table.unknown)
        self.plan = Counter(state for state, _ in self._sorted_rows())
        if self.plan["changed"]:
            self.warnings.append(
                f"{plural(self.plan['changed'], 'row')} changed since the last load, and will overwrite."
            )
            if self.id_table.source not in ("", table.name) and not table.name.endswith(RETRY_ENDING):
                self.warnings.append(
                    f"The id table was made from {self.id_table.source}. If {table.name} has other records under the "
                    "same keys, say no, and give it its own folder, with out (--out)."
                )

    def _catch_up(self, key: list[str], resend: bool) -> None:
        """Bring the id table up to date with an interrupted load, and with the org."""
        id_table = self.id_table
        self._as_read = id_table.output()
        if (id_table.records or id_table.sent) and id_table.key != key:
            raise UsageError(
                f"The id table of {self.object} is by {' + '.join(id_table.key)}, and this mapping's key is "
                f"{' + '.join(key)}. Give another source its own folder, with out (--out)."
            )
        if id_table.sent and id_table.sent.job:
            try:
                settle(id_table, bulk.finish(self.org.cli, id_table.sent.job))
            except OrgError as error:
                if error.code != "NOT_FOUND":  # An org forgets a job after a week.
                    raise
        if id_table.sent and id_table.sent.operation == "insert":
            id_table.unknown += [row.key for row in id_table.sent.rows]
        id_table.sent, id_table.key = None, key
        id_table.source = id_table.source if id_table.records else self.checked.table.name
        if resend and id_table.unknown:
            self.warnings.append(
                f"{plural(len(id_table.unknown), 'row')} may be in the org already, and would be doubled."
            )
            id_table.unknown = []
        if id_table.records:
            present = {row[0] for batch in self.org.table(f"SELECT Id FROM {self.object}").batches() for row in batch}
            kept = {key: record for key, record in id_table.records.items() if record.id in present}
            if gone := len(id_table.records) - len(kept):
                self.warnings.append(
                    f"{plural(gone, 'record')} loaded earlier cannot be found, and will be sent again."
                )
            id_table.records = kept

    @property
    def id_table_changed(self) -> bool:
        return bool(self.id_table.records or self.id_table.unknown) and self.id_table.output() != self._as_read

    def _sorted_rows(self) -> Iterator[tuple[str, Outgoing]]:
        header = self.checked.header
        for _, key, cells in self.checked.first_pass_rows():
            # By name, so that the order of the mapping's fields does not matter.
            mark = digest(f"{name}={cell}" for name, cell in sorted(zip(header, cells, strict=True)) if cell)
            record = self.id_table.records.get(key)
            state = "unchanged" if record and record.row == mark else "changed" if record else "new"
            yield "unknown" if key in self._unknown and not record else state, (key, mark, cells)

    def _link_rows(self) -> list[Outgoing]:
        checked, rows = self.checked, []
        self.unlinked = {}
        if not checked.deferred:
            return []
        lookups = ((name, checked.mapping.fields[name].lookup) for name in checked.deferred)
        links = [self._parents.link(checked.describe, name, lookup) for name, lookup in lookups if lookup]
        for _, key, values in checked.rows(checked.deferred):
            if record := self.id_table.records.get(key):
                faults: list[RowError] = []
                cells = checked.linked(links, values, faults)
                if any(cells) and digest(cells) != record.links:
                    rows.append((key, digest(cells), [record.id, *cells]))
                if faults:
                    self.unlinked[key] = faults
        return rows

    def has_work(self) -> bool:
        return bool(self.plan["new"] or self.plan["changed"] or self._link_rows())

    def run(self, send: Send, save: Callable[[Output], object]) -> None:
        checked, mapping = self.checked, self.checked.mapping
        if IdTable.read(self._parents.folder, self.org.login.id, self.object).output() != self._as_read:
            raise RefusedError("Another load changed the id table after the preview, so nothing was sent.")
        self._send_job, self._save_file = send, save
        header, operation = checked.header, mapping.action
        if operation == "insert":
            # Changed rows go first. What has just been inserted is not changed, so nothing is sent twice.
            places = [n for n, name in enumerate(checked.first_pass) if checked.describe.field(name).updateable]
            changed = (
                (key, mark, [self.id_table.records[key].id, *(cells[n] for n in places)])
                for state, (key, mark, cells) in self._sorted_rows()
                if state == "changed"
            )
            self._send("update", ["Id", *(header[n] for n in places)], ["Id"], changed)
        wanted = ("new",) if operation == "insert" else ("new", "changed")
        rows = (row for state, row in self._sorted_rows() if state in wanted)
        self._send(operation, header, [mapping.match_field] if mapping.match_field else header, rows)
        self._send("update", ["Id", *checked.deferred], ["Id"], self._link_rows(), second_pass=True)

    def _save(self) -> None:
        self._save_file(self.id_table.output())

    def _send(
        self,
        operation: Operation,
        header: Sequence[str],
        match: list[str],
        rows: Iterable[Outgoing],
        second_pass: bool = False,
    ) -> None:
        places = [header.index(name) for name in match]
        to_write, to_note = itertools.tee(rows)
        for data, count in csv_parts(header, (cells for _, _, cells in to_write)):
            if not count:
                return
            part = itertools.islice(to_note, count)
            noted = [SentRow(key, mark, *marks([cells[n] for n in places])) for key, mark, cells in part]
            self.id_table.sent = Sent(operation=operation, second_pass=second_pass, match_columns=match, rows=noted)
            self._save()
            done, failed = settle(self.id_table, self._job(operation, data, match[0] * (operation == "upsert")))
            self._save()
            if second_pass:
                self.linked += len(done)
                for key, fault in failed.items():
                    self.unlinked.setdefault(key, []).append(fault)
            else:
                self.loaded += len(done)
                self.failures |= failed

    def _job(self, operation: Operation, data: bytes, external_id: str) -> bulk.BulkJob:
        sent = self.id_table.sent
        assert sent

        def started(job: str) -> None:
            sent.job = job
            self.jobs.append(job)
            self._save()

        try:
            return self._send_job(operation, self.object, data, external_id=external_id, on_job=started)
        except OrgError as error:
            if not sent.job and error.code != "no answer":  # The org said no, so nothing is on its way.
                self.id_table.sent = None
                self._save()
            raise

    def faults(self) -> tuple[dict[int, list[RowError]], dict[int, list[RowError]]]:
        """By row number: the rows that the org does not have as they stand, and those that lack only a link."""
        failures = self.failures | {key: _UNKNOWN for key in self.id_table.unknown if key not in self.id_table.records}
        numbers = {key: number for number, key, _ in self.checked.rows([]) if key in failures or key in self.unlinked}
        failed = {numbers[key]: [fault] for key, fault in failures.items() if key in numbers}
        return failed, {numbers[key]: faults for key, faults in self.unlinked.items() if key not in failures}
