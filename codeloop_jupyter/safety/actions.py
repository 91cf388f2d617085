"""What a tool prepares: something that can be shown, and that only the gate carries out."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from ..events import CallStatus, FileDiff
from ..messages import Image
from .files import FileState
from .policy import Risk


@dataclass(frozen=True)
class Outcome:
    # One line, for the trace.
    summary: str
    # The rest of what the model is told.
    content: str = ""
    status: CallStatus = "ok"
    diffs: tuple[FileDiff, ...] = ()
    images: tuple[Image, ...] = ()
    # False where the content was cut to fit.
    complete: bool = True


@dataclass(frozen=True)
class RedGate:
    """Calls for the second confirmation, in which the org's name is typed."""

    org: str
    # Such as "acme is a production org."
    why: str


@dataclass(frozen=True)
class Action:
    """Anything but a file write."""

    risk: Risk
    title: str
    run: Callable[[], Outcome]
    # The command or code, shown whole on the card and kept in the audit log.
    literal: str = ""
    explanation: str = ""
    # With any warning, the gate asks in every mode.
    warnings: tuple[str, ...] = ()
    # Whether to look afterwards for files that it changed.
    changes_files: bool = False
    # Whether it runs the user's code, which belongs on the thread that runs their cells.
    in_kernel: bool = False
    diffs: tuple[FileDiff, ...] = ()
    red_gate: RedGate | None = None


@dataclass(frozen=True)
class FileWrite:
    # Relative to the workspace, with links resolved.
    path: str
    before: FileState | None
    after: FileState
    tool: str
    # The path or paths as the model gave them, which must still lead to the same file when it is written.
    asked_as: tuple[str, ...]
    # A syntax error that this write would introduce.
    problem: str = ""
    # For a generated data file: what it holds, shown in place of its diff.
    description: str = ""
    # Turns the user's own text into the file's new state and its syntax error. None where that is not offered.
    revise: Callable[[str], tuple[FileState, str]] | None = None
    # Whether `before` is the editor's unsaved text, and so not yet on disk.
    over_unsaved_edits: bool = False

    @property
    def key(self) -> str:
        return self.path

    def then(self, later: "FileWrite") -> "FileWrite":
        """This write and a later one to the same file, as one."""
        return replace(later, before=self.before, tool=self.tool, asked_as=(*self.asked_as, *later.asked_as))
