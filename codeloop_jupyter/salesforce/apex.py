"""Apex tests and anonymous Apex. `start_tests`, `execute` and `undelete` are raw writes."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from ..events import Progress
from ..redaction import redact
from ..text import plural
from . import reads, saved_rows
from .cli import Cli, OrgError, checked, scratch
from .polling import Status, poll, resumable
from .report import Report, Table

_MAX_TESTS = 1000
_UNDELETED_AT_ONCE = 1000


def test_names(names: str | Iterable[str]) -> list[str]:
    words = [word for name in ([names] if isinstance(names, str) else names) for word in re.split(r"[,\s]+", name)]
    if len(words) > _MAX_TESTS:
        raise OrgError(f"That is more than {_MAX_TESTS:,} test names. Run all local tests instead.")
    pattern = r"[A-Za-z]\w*(\.\w+){0,2}"
    return list(dict.fromkeys(checked(w.removesuffix(".cls"), "a test's name", pattern) for w in words if w))


def _exception(message: object) -> str:
    """The type alone, since the rest of a message may quote data."""
    found = re.match(r"[\w.]+Exception\b", str(message))
    return found[0] if found else ""


def failure_table(failures: Iterable[tuple[str, object, object]]) -> Table:
    # An empty XML element arrives as an object.
    texts = [(test, *(part if isinstance(part, str) else "" for part in parts)) for test, *parts in failures]
    rows = [(test, _exception(message), redact(message), stack) for test, message, stack in texts]
    return Table(("test", "exception", "message", "stack"), rows, private=("message",))


def _ranges(lines: Iterable[int]) -> str:
    runs = [[line for _, line in run] for _, run in groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])]
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def coverage_table(units: Iterable[tuple[str, int, list[int]]]) -> Table:
    """From each class's name, its count of lines and its uncovered lines. The least covered come first."""
    rows = [
        (name, 100 * (lines - len(missed)) // lines, lines, _ranges(missed)) for name, lines, missed in units if lines
    ]
    return Table(("name", "percent", "lines", "not_covered"), sorted(rows, key=lambda row: (row[1], row[0])))


def start_tests(cli: Cli, tests: Sequence[str]) -> str:
    chosen = [f"--tests={name}" for name in tests] or ["--test-level=RunLocalTests"]
    return str(cli.run("apex run test", *chosen, "--code-coverage")["testRunId"])


def finish_tests(cli: Cli, job_id: str) -> Report:
    soql = f"SELECT Status, MethodsCompleted, MethodsEnqueued FROM ApexTestRunResult WHERE AsyncApexJobId = '{job_id}'"

    def look() -> Status:
        if not (runs := reads.records(cli, soql, tooling=True)):
            raise OrgError(f"The org has no test run {job_id}.", "NOT_FOUND")
        run = runs[0]
        finished = run["Status"] in ("Completed", "Failed", "Aborted")
        return Status(finished, run["MethodsCompleted"] or 0, run["MethodsEnqueued"] or 0, "tests", run["Status"])

    with resumable(cli, job_id):
        state = poll(cli, f"Test run {job_id}", look)
        result = cli.run("apex get test", f"--test-run-id={job_id}", "--code-coverage", note="Fetching the results")
    tests, totals = result["tests"], result["summary"]
    passed = sum(test["Outcome"] == "Pass" for test in tests)
    failures = [(t["FullName"], t["Message"], t["StackTrace"]) for t in tests if t["Outcome"] not in ("Pass", "Skip")]
    coverage = [
        (unit["name"], unit["totalLines"], [int(line) for line, covered in unit["lines"].items() if not covered])
        for unit in (result.get("coverage") or {}).get("coverage", ())
    ]
    summary = f"{passed:,} of {plural(len(tests), 'test')} passed"
    summary += f", covering {totals.get('testRunCoverage')} (org-wide {totals.get('orgWideCoverage')})" * bool(coverage)
    summary += ". The run was cancelled" * (state == "Aborted")
    tables = {
        "test_failures": failure_table(failures),
        "coverage": coverage_table(coverage),
        "tests": Table(("test", "outcome", "ms"), [(t["FullName"], t["Outcome"], t["RunTime"]) for t in tests]),
    }
    facts = {"job_id": job_id, "state": state, "passed": passed, "failed": len(failures)}
    return Report(summary, state == "Completed" and passed > 0 and not failures, facts, tables)


def execute(cli: Cli, code: str) -> Report:
    with scratch() as folder:
        (folder / "code.apex").write_bytes(code.encode(errors="replace"))
        try:
            result = cli.run("apex run", f"--file={folder / 'code.apex'}", seconds=900, note="Running the Apex")
        except OrgError as error:
            if not error.code.startswith("execute"):
                raise
            result = error.data
    if not result["compiled"]:
        return Report(f"It did not compile, so nothing ran. Line {result['line']}: {result['compileProblem']}", False)
    log = redact(result["logs"] if isinstance(result.get("logs"), str) else "")
    if result["success"]:
        return Report("The Apex ran", text=log)
    table = failure_table([("anonymous", result["exceptionMessage"], result["exceptionStackTrace"])])
    summary = f"The Apex threw {_exception(result['exceptionMessage']) or 'an exception'}"
    note = "The org rolled its data changes back. Callouts that it had made are not undone."
    tables = {"exceptions": Table(table.columns[1:], [row[1:] for row in table.rows], table.private)}
    return Report(summary, False, tables=tables, text=log, notes=(note,))


def undelete(cli: Cli, sobject: str, ids: Sequence[str]) -> tuple[list[str], Report]:
    """Bring records back from the Recycle Bin, for which the CLI has no command. Returns the ids that are back."""
    name = checked(sobject, "an object's API name")
    tables: dict[str, Table] = {}
    for start in range(0, len(ids), _UNDELETED_AT_ONCE):
        chunk = ids[start : start + _UNDELETED_AT_ONCE]
        listed = ",".join(f"'{checked(id_, 'an id', saved_rows.RECORD_ID.pattern)}'" for id_ in chunk)
        code = (
            f"Database.undelete([SELECT Id FROM {name} WHERE IsDeleted = true AND Id IN ({listed}) ALL ROWS], false);"
        )
        tables |= execute(cli, code).tables
        cli.show(Progress(f"Undeleting {name}", start + len(chunk), len(ids), "rows"))
    key = saved_rows.field_for(reads.describe(cli, name), "Id")
    back = [record["Id"] for record in saved_rows.current(cli, name, key, ids, ())]
    summary = f"Undeleted {plural(len(back), f'{name} row')}"
    if lost := sorted(set(ids) - set(back)):
        summary += f"; {len(lost):,} did not come back, and `codeloop org backup` has their values"
    return back, Report(summary, not lost, tables=tables | {"not_restored": Table(("Id",), [(id_,) for id_ in lost])})
