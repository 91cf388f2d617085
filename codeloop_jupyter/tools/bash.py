import os
import sys
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..events import Display
from ..process import Child
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..settings import Settings
from ..text import byte_size, without_colours, without_first_word, without_last_word
from .base import Tool, ToolContext
from .org_guard import red_gate_for_shell

DEFAULT_TIMEOUT = 30
MAX_TIMEOUT = 120
_MAX_COMMAND_LENGTH = 100_000
_KEPT_BYTES_AT_EACH_END = 12_000
# ipykernel turns colour on for its children, and a pager would wait for keys.
_PLAIN_OUTPUT = {
    "FORCE_COLOR": "0",
    "CLICOLOR_FORCE": "0",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
}


class Bash(Tool):
    """Run a shell command in the workspace, with no input. The user must approve each one."""

    name: ClassVar[str] = "bash"
    risk: ClassVar[Risk] = "shell"

    command: str = Field(min_length=1, max_length=_MAX_COMMAND_LENGTH)
    timeout: float = Field(DEFAULT_TIMEOUT, gt=0, description=f"Seconds, {MAX_TIMEOUT} at most")

    @classmethod
    def why_unavailable(cls, settings: Settings) -> str:
        if os.name == "nt":
            return "Windows has no /bin/sh, and no process groups to stop a command with"
        return "" if settings.bash else "the `bash` setting is false"

    def prepare(self, context: ToolContext) -> Action:
        if "\0" in self.command:
            raise RefusedError("a command cannot hold a NUL character")
        context.refuse_redacted(self.command)
        seconds = min(self.timeout, MAX_TIMEOUT)
        return Action(
            "shell",
            "Run a shell command",
            lambda: self._run(context, seconds),
            literal=self.command,
            explanation=f"Runs in {context.workspace.root} for up to {seconds:g} s.",
            changes_files=True,
            red_gate=red_gate_for_shell(self.command, context),
        )

    def _run(self, context: ToolContext, seconds: float) -> Outcome:
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        head, tail, total = b"", b"", 0
        argv = ["/bin/sh", "-c", "--", self.command]
        with Child(argv, context.workspace.root, environment={**_PLAIN_OUTPUT, "PATH": path}) as shell:
            for chunk in shell.output(seconds, context.check_stop):
                room = _KEPT_BYTES_AT_EACH_END - len(head)
                head, tail = head + chunk[:room], (tail + chunk[room:])[-_KEPT_BYTES_AT_EACH_END:]
                total += len(chunk)
        if total > len(head) + len(tail):
            start, end = (
                without_last_word(head.decode(errors="replace")),
                without_first_word(tail.decode(errors="replace")),
            )
            output = f"{start}\n[{byte_size(total - len(head) - len(tail))} of output left out]\n{end}"
        else:
            output = (head + tail).decode(errors="replace")
        output = without_colours(output).rstrip()
        if output and not context.shares_data:  # Any command can print data.
            context.gate.front_end.show(Display(output))
            output = f"[{byte_size(total)} of output: the user sees it, and share_data=false withholds it from you.]"
        if shell.timed_out:
            return Outcome(f"killed after {seconds:g} s", output, "error")
        return Outcome(f"exit {shell.exit_status}", output, "error" if shell.exit_status else "ok")
