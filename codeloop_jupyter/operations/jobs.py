"""Planning test runs and anonymous Apex, and picking up or cancelling a job."""

from collections.abc import Iterable

from ..errors import UsageError
from ..safety.actions import Action
from ..safety.gate import Gate
from ..salesforce import apex, bulk, deploys
from ..salesforce.cli import Cli, checked
from ..salesforce.report import Report
from ..text import plural
from .backups import Backups
from .writer import OrgWriter

MAX_APEX_LENGTH = 100_000


def plan_tests(gate: Gate, tests: str | Iterable[str] = (), target: str | None = None) -> Action:
    names = apex.test_names(tests)
    writer = OrgWriter(gate, target)
    return writer.action(
        f"Run {plural(len(names), 'test class or method', 'test classes or methods') if names else 'all local tests'}",
        lambda: apex.finish_tests(writer.cli, writer.submit(lambda cli: apex.start_tests(cli, names))),
        literal="\n".join(names) or "RunLocalTests",
        explanation="Runs the code that is in the org, not your files. Tests save no data, but can lock records.",
    )


def plan_apex(gate: Gate, code: str, target: str | None = None) -> Action:
    if not isinstance(code, str) or not 0 < len(code.strip()) <= MAX_APEX_LENGTH:
        raise UsageError(f"Anonymous Apex is text of 1 to {MAX_APEX_LENGTH:,} characters.")
    writer = OrgWriter(gate, target)
    return writer.action(
        "Run anonymous Apex",
        lambda: writer.submit(lambda cli: apex.execute(cli, code)),
        literal=code,
        warnings=[
            "It can change or delete anything that this user can. Nothing is saved first, and it has no rollback."
        ],
    )


def _job_id(given: str, prefixes: str, what: str) -> str:
    return checked(given, f"the id of {what}", rf"({prefixes})[A-Za-z0-9]{{12}}([A-Za-z0-9]{{3}})?")


def resume(cli: Cli, job_id: str, backups: Backups) -> Report:
    """The result is stored for a rollback, since the org forgets it."""
    job_id = _job_id(job_id, "0Af|707|750", "a deploy (0Af…), a test run (707…) or a bulk job (750…)")
    if job_id.startswith("750"):
        job = bulk.finish(cli, job_id)
        backups.settle(job_id, job.successes.data if job.successes else None)
        return bulk.job_report(job)
    if job_id.startswith("0Af"):
        report = deploys.finish(cli, job_id)
        backups.settle(job_id, b"" if report.facts["changed_org"] else None)
        return report
    return apex.finish_tests(cli, job_id)


def plan_cancel(gate: Gate, job_id: str, target: str | None = None) -> Action:
    job_id = _job_id(job_id, "0Af|750", "a deploy (0Af…) or a bulk job (750…)")
    writer, is_bulk = OrgWriter(gate, target), job_id.startswith("750")

    def run() -> Report:
        (bulk if is_bulk else deploys).cancel(writer.approved, job_id)
        report = resume(writer.cli, job_id, writer.backups)
        return Report(report.summary, report.facts["state"] in ("Aborted", "Canceled"), report.facts, report.tables)

    explanation = "Rows that it has written stay written." if is_bulk else "A cancelled deploy changes nothing."
    return writer.action(f"Cancel job {job_id}", run, explanation=explanation)
