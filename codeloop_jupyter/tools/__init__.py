"""The tools that a model may call. Adding one is a new file and a line here."""

import difflib

from ..errors import UsageError
from ..messages import ToolSpec
from ..settings import Settings
from .base import Tool, ToolContext
from .bash import Bash
from .file_edit import FileEdit
from .file_read import FileRead
from .file_write import FileWriteTool
from .grep import Grep
from .listing import Glob, ListDir

__all__ = ["ALL", "Tool", "ToolContext", "offered", "select"]

ALL: dict[str, type[Tool]] = {
    tool.name: tool for tool in (FileRead, ListDir, Grep, Glob, FileEdit, FileWriteTool, Bash)
}


def select(settings: Settings) -> dict[str, str]:
    """Each tool's name, with why it is off under these settings, or an empty string."""
    known = {*ALL, *(tool.group for tool in ALL.values())}
    for name in settings.tools or ():
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else "`codeloop tools` lists them."
            raise UsageError(f"There is no tool or tool group named {name!r}. {hint}")

    def why_off(tool: type[Tool]) -> str:
        if settings.mode == "ask" and tool.risk != "read":
            return "ask mode offers read tools only"
        if settings.tools is not None and not {tool.name, tool.group} & set(settings.tools):
            return "the `tools` setting leaves it out"
        return tool.why_unavailable(settings)

    return {name: why_off(tool) for name, tool in ALL.items()}


def offered(context: ToolContext) -> tuple[ToolSpec, ...]:
    return tuple(ALL[name].spec() for name, off in select(context.settings).items() if not off)
