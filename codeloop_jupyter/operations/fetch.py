"""Reads from an org that end as journalled files: retrieved source, exports and logs."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import RefusedError, UsageError
from ..events import FileDiff, Listing, Notice
from ..safety.actions import FileWrite
from ..safety.files import MAX_JOURNALLED_BYTES, FileState, read_state
from ..safety.gate import Gate, SessionGrants
from ..safety.workspace import Workspace
from ..salesforce import projects, reads
from ..salesforce.cli import Cli, scratch
from ..salesforce.report import Report, Table
from ..text import byte_size, plural
from .deploy import comparable
from .writer import OrgOutcome, connect, outcome_of, working_folder

_MAX_SHOWN_DIFFS = 50
Names = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _each(given: Names) -> list[str]:
    try:
        return [os.fspath(name) for name in ([given] if isinstance(given, str | os.PathLike) else given)]
    except TypeError:
        raise UsageError("That should be a path, or a list of paths.") from None


def user_paths(given: Names) -> list[Path]:
    names = _each(given)
    if any("\0" in name or not name for name in names):
        raise UsageError("A path is empty, or holds a NUL character.")
    return [Path(os.path.realpath(os.path.expanduser(name))) for name in names]  # noqa: PTH111 - never raises


def _gate_for(gate: Gate, folder: Path) -> Gate:
    """A user's own path may lie outside the workspace. It is then journalled under its own folder."""
    if folder.is_relative_to(gate.workspace.root):
        return gate
    root = next(place for place in (folder, *folder.parents) if place.is_dir())
    gate.front_end.show(Notice(f"This is outside the workspace. To undo it: `codeloop revert --workspace {root}`"))
    return Gate(gate.journal.store, Workspace(root), gate.settings, gate.front_end, SessionGrants(), "org", gate.host)


def _write(gate: Gate, tool: str, location: Path, data: bytes, description: str = "") -> FileWrite:
    name = gate.workspace.relative(location)
    real = gate.workspace.resolve(name)
    before = read_state(real, MAX_JOURNALLED_BYTES)
    after = FileState(data, before.mode if before else None)
    return FileWrite(gate.workspace.relative(real), before, after, tool, (name,), description=description)


def _apply(gate: Gate, writes: Sequence[FileWrite], report: Report, ordered: bool) -> OrgOutcome:
    outcomes = gate.write(writes, ordered=ordered) if writes else {}
    rows = [(path, "written" if outcome.status == "ok" else outcome.summary) for path, outcome in outcomes.items()]
    written = [path for path, outcome in outcomes.items() if outcome.status == "ok"]
    diffs: tuple[FileDiff, ...] = tuple(diff for outcome in outcomes.values() for diff in outcome.diffs if diff.hunks)
    summary = f"{report.summary}. Wrote {written[0] if len(written) == 1 else plural(len(written), 'file')}"
    tables = report.tables | {"files": Table(("path", "result"), rows)}
    report = replace(report, summary=summary, ok=report.ok and len(written) == len(writes), tables=tables)
    return replace(outcome_of(report), diffs=diffs)


def retrieve(
    gate: Gate, components: Sequence[str], paths: Sequence[Path], target: str | None, *, ordered: bool
) -> OrgOutcome:
    project = projects.project_of(paths[0] if paths else working_folder(gate))
    if not ordered and not project.is_relative_to(gate.workspace.root):
        raise RefusedError("the Salesforce project's root is outside the workspace")
    files, problems = projects.fetch(connect(gate, target, project), project, components, paths)
    gate = _gate_for(gate, project)
    writes = [_write(gate, "org_retrieve", location, data) for location, data in sorted(files.items())]
    changed = [w for w in writes if not w.before or comparable(w.before.data) != comparable(w.after.data)]
    summary = f"Retrieved {plural(len(writes), 'file')}, {len(writes) - len(changed):,} unchanged"
    report = Report(summary, not problems, tables={"problems": Table(("problem",), [(text,) for text in problems])})
    return _apply(gate, changed, report, ordered)


def retrieve_named(gate: Gate, what: Names) -> Report:
    """For the user, who may name paths or components in the same place."""
    names = _each(what)
    components = [name for name in names if re.fullmatch(r"\w\w+(:.+)?", name) and not os.path.lexists(name)]
    paths = user_paths([name for name in names if name not in components])
    outcome = retrieve(gate, components, paths, None, ordered=True)
    if outcome.diffs:
        gate.front_end.show(Listing(diffs=outcome.diffs[:_MAX_SHOWN_DIFFS]))
    return outcome.report


def check_destination(location: Path) -> Path:
    if location.is_dir():
        raise UsageError(f"{location} is a folder. Name a file.")
    return location


def save(gate: Gate, tool: str, files: dict[Path, bytes], summary: str, *, ordered: bool) -> OrgOutcome:
    """The files share a folder. They hold data, so they get a size where source gets a diff."""
    gate = _gate_for(gate, next(iter(files)).parent)
    writes = [_write(gate, tool, path, data, f"{summary}, {byte_size(len(data))}") for path, data in files.items()]
    return _apply(gate, writes, Report(summary), ordered)


def export(gate: Gate, cli: Cli, soql: str, location: Path, *, ordered: bool) -> OrgOutcome:
    check_destination(location)
    with scratch() as folder:
        count = reads.export(cli, soql, file := folder / "export.csv")
        if (size := file.stat().st_size) > MAX_JOURNALLED_BYTES:
            limit = byte_size(MAX_JOURNALLED_BYTES)
            raise UsageError(f"The export takes {byte_size(size)}, and the journal {limit}. Split it with WHERE.")
        data = file.read_bytes()
    return save(gate, "org_export", {location: data}, f"Exported {plural(count, 'row')}", ordered=ordered)


def save_log(gate: Gate, cli: Cli, log_id: str, location: Path, *, ordered: bool) -> OrgOutcome:
    files = {check_destination(location): reads.log_report(cli, log_id).text.encode(errors="replace")}
    return save(gate, "org_logs", files, "Fetched the debug log", ordered=ordered)
