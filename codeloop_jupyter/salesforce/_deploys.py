"""Deploys, and the org's own copy of what one would replace. `start` and `cancel` are raw writes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from ..text import byte_size, plural
from ._apex import coverage_table, failure_table
from ._cli import Cli, OrgError, as_list, scratch
from ._jobs import Status, wait
from ._package import Component, Package, manifest, unzip
from ._report import Report, Table

TEST_LEVELS = ("NoTestRun", "RunSpecifiedTests", "RunLocalTests", "RunAllTestsInOrg")
_MAX_ZIP_BYTES = 39_000_000
_ABSENT = re.compile(r"Entity of type '(\w+)' named '(.+)' cannot be found")
# The Metadata API deletes a flow only version by version once it is inactive, and a record type not at all.
UNDELETABLE = ("Flow", "FlowDefinition", "RecordType")


@dataclass(frozen=True)
class Snapshot:
    """What the org has now, of the components that a package names."""

    present: Package
    absent: tuple[Component, ...]
    # The org's reasons for what it has, and did not send.
    problems: tuple[str, ...]

    def undoing(self, deployed: Package) -> Package:
        """The package that brings this state back after `deployed`."""
        new = [part for part in self.absent if part in deployed.components and part.type not in UNDELETABLE]
        # An object takes its fields, rules and layouts with it, and the org refuses to delete those twice.
        inside = tuple(part.name + mark for part in new if part.type == "CustomObject" for mark in ".-")
        deletions = tuple(part for part in new if not part.name.startswith(inside))
        return Package(self.present.files, self.present.components, deployed.version, deletions)


def snapshot(cli: Cli, package: Package) -> Snapshot:
    wanted = (*package.components, *package.deletions)
    with scratch() as folder:
        (folder / "wanted.xml").write_bytes(manifest(wanted, package.version))
        flags = (f"--manifest={folder / 'wanted.xml'}", f"--target-metadata-dir={folder}", "--single-package")
        result = cli.run("project retrieve start", *flags, seconds=2400, note="Reading the org's version")
        if result.get("status") != "Succeeded":
            raise OrgError(f"The org's version could not be read: {result.get('errorMessage') or result.get('status')}")
        files = Package.of(unzip((folder / result["zipFilePath"]).read_bytes())).files
    messages = [message["problem"] for message in as_list(result.get("messages"))]
    absent = {(found[1], found[2].lower()) for message in messages if (found := _ABSENT.match(message))}
    problems = tuple(message for message in messages if not _ABSENT.match(message))
    sent = {(item["type"], item["fullName"].lower()) for item in as_list(result.get("fileProperties"))}

    def is_present(part: Component) -> bool:
        # Fields and the like arrive inside their parent's file, and are not listed by themselves.
        key = (part.type, part.name.lower())
        return key in sent or not (key in absent or any(part.name in problem for problem in problems))

    present = Package(files, tuple(filter(is_present, wanted)), package.version)
    return Snapshot(present, tuple(part for part in wanted if (part.type, part.name.lower()) in absent), problems)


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

    return _report(wait(cli, "Deploy", job_id, look))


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
