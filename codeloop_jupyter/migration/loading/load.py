"""One load of one object: what is left to send, then sending it."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, Protocol

from ...errors import RefusedError, UsageError
from ...salesforce import bulk
from ...salesforce.cli import OrgError
from ...text import plural
from ..id_table import IdTable, Sent, SentRow
from ..mappings import RETRY_ENDING
from ..mappings.model import Mapping, Operation, lookups_of
from ..org import Org
from ..outputs import Output, csv_parts
from ..preparing.checked import CheckedRows
from ..preparing.parents import Parents
from ..preparing.row_errors import RowError
from ..reading import Table
from .results import digest, loose_digest, record_results

# What the id table says of a row. An unknown one may or may not have been inserted.
State = Literal["new", "changed", "unchanged", "unknown"]
_UNKNOWN = RowError("", "May have been inserted, but no Id came back. Look in the org; resend sends it again", "")


class _Outgoing(NamedTuple):
    """A row to send."""

    key: str
    digest: str
    cells: list[str]


class Send(Protocol):
    """Runs a Bulk API job to its end, and calls `on_job` as soon as the job has an id."""

    def __call__(
        self, operation: Operation, sobject: str, data: bytes, *, external_id: str, on_job: Callable[[str], object]
    ) -> bulk.BulkJob: ...


class Load:
    """Making one only reads. `run` writes."""

    def __init__(self, table: Table, mapping: Mapping, org: Org, parents: Parents, *, resend: bool) -> None:
        if not mapping.key and not mapping.match_field:
            raise UsageError("A load needs the mapping's key, to know which row became which record.")
        self.org = org
        self._parents = replace(parents, org=org, prefers_ids=True)
        self.checked = CheckedRows(table, mapping, org.describe(mapping.object), self._parents)
        self.object = self.checked.describe.name
        self.id_table = self._read_id_table()
        self._id_table_as_read = self.id_table.output()
        self.warnings: list[str] = []
        self.jobs: list[str] = []
        self.loaded = 0
        self.linked = 0
        # Both by key.
        self._failures: dict[str, RowError] = {}
        self._unlinked: dict[str, list[RowError]] = {}

        self._adopt_key()
        self._finish_interrupted_job()
        if not self.id_table.records:
            self.id_table.source = table.name
        if resend:
            self._forget_unknown_rows()
        self._forget_deleted_records()

        self._unknown_keys = set(self.id_table.unknown)
        self.plan = Counter(state for state, _ in self._rows_with_state())
        self._warn_of_overwrites()

    @property
    def id_table_changed(self) -> bool:
        has_content = bool(self.id_table.records or self.id_table.unknown)
        return has_content and self.id_table.output() != self._id_table_as_read

    def has_work(self) -> bool:
        return bool(self.plan["new"] or self.plan["changed"] or self._second_pass_rows())

    def run(self, send: Send, save: Callable[[Output], object]) -> None:
        if self._read_id_table().output() != self._id_table_as_read:
            raise RefusedError("Another load changed the id table after the preview, so nothing was sent.")
        self._send_job = send
        self._save_file = save
        header = self.checked.header
        match_field = self.checked.mapping.match_field
        if match_field:
            self._send(self.checked.mapping.action, header, [match_field], self._rows_in("new", "changed"))
        else:
            # Changed rows go first. What has just been inserted is not changed, so nothing is sent twice.
            self._update_changed_rows()
            self._send("insert", header, header, self._rows_in("new"))
        self._send("update", ["Id", *self.checked.deferred], ["Id"], self._second_pass_rows(), second_pass=True)

    def errors(self) -> tuple[dict[int, list[RowError]], dict[int, list[RowError]]]:
        """By row number: the rows that the org does not have as they stand, and those that lack only a link."""
        failures = dict(self._failures)
        for key in self.id_table.unknown:
            if key not in self.id_table.records:
                failures[key] = _UNKNOWN
        failed = {}
        unlinked = {}
        for number, key, _ in self.checked.rows([]):
            if key in failures:
                failed[number] = [failures[key]]
            elif key in self._unlinked:
                unlinked[number] = self._unlinked[key]
        return failed, unlinked

    def _read_id_table(self) -> IdTable:
        return IdTable.read(self._parents.folder, self.org.login.id, self.object)

    def _adopt_key(self) -> None:
        """An id table that is in use must be by this mapping's key."""
        mapping = self.checked.mapping
        key = [self.checked.table.column(name) for name in mapping.key] or [mapping.match_field or ""]
        is_in_use = self.id_table.records or self.id_table.sent
        if is_in_use and self.id_table.key != key:
            raise UsageError(
                f"The id table of {self.object} is by {' + '.join(self.id_table.key)}, and this mapping's key is "
                f"{' + '.join(key)}. Give another source its own folder, with out (--out)."
            )
        self.id_table.key = key

    def _finish_interrupted_job(self) -> None:
        """Enter the results of the rows that an earlier load left on their way."""
        sent = self.id_table.sent
        if not sent:
            return
        if sent.job:
            try:
                record_results(self.id_table, bulk.finish(self.org.cli, sent.job))
                return
            except OrgError as error:
                if error.code != "NOT_FOUND":  # An org forgets a job after a week.
                    raise
        # With no results, an update is simply sent again. An insert might double its records.
        if sent.operation == "insert":
            self.id_table.unknown += [row.key for row in sent.rows]
        self.id_table.sent = None

    def _forget_unknown_rows(self) -> None:
        count = len(self.id_table.unknown)
        if count:
            self.warnings.append(f"{plural(count, 'row')} may be in the org already, and would be doubled.")
            self.id_table.unknown = []

    def _forget_deleted_records(self) -> None:
        records = self.id_table.records
        if not records:
            return
        in_org = {row[0] for row in self.org.table(f"SELECT Id FROM {self.object}").each_row()}
        self.id_table.records = {key: record for key, record in records.items() if record.id in in_org}
        gone = len(records) - len(self.id_table.records)
        if gone:
            self.warnings.append(f"{plural(gone, 'record')} loaded earlier cannot be found, and will be sent again.")

    def _warn_of_overwrites(self) -> None:
        if not self.plan["changed"]:
            return
        self.warnings.append(f"{plural(self.plan['changed'], 'row')} changed since the last load, and will overwrite.")
        name = self.checked.table.name
        if self.id_table.source not in ("", name) and not name.endswith(RETRY_ENDING):
            self.warnings.append(
                f"The id table was made from {self.id_table.source}. If {name} has other records under the "
                "same keys, say no, and give it its own folder, with out (--out)."
            )

    def _state(self, row: _Outgoing) -> State:
        record = self.id_table.records.get(row.key)
        if record and record.row == row.digest:
            return "unchanged"
        if record:
            return "changed"
        if row.key in self._unknown_keys:
            return "unknown"
        return "new"

    def _rows_with_state(self) -> Iterator[tuple[State, _Outgoing]]:
        header = self.checked.header
        for _, key, cells in self.checked.first_pass_rows():
            # By name, so that the order of the mapping's fields does not matter.
            named_cells = sorted(zip(header, cells, strict=True))
            row = _Outgoing(key, digest(f"{name}={cell}" for name, cell in named_cells if cell), cells)
            yield self._state(row), row

    def _rows_in(self, *states: State) -> Iterator[_Outgoing]:
        return (row for state, row in self._rows_with_state() if state in states)

    def _second_pass_rows(self) -> list[_Outgoing]:
        """The loaded rows whose links are not yet as they should be. Notes the links that find no parent."""
        checked = self.checked
        self._unlinked = {}
        if not checked.deferred:
            return []
        lookups = lookups_of(checked.mapping)
        links = [self._parents.link(checked.describe, name, lookups[name]) for name in checked.deferred]
        rows = []
        for _, key, values in checked.rows(checked.deferred):
            record = self.id_table.records.get(key)
            if not record:
                continue
            cells, errors = checked.second_pass_cells(links, values)
            if any(cells) and digest(cells) != record.links:
                rows.append(_Outgoing(key, digest(cells), [record.id, *cells]))
            if errors:
                self._unlinked[key] = errors
        return rows

    def _update_changed_rows(self) -> None:
        """For a mapping that inserts: by the Id in the id table, and without the fields that cannot be updated."""
        checked = self.checked
        places = [place for place, name in enumerate(checked.first_pass) if checked.describe.field(name).updateable]

        def as_update(row: _Outgoing) -> _Outgoing:
            record_id = self.id_table.records[row.key].id
            return row._replace(cells=[record_id, *(row.cells[place] for place in places)])

        header = ["Id", *(checked.header[place] for place in places)]
        self._send("update", header, ["Id"], map(as_update, self._rows_in("changed")))

    def _send(
        self,
        operation: Operation,
        header: Sequence[str],
        match_columns: list[str],
        rows: Iterable[_Outgoing],
        *,
        second_pass: bool = False,
    ) -> None:
        """In as many jobs as it takes. A result is recognised by its cells in `match_columns`."""
        places = [header.index(name) for name in match_columns]
        to_write, to_note = itertools.tee(rows)
        for data, count in csv_parts(header, (row.cells for row in to_write)):
            if not count:
                return
            sent = Sent(operation=operation, second_pass=second_pass, match_columns=match_columns, rows=[])
            for row in itertools.islice(to_note, count):
                cells = [row.cells[place] for place in places]
                sent.rows.append(SentRow(row.key, row.digest, digest(cells), loose_digest(cells)))
            succeeded, failed = record_results(self.id_table, self._run_job(sent, data))
            self._save()
            if second_pass:
                self.linked += len(succeeded)
                for key, error in failed.items():
                    self._unlinked.setdefault(key, []).append(error)
            else:
                self.loaded += len(succeeded)
                self._failures |= failed

    def _run_job(self, sent: Sent, data: bytes) -> bulk.BulkJob:
        """The id table is saved before the rows leave, and again once their job has an id."""
        self.id_table.sent = sent
        self._save()

        def started(job: str) -> None:
            sent.job = job
            self.jobs.append(job)
            self._save()

        external_id = sent.match_columns[0] if sent.operation == "upsert" else ""
        try:
            return self._send_job(sent.operation, self.object, data, external_id=external_id, on_job=started)
        except OrgError as error:
            if not sent.job and error.code != "no answer":  # The org said no, so nothing is on its way.
                self.id_table.sent = None
                self._save()
            raise

    def _save(self) -> None:
        self._save_file(self.id_table.output())
