"""Writes a step's files through the gate, so that they are journalled."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import RefusedError, UsageError
from ..events import Notice
from ..migration.outputs import Output
from ..safety import policy
from ..safety.actions import FileWrite
from ..safety.files import MAX_JOURNALLED_BYTES, FileState, read_state
from ..safety.gate import Gate, SessionGrants
from ..safety.workspace import Workspace


class DeniedError(RefusedError):
    """The user said no."""


def user_path(given: "str | os.PathLike[str]") -> Path:
    if not isinstance(given, str | os.PathLike) or "\0" in os.fspath(given):
        raise UsageError(f"{given!r:.80} is not a path.")
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - never raises


class Folder:
    """Where one step's files go. Those that the user `ordered` by name need no card."""

    def __init__(self, gate: Gate, tool: str, path: Path, *, ordered: bool) -> None:
        self.path, self._tool, self._ordered, self._gate = path, tool, ordered, gate
        # Files that the step reads, and must not replace.
        self.inputs: list[Path | None] = []
        nearest = next(place for place in (path, *path.parents) if place.exists())
        if not nearest.is_dir():
            raise UsageError(f"{nearest.name} is a file, and not a folder.")
        if not path.is_relative_to(gate.workspace.root):
            self._gate = Gate(
                gate.journal.store, Workspace(nearest), gate.settings, gate.front_end, SessionGrants(), tool, gate.host
            )

    def _write(self, output: Output) -> FileWrite:
        workspace = self._gate.workspace
        name = workspace.relative(self.path / output.name)
        if (real := workspace.resolve(name)) in self.inputs or real.is_dir():
            raise UsageError(f"{name} is a folder, or an input of this step. Choose another place, with out (--out).")
        before = read_state(real, MAX_JOURNALLED_BYTES)
        after = FileState(output.data, before.mode if before else None)
        return FileWrite(workspace.relative(real), before, after, self._tool, (name,), description=output.description)

    def _apply(self, writes: Sequence[FileWrite], ordered: bool) -> None:
        changes = [write for write in writes if not write.after.matches(write.before)]
        for outcome in (self._gate.write(changes, ordered=ordered) if changes else {}).values():
            if outcome.status != "ok":
                raise (DeniedError if outcome.status == "denied" else RefusedError)(outcome.summary)

    def _with_leftovers(self, outputs: Iterable[Output], parts: str) -> Iterator[Output]:
        """An earlier, longer run's last parts are emptied, or somebody would load them."""
        names = set()
        for output in outputs:
            names.add(output.name)
            yield output
        for path in sorted(self.path.iterdir()) if parts and self.path.is_dir() else ():
            if re.fullmatch(parts, path.name) and path.name not in names and path not in self.inputs:
                with path.open("rb") as file:
                    yield Output(path.name, file.readline(), "emptied: it is from an earlier run")

    def save(self, outputs: Iterable[Output], parts: str = "", *, approved: bool = False) -> list[Path]:
        """`parts` matches the names of all the files that such a step can make."""
        paths, waiting = [], []
        for output in self._with_leftovers(outputs, parts):
            paths += [self.path / output.name] * (not output.description.startswith("emptied"))
            if self._ordered or approved:  # One at a time, as each may have 100 MB.
                self._apply([self._write(output)], ordered=True)
            else:
                waiting.append(self._write(output))
        self._apply(waiting, ordered=False)
        return paths

    def warnings(self) -> tuple[str, ...]:
        return () if self._ordered else policy.write_warnings(self._gate.workspace.relative(self.path))

    def say_how_to_undo(self, gate: Gate) -> None:
        if self._gate is not gate and self._gate.entries():
            undo = f"`codeloop revert --workspace {self._gate.workspace.root}`"
            gate.front_end.show(Notice(f"That is outside the workspace. {undo} undoes it."))
