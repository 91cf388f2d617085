"""Planning the write that undoes an earlier one. It is a write like any other, with its own cards and backup."""

from collections.abc import Callable
from dataclasses import replace

from ...errors import RefusedError
from ...safety.actions import Action, Outcome
from ...salesforce import _bulk, _deploys, _reads, _saved_rows
from ...salesforce._package import Package, unzip
from ...salesforce._report import Report
from ...salesforce._rows import CLEAR, Rows
from ...salesforce._undo import Undo
from ...text import plural
from ..base import ToolContext
from .backups import Backups, Change, Step, change_name
from .data import DELETION, rows_diff
from .deploying import comparable, plan_package
from .writer import AUTOMATION, OrgWriter

_UNSURE = "A job's id never came back, so it may or may not have run."


def _plan_deploy(writer: OrgWriter, change: Change, step: Step) -> Action:
    if step.result is None and step.job_id and not _deploys.finish(writer.cli, step.job_id).facts["changed_org"]:
        writer.backups.drop_step(step.id)
        raise RefusedError(f"The deploy of {change.name} did not succeed, so there is nothing to roll back.")
    undo, sent = (Package.of(unzip(data or b"")) for data in (step.backup, step.sent))
    if not (undo.components or undo.deletions):
        raise RefusedError(f"{change.name} holds nothing that a rollback can restore or delete.")
    now = _deploys.snapshot(writer.cli, undo)
    undo = replace(undo, deletions=tuple(part for part in undo.deletions if part not in now.absent))
    # An org rewrites XML as it saves it, so only other files can be compared with what was sent.
    edited = [
        path
        for path, data in now.present.files.items()
        if not data.lstrip().startswith(b"<?xml") and not path.endswith(".xml")
        if comparable(data) != comparable(sent.files.get(path, b""))
    ]
    warnings = [f"{path} has changed in the org since {change.name}. That change is overwritten." for path in edited]
    gone = {part.name.lower() for part in undo.deletions}
    tests = [name for name in step.subject.split(",") if name and name.lower() not in gone]
    return plan_package(
        writer, f"Roll back {change.name}", undo, now, tests, warnings=warnings if step.job_id else [_UNSURE]
    )


def _gather(writer: OrgWriter, steps: list[Step]) -> tuple[Undo, list[str]]:
    undo, warnings = Undo(), []
    for step in steps:
        described = _reads.describe(writer.cli, step.subject)
        saved, written = Rows(step.backup or b""), Rows(step.result or b"")
        if step.result is None and step.job_id:
            written = _bulk.finish(writer.cli, step.job_id).successes
            writer.backups.finished(step.id, written.data)
        elif step.result is None:
            written = Rows.of(["sf__Id"], ([record["Id"]] for record in saved))
            warnings.append(f"{_UNSURE} All saved rows are restored; any that it created stay.")
        undo.add(step.kind, described, written, saved, Rows(step.sent or b""), step.key)
    if undo.unsaved:
        warnings.append(f"{plural(undo.unsaved, 'row')} had no backup, and cannot be restored.")
    return undo, warnings


def _joined(change: Change, reports: list[Report]) -> Report:
    failed = [report for report in reports if not report.ok]
    summary = f"{change.name} is {'only partly ' * bool(failed)}rolled back. " + ". ".join(r.summary for r in reports)
    tables = {
        name if report is failed[0] else f"{name}_{number}": table
        for number, report in enumerate(failed, 1)
        for name, table in report.tables.items()
        if name != "successes"
    }
    return Report(summary, not failed, {"job_ids": [r.facts["job_id"] for r in reports if r.facts]}, tables)


def _plan_rows(writer: OrgWriter, change: Change, steps: list[Step]) -> Action:
    undo, warnings = _gather(writer, steps)
    work: list[Callable[[], Report]] = []
    lines, diffs = [], []

    def add_job(operation: _bulk.Operation, sobject: str, rows: Rows) -> None:
        lines.append(f"{'restore' if operation == 'update' else 'DELETE'} {plural(len(rows), f'{sobject} row')}")
        work.append(lambda: _bulk.job_report(writer.bulk(operation, sobject, rows.data)))

    def add_undelete(sobject: str, ids: list[str]) -> None:
        lines.append(f"undelete {plural(len(ids), f'{sobject} row')} from the Recycle Bin, with anonymous Apex")
        work.append(lambda: writer.undelete(sobject, ids))

    for sobject, ids in reversed(undo.deleted.items()):
        add_undelete(sobject, list(ids))
    for sobject, old in undo.restores().items():
        names = list(dict.fromkeys(name for values in old.values() for name in values))
        cells = ([id_, *(values[n] or CLEAR if n in values else "" for n in names)] for id_, values in old.items())
        add_job("update", sobject, rows := Rows.of(["Id", *names], cells))
        now = {record["Id"]: record for record in _saved_rows.overwritten(writer.cli, "update", sobject, rows)}
        if count := undo.count_changed_since(_reads.describe(writer.cli, sobject), now):
            since = f"since {change.name}, by a person or by automation"
            warnings.append(
                f"{plural(count, f'{sobject} row has', f'{sobject} rows have')} changed {since}. That is overwritten."
            )
        pairs = (
            (now.get(id_) and {"Id": id_} | {name: now[id_].get(name, "") for name in values}, {"Id": id_} | values)
            for id_, values in old.items()
        )
        diffs.append(rows_diff(sobject, len(old), pairs))
    # Children were loaded after their parents, so they go first.
    for sobject, ids in reversed(undo.created.items()):
        add_job("delete", sobject, Rows.of(["Id"], ([id_] for id_ in ids)))
    if not work:
        raise RefusedError(" ".join([f"{change.name} holds nothing that a rollback can restore.", *warnings]))
    if undo.created:
        warnings.append(f"The rows that {change.name} created are deleted, with all later edits to them. {DELETION}")
    return writer.action(
        f"Roll back {change.name}",
        lambda: _joined(change, [step() for step in work]),
        risk="destructive" if undo.created else "org-write",
        literal="\n".join(lines),
        warnings=[*warnings, AUTOMATION],
        diffs=diffs,
    )


def plan_rollback(context: ToolContext, name: str = "last") -> Action:
    backups = Backups(context.gate)
    change = backups.find(name)
    if change.undone_by:
        later = change_name(change.undone_by)
        raise RefusedError(f"{later} has rolled {change.name} back already. Rolling {later} back applies it again.")
    writer = OrgWriter(context, change.username)
    if writer.org.id != change.org_id:
        raise RefusedError(f"{change.username} is now another org than {change.name} was made in, as after a refresh.")
    writer.undoes, steps = change.id, backups.steps(change)
    action = _plan_deploy(writer, change, steps[0]) if steps[0].kind == "deploy" else _plan_rows(writer, change, steps)

    def run() -> Outcome:
        outcome = action.run()
        if outcome.status == "ok" and writer.change_id:
            backups.mark_undone(change, writer.change_id)
        return outcome

    return replace(action, run=run, explanation=f"{change.name} was: {change.title}. {action.explanation}")


def saved_copy(context: ToolContext, name: str) -> tuple[Change, list[tuple[str, bytes]]]:
    """A change's backups, as file names and contents."""
    backups = Backups(context.gate)
    change = backups.find(name)
    files = [
        (f"{change.name}.zip" if step.kind == "deploy" else f"{change.name}-{number}-{step.subject}.csv", step.backup)
        for number, step in enumerate(backups.steps(change), 1)
        if step.backup
    ]
    if not files:
        raise RefusedError(f"{change.name} has no backup.")
    return change, files
