"""Planning the write that undoes an earlier one. It is a write like any other, with its own cards and backup."""

from collections.abc import Callable
from dataclasses import replace

from ..errors import RefusedError
from ..safety.actions import Action, Outcome
from ..safety.gate import Gate
from ..salesforce import bulk, deploys, reads, saved_rows, snapshots
from ..salesforce.cli import OrgError
from ..salesforce.package import Package, unzip
from ..salesforce.report import Report
from ..salesforce.rows import CLEAR, Rows
from ..salesforce.undo import Undo
from ..text import one_line, plural
from .backups import Backups, Change, Step, change_name
from .data import DELETION, rows_diff
from .deploy import differences, plan_package
from .writer import AUTOMATION, OrgWriter

_UNSURE = "A job's result never came back, so it may or may not have run."


def _settled(writer: OrgWriter, change: Change, step: Step) -> Step:
    """With its result, if nobody waited for it and the org still knows the job."""
    if step.result is not None or not step.job_id:
        return step
    try:
        if step.kind != "deploy":
            result = bulk.finish(writer.cli, step.job_id).successes.data
        elif deploys.finish(writer.cli, step.job_id).facts["changed_org"]:
            result = b""
        else:
            writer.backups.drop_step(step.id)
            raise RefusedError(f"The deploy of {change.name} did not succeed, so there is nothing to roll back.")
    except OrgError as error:
        if not error.is_unknown_job:
            raise
        return step
    writer.backups.finished(step.id, result)
    return replace(step, result=result)


def _plan_deploy(writer: OrgWriter, change: Change, step: Step) -> Action:
    undo, sent = (Package.of(unzip(data or b"")) for data in (step.backup, step.sent))
    left = one_line(", ".join(map(str, snapshots.left_behind(sent, undo))), 1000)
    stays = [f"This does not undo {left}. See to that in Setup."] * bool(left)
    if not (undo.components or undo.deletions):
        raise RefusedError(" ".join([f"{change.name} holds nothing that a rollback can restore or delete.", *stays]))
    now = snapshots.snapshot(writer.cli, undo)
    undo = replace(undo, deletions=tuple(part for part in undo.deletions if part not in now.absent))
    if step.result:
        edits = differences(Package.of(unzip(step.result)).files, now.present.files)
        warnings = [f"{e.path} has changed in the org since {change.name}. That change is overwritten." for e in edits]
    else:
        warnings = [_UNSURE] * (step.result is None)
        warnings.append(f"It is not known what has changed in the org since {change.name}. Read the differences.")
    gone = {part.name.lower() for part in undo.deletions if part.type == "ApexClass"}
    tests = [name for name in step.subject.split(",") if name and name.lower() not in gone]
    return plan_package(writer, f"Roll back {change.name}", undo, now, tests, warnings=warnings, notes=stays)


def _gather(writer: OrgWriter, steps: list[Step]) -> tuple[Undo, list[str]]:
    undo, warnings = Undo(), []
    for step in steps:
        described = reads.describe(writer.cli, step.subject)
        saved, written = Rows(step.backup or b""), Rows(step.result or b"")
        if step.result is None:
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


def _job_report(job: bulk.BulkJob) -> Report:
    """A row that is to be deleted may be gone already: with its parent, by hand, or by an earlier try."""
    failures = [row for row in job.failures if not row["sf__Error"].startswith("ENTITY_IS_DELETED")]
    if job.operation != "delete" or not (gone := len(job.failures) - len(failures)):
        return bulk.job_report(job)
    report = bulk.job_report(replace(job, failures=Rows.of(job.failures.columns, ([*r.values()] for r in failures))))
    return replace(report, summary=f"{report.summary} ({gone:,} gone already)")


def _plan_rows(writer: OrgWriter, change: Change, steps: list[Step]) -> Action:
    undo, warnings = _gather(writer, steps)
    work: list[Callable[[], Report]] = []
    lines, diffs = [], []

    def add_job(operation: bulk.Operation, sobject: str, rows: Rows) -> None:
        lines.append(f"{'restore' if operation == 'update' else 'DELETE'} {plural(len(rows), f'{sobject} row')}")
        work.append(lambda: _job_report(writer.bulk(operation, sobject, rows.data)))

    def add_undelete(sobject: str, ids: list[str]) -> None:
        lines.append(f"undelete {plural(len(ids), f'{sobject} row')} from the Recycle Bin, with anonymous Apex")
        work.append(lambda: writer.undelete(sobject, ids))

    for sobject, ids in reversed(undo.deleted.items()):
        add_undelete(sobject, list(ids))
    for sobject, old in undo.restores().items():
        names = list(dict.fromkeys(name for values in old.values() for name in values))
        cells = ([id_, *(values[n] or CLEAR if n in values else "" for n in names)] for id_, values in old.items())
        add_job("update", sobject, rows := Rows.of(["Id", *names], cells))
        now = {record["Id"]: record for record in saved_rows.overwritten(writer.cli, "update", sobject, rows)}
        if count := undo.count_changed_since(reads.describe(writer.cli, sobject), now):
            since = f"since {change.name}, by a person or by automation"
            warnings.append(
                f"{plural(count, f'{sobject} row has', f'{sobject} rows have')} changed {since}. That is overwritten."
            )
        if count := sum(value == CLEAR for values in old.values() for value in values.values()):
            warnings.append(f"{plural(count, 'cell')} held the text {CLEAR}, which can be restored only as empty.")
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


def plan_rollback(gate: Gate, name: str = "last") -> Action:
    backups = Backups(gate)
    change = backups.find(name)
    if change.undone_by:
        later = change_name(change.undone_by)
        raise RefusedError(f"{later} has rolled {change.name} back already. Rolling {later} back applies it again.")
    writer = OrgWriter(gate, change.username)
    if writer.org.id != change.org_id:
        raise RefusedError(f"{change.username} is now another org than {change.name} was made in, as after a refresh.")
    writer.undoes, steps = change.id, [_settled(writer, change, step) for step in backups.steps(change)]
    action = _plan_deploy(writer, change, steps[0]) if steps[0].kind == "deploy" else _plan_rows(writer, change, steps)

    def run() -> Outcome:
        outcome = action.run()
        if outcome.status == "ok" and writer.change_id:
            backups.mark_undone(change, writer.change_id)
        return outcome

    return replace(action, run=run, explanation=f"{change.name} was: {change.title}. {action.explanation}")
