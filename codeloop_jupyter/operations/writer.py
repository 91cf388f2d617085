"""The one road to a write in an org: pin the org, put it on the card, save what is overwritten, then send."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from ..errors import RefusedError, StoppedError
from ..events import FileDiff, Notice
from ..safety.actions import Action, Outcome, RedGate
from ..safety.gate import Gate
from ..safety.policy import Risk
from ..salesforce import apex, bulk, deploys, orgs, saved_rows
from ..salesforce.bulk import BulkJob, Operation
from ..salesforce.cli import Cli, OrgError
from ..salesforce.package import Package
from ..salesforce.report import Report
from ..salesforce.rows import Rows
from ..salesforce.snapshots import Snapshot, snapshot
from ..text import plural
from .backups import Backups, change_name

AUTOMATION = "Triggers, flows, workflow rules and emails will fire. What they do cannot be undone."
_UNSURE = "No result came back, but the job may have started. Look in the org's Setup before you send it again."
_Result = TypeVar("_Result")


@dataclass(frozen=True)
class OrgOutcome(Outcome):
    report: Report = field(default_factory=lambda: Report(""))


def outcome_of(report: Report) -> OrgOutcome:
    return OrgOutcome(report.summary, status="ok" if report.ok else "error", report=report)


def perform(gate: Gate, tool: str, action: Action) -> Report:
    """Put an action that the user asked for through the gate."""
    outcome = gate.perform(tool, action)
    if not isinstance(outcome, OrgOutcome):
        why = outcome.summary.replace("user declined this tool call", "it was not approved")
        raise RefusedError(f"Nothing was sent: {why}")
    return outcome.report


def working_folder(gate: Gate) -> Path:
    folder = gate.host.folder().resolve()
    return folder if folder.is_relative_to(gate.workspace.root) else gate.workspace.root


def connect(gate: Gate, target: str | None = None, folder: Path | None = None) -> Cli:
    chosen = target or gate.settings.target_org or ""
    return Cli(chosen, folder or working_folder(gate), gate.front_end.check_stop, gate.front_end.show)


class OrgWriter:
    """Serves one action. Its writes work only while that action runs, which is after its approval."""

    def __init__(self, gate: Gate, target: str | None = None, folder: Path | None = None) -> None:
        cli = connect(gate, target, folder)
        self.gate, self.org = gate, orgs.identify(cli)
        self.cli = cli.at(self.org.username)
        self.backups = Backups(gate)
        # For a rollback, the change that it undoes.
        self.undoes: int | None = None
        self.change_id: int | None = None
        self._running = ""

    @property
    def change(self) -> str:
        return change_name(self.change_id) if self.change_id and self.backups.has_steps(self.change_id) else ""

    def action(
        self,
        title: str,
        run: Callable[[], Outcome | Report],
        *,
        risk: Risk = "org-write",
        literal: str = "",
        explanation: str = "",
        warnings: Sequence[str] = (),
        diffs: Sequence[FileDiff] = (),
    ) -> Action:
        org, title = self.org, f"{title} in {self.org.label}"

        def run_pinned() -> Outcome:
            orgs.confirm(self.cli, org)
            self._running = title
            try:
                result = run()
            except BaseException:
                if self.change:
                    text = f"This may be partly written. `codeloop org rollback {self.change}` undoes what was."
                    self.gate.front_end.show(Notice(text, "warning"))
                raise
            finally:
                self._running = ""
            return outcome_of(self._signed(result)) if isinstance(result, Report) else result

        # The literal is what the audit log keeps, so it names the org too.
        literal = f"Org: {org.username}, {org.kind}, id {org.id}\n{literal or title}"
        where = f"{org.detail}, at {org.url}." if org.kind != "unknown" else f"The org is at {org.url}."
        why = orgs.red_reason(org, self.gate.settings.protected_orgs)
        red_gate = RedGate(org.name, why) if why else None
        explanation = f"{where} {explanation}".strip()
        return Action(
            risk, title, run_pinned, literal, explanation, tuple(warnings), diffs=tuple(diffs), red_gate=red_gate
        )

    def _signed(self, report: Report) -> Report:
        facts = {"org": self.org.name, "change": self.change or None} | report.facts
        job = f"Job {facts['job_id']}. " if "job_id" in facts else ""
        closing = job + f"To roll this back: `codeloop org rollback {self.change}`" * bool(self.change)
        notes = (*report.notes, closing.strip()) if closing else report.notes
        return replace(report, summary=f"{self.org.label}: {report.summary}", facts=facts, notes=notes)

    @property
    def approved(self) -> Cli:
        """For a raw write."""
        if not self._running:
            raise RefusedError("A write to an org can run only inside an approved action.")
        return self.cli

    def _add_step(self, kind: str, subject: str, backup: bytes | None, sent: bytes | None = None, key: str = "") -> int:
        self.change_id = self.change_id or self.backups.begin(self.org, self._running, self.undoes)
        return self.backups.add_step(self.change_id, kind, subject, key, backup, sent)

    def submit(self, start: Callable[[Cli], _Result], step: int | None = None) -> _Result:
        """Start a job. Its step is stored already, so that the backup is there whatever happens from here on."""
        cli = self.approved
        try:
            job_id = start(cli)
        except (StoppedError, KeyboardInterrupt):
            cli.show(Notice(_UNSURE, "warning"))
            raise
        except OrgError as error:
            if step and error.is_refusal:
                self.backups.drop_step(step)
            elif step or error.code == "no answer":
                # In the error, since a model or a script that saw only its cause would try again.
                raise OrgError(f"{_UNSURE} {error}", "no answer") from None
            raise
        if step:
            self.backups.started(step, str(job_id))
        return job_id

    def _settle(self, step: int, result: bytes | None) -> None:
        if result is None:
            self.backups.drop_step(step)
        else:
            self.backups.finished(step, result)

    def bulk(
        self,
        operation: Operation,
        sobject: str,
        data: bytes,
        *,
        external_id: str = "",
        on_job: Callable[[str], object] | None = None,
        backup: bool = True,
    ) -> BulkJob:
        cli, rows, saved = self.approved, Rows(data), None
        bulk.check_size(rows)
        if backup and operation != "insert":
            try:
                saved = saved_rows.overwritten(cli, operation, sobject, rows, external_id).data
            except OrgError as error:
                raise OrgError(f"No backup could be saved, so these rows were not sent. {error}") from None
        step = self._add_step(operation, sobject, saved, saved and data, external_id or "Id")
        job_id = self.submit(lambda cli: bulk.start(cli, operation, sobject, rows, external_id), step)
        if on_job:
            on_job(job_id)
        job = bulk.finish(cli, job_id, rows)
        self._settle(step, job.successes.data if job.successes else None)
        changed = {row["sf__Id"] for row in job.successes if row["sf__Created"] != "true"} if saved else set()
        if unsaved := changed - {record["Id"] for record in Rows(saved or b"")}:
            text = f"The backup lacks {plural(len(unsaved), 'written row')}, which the org's query did not return."
            cli.show(Notice(text, "warning"))
        return job

    def undelete(self, sobject: str, ids: Sequence[str]) -> Report:
        cli = self.approved
        step = self._add_step("undelete", sobject, None)
        # Until it is known which came back, all of them count.
        self.backups.finished(step, Rows.of(["sf__Id"], ([id_] for id_ in ids)).data)
        back, report = apex.undelete(cli, sobject, ids)
        self._settle(step, Rows.of(["sf__Id"], ([id_] for id_ in back)).data if back else None)
        return report

    def deploy(self, package: Package, shown: Snapshot | None, tests: Sequence[str], level: str) -> Report:
        """With no snapshot of what it replaces, the package is only checked."""
        cli, step = self.approved, None
        if shown:
            now = snapshot(cli, package)
            if (now.present, now.absent) != (shown.present, shown.absent):
                raise RefusedError("These components changed in the org after the preview, so nothing was deployed.")
            undo = now.undoing(package)
            step = self._add_step("deploy", ",".join(tests), undo.zipped(), package.zipped())
        job_id = self.submit(
            lambda cli: deploys.start(cli, package, check_only=not shown, tests=tests, level=level), step
        )
        report = deploys.finish(cli, job_id)
        if step:
            self._settle(step, b"" if report.facts["changed_org"] else None)
            if report.facts["changed_org"] and (undo.components or undo.deletions):
                # An org rewrites what it saves, so only its own copy can show a rollback what has changed since.
                with suppress(OrgError):
                    self.backups.finished(step, snapshot(cli, undo).present.zipped())
        return report
