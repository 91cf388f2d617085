"""One load of one object: what is left to send, then sending it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, Protocol

from ...errors import RefusedError, UsageError
from ...salesforce import _bulk
from ...salesforce._cli import OrgError
from ...text import plural
from ..ledger import Ledger, Sent, SentRow
from ..mappings import RETRY_ENDING
from ..mappings.model import Mapping
from ..org import Org
from ..outputs import Output, csv_parts
from ..preparing.checked import Checked, Fault
from ..preparing.parents import Parents
from ..reading import Table
from .results import digest, marks, settle

Operation = Literal["insert", "upsert", "update"]
# A row's key, its digest, and the cells to send.
Outgoing = tuple[str, str, list[str]]
_UNKNOWN = Fault("", "May have been inserted, but no Id came back. Look in the org; resend sends it again", "")


class Send(Protocol):
    def __call__(
        self, operation: Operation, sobject: str, data: bytes, *, external_id: str, on_job: Callable[[str], object]
    ) -> _bulk.BulkJob: ...


class Load:
    """Making one only reads. `run` writes."""

    def __init__(self, table: Table, mapping: Mapping, org: Org, parents: Parents, *, resend: bool) -> None:
        if not (mapping.key or mapping.match_field):
            raise UsageError("A load needs the mapping's key, to know which row became which record.")
        self.org, self._parents = org, replace(parents, org=org, prefers_ids=True)
        self.checked = Checked(table, mapping, org.describe(mapping.object), self._parents)
        self.object = self.checked.describe.name
        self.ledger = Ledger.read(parents.folder, org.login.id, self.object)
        self.warnings: list[str] = []
        self.jobs: list[str] = []
        # By key.
        self.failures: dict[str, Fault] = {}
        self.unlinked: dict[str, list[Fault]] = {}
        self.loaded = self.linked = 0
        self._catch_up([table.column(name) for name in mapping.key] or [mapping.match_field or ""], resend)
        self._unknown = set(self.ledger.unknown)
        self.plan = Counter(state for state, _ in self._sorted_rows())
        if self.plan["changed"]:
            self.warnings.append(
                f"{plural(self.plan['changed'], 'row')} changed since the last load, and will overwrite."
            )
            if self.ledger.source not in ("", table.name) and not table.name.endswith(RETRY_ENDING):
                self.warnings.append(
                    f"The id table was made from {self.ledger.source}. If {table.name} has other records under the "
                    "same keys, say no, and give it its own folder, with out (--out)."
                )

    def _catch_up(self, key: list[str], resend: bool) -> None:
        """Bring the id table up to date with an interrupted load, and with the org."""
        ledger = self.ledger
        self._as_read = ledger.output()
        if (ledger.records or ledger.sent) and ledger.key != key:
            raise UsageError(
                f"The id table of {self.object} is by {' + '.join(ledger.key)}, and this mapping's key is "
                f"{' + '.join(key)}. Give another source its own folder, with out (--out)."
            )
        if ledger.sent and ledger.sent.job:
            try:
                settle(ledger, _bulk.finish(self.org.cli, ledger.sent.job))
            except OrgError as error:
                if error.code != "NOT_FOUND":  # An org forgets a job after a week.
                    raise
        if ledger.sent and ledger.sent.operation == "insert":
            ledger.unknown += [row.key for row in ledger.sent.rows]
        ledger.sent, ledger.key = None, key
        ledger.source = ledger.source if ledger.records else self.checked.table.name
        if resend and ledger.unknown:
            self.warnings.append(
                f"{plural(len(ledger.unknown), 'row')} may be in the org already, and would be doubled."
            )
            ledger.unknown = []
        if ledger.records:
            present = {row[0] for batch in self.org.table(f"SELECT Id FROM {self.object}").batches() for row in batch}
            kept = {key: record for key, record in ledger.records.items() if record.id in present}
            if gone := len(ledger.records) - len(kept):
                self.warnings.append(
                    f"{plural(gone, 'record')} loaded earlier cannot be found, and will be sent again."
                )
            ledger.records = kept

    @property
    def ledger_changed(self) -> bool:
        return bool(self.ledger.records or self.ledger.unknown) and self.ledger.output() != self._as_read

    def _sorted_rows(self) -> Iterator[tuple[str, Outgoing]]:
        header = self.checked.header
        for _, key, cells in self.checked.first_pass_rows():
            # By name, so that the order of the mapping's fields does not matter.
            mark = digest(f"{name}={cell}" for name, cell in sorted(zip(header, cells, strict=True)) if cell)
            record = self.ledger.records.get(key)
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
            if record := self.ledger.records.get(key):
                faults: list[Fault] = []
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
        if Ledger.read(self._parents.folder, self.org.login.id, self.object).output() != self._as_read:
            raise RefusedError("Another load changed the id table after the preview, so nothing was sent.")
        self._send_job, self._save_file = send, save
        header, operation = checked.header, mapping.action
        if operation == "insert":
            # Changed rows go first. What has just been inserted is not changed, so nothing is sent twice.
            places = [n for n, name in enumerate(checked.first_pass) if checked.describe.field(name).updateable]
            changed = (
                (key, mark, [self.ledger.records[key].id, *(cells[n] for n in places)])
                for state, (key, mark, cells) in self._sorted_rows()
                if state == "changed"
            )
            self._send("update", ["Id", *(header[n] for n in places)], ["Id"], changed)
        wanted = ("new",) if operation == "insert" else ("new", "changed")
        rows = (row for state, row in self._sorted_rows() if state in wanted)
        self._send(operation, header, [mapping.match_field] if mapping.match_field else header, rows)
        self._send("update", ["Id", *checked.deferred], ["Id"], self._link_rows(), second_pass=True)

    def _save(self) -> None:
        self._save_file(self.ledger.output())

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
            self.ledger.sent = Sent(operation=operation, second_pass=second_pass, match_columns=match, rows=noted)
            self._save()
            done, failed = settle(self.ledger, self._job(operation, data, match[0] * (operation == "upsert")))
            self._save()
            if second_pass:
                self.linked += len(done)
                for key, fault in failed.items():
                    self.unlinked.setdefault(key, []).append(fault)
            else:
                self.loaded += len(done)
                self.failures |= failed

    def _job(self, operation: Operation, data: bytes, external_id: str) -> _bulk.BulkJob:
        sent = self.ledger.sent
        assert sent

        def started(job: str) -> None:
            sent.job = job
            self.jobs.append(job)
            self._save()

        try:
            return self._send_job(operation, self.object, data, external_id=external_id, on_job=started)
        except OrgError as error:
            if not sent.job and error.code != "no answer":  # The org said no, so nothing is on its way.
                self.ledger.sent = None
                self._save()
            raise

    def faults(self) -> tuple[dict[int, list[Fault]], dict[int, list[Fault]]]:
        """By row number: the rows that the org does not have as they stand, and those that lack only a link."""
        failures = self.failures | {key: _UNKNOWN for key in self.ledger.unknown if key not in self.ledger.records}
        numbers = {key: number for number, key, _ in self.checked.rows([]) if key in failures or key in self.unlinked}
        failed = {numbers[key]: [fault] for key, fault in failures.items() if key in numbers}
        return failed, {numbers[key]: faults for key, faults in self.unlinked.items() if key not in failures}
