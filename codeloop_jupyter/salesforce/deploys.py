"""Deploys. `start` and `cancel` are raw writes."""

from collections.abc import Sequence
from typing import Any

from ..errors import UsageError
from ..text import byte_size, plural
from .apex import coverage_table, failure_table
from .cli import Cli, as_list, scratch
from .package import Component, Package
from .polling import Status, poll, resumable
from .report import Report, Table

TEST_LEVELS = ("NoTestRun", "RunSpecifiedTests", "RunLocalTests", "RunAllTestsInOrg")
_MAX_ZIP_BYTES = 39_000_000


def check_size(package: Package) -> None:
    if (size := len(package.zipped())) > _MAX_ZIP_BYTES:
        raise UsageError(f"The package takes {byte_size(size)} zipped, and a deploy takes {byte_size(_MAX_ZIP_BYTES)}.")


def start(cli: Cli, package: Package, *, check_only: bool, tests: Sequence[str], level: str) -> str:
    flags = [*["--dry-run"] * check_only, *[f"--test-level={level}"] * bool(level), *(f"--tests={t}" for t in tests)]
    with scratch() as folder:
        (archive := folder / "package.zip").write_bytes(package.zipped())
        flags += [f"--metadata-dir={archive}", "--single-package", "--async"]
        return str(cli.run("project deploy start", *flags, note="Uploading")["id"])


def cancel(cli: Cli, job_id: str) -> None:
    cli.run("project deploy cancel", f"--job-id={job_id}", "--async")


def _is(value: object) -> bool:
    return value in (True, "true")


def finish(cli: Cli, job_id: str) -> Report:
    def look() -> Status:
        job = cli.run("project deploy report", f"--job-id={job_id}")
        testing = not _is(job["done"]) and int(job.get("numberTestsTotal") or 0)
        names = (
            ("numberTestsCompleted", "numberTestsTotal")
            if testing
            else ("numberComponentsDeployed", "numberComponentsTotal")
        )
        done, total = (int(job.get(name) or 0) for name in names)
        return Status(_is(job["done"]), done, total, "tests" if testing else "components", job)

    with resumable(cli, job_id):
        return _report(poll(cli, f"Deploy {job_id}", look))


def _change(message: dict[str, Any]) -> str:
    return next((change for change in ("deleted", "created", "changed") if _is(message.get(change))), "unchanged")


def _problems(job: dict[str, Any], tests: dict[str, Any]) -> list[tuple[str, int | None, str]]:
    problems = [
        (
            str(Component(m.get("componentType") or "", m["fullName"])),
            int(m.get("lineNumber") or 0) or None,
            m["problem"],
        )
        for m in as_list((job.get("details") or {}).get("componentFailures"))
    ]
    for warning in as_list(tests.get("codeCoverageWarnings")):
        problems.append((warning["name"] if isinstance(warning.get("name"), str) else "", None, warning["message"]))
    return problems + [("", None, job.get("errorMessage") or "")] * bool(job.get("errorMessage"))


def _report(job: dict[str, Any]) -> Report:
    details, status, check_only = job.get("details") or {}, job["status"], _is(job.get("checkOnly"))
    tests, landed = details.get("runTestResult") or {}, status in ("Succeeded", "SucceededPartial")
    components = [
        (str(Component(message["componentType"], message["fullName"])), _change(message))
        for message in as_list(details.get("componentSuccesses"))
        if landed and message.get("componentType")
    ]
    failures = [
        (f"{test['name']}.{test['methodName']}", test.get("message"), test.get("stackTrace"))
        for test in as_list(tests.get("failures"))
    ]
    coverage = [
        (unit["name"], int(unit["numLocations"]), [int(at["line"]) for at in as_list(unit.get("locationsNotCovered"))])
        for unit in as_list(tests.get("codeCoverage"))
    ]
    problems, ran = _problems(job, tests), int(tests.get("numTestsRun") or 0)
    if landed:
        summary = f"{'Validated' if check_only else 'Deployed'} {plural(len(components), 'component')}"
    else:
        summary = (
            f"The {'validation' if check_only else 'deploy'} {'was cancelled' if status == 'Canceled' else 'failed'}"
        )
    summary += f", {plural(len(problems), 'problem')}" * bool(problems)
    summary += f", {ran - len(failures):,} of {plural(ran, 'test')} passed" * bool(ran)
    tables = {
        "problems": Table(("component", "line", "problem"), problems),
        "test_failures": failure_table(failures),
        "components": Table(("component", "change"), components),
        "coverage": coverage_table(coverage),
    }
    changed = landed and not check_only
    facts = {"job_id": job["id"], "state": status, "check_only": check_only, "changed_org": changed}
    return Report(summary, status == "Succeeded", facts, tables, notes=() if changed else ("The org is unchanged.",))
