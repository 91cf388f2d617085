"""Which tools there are, and which of them a run is offered."""

import difflib
from collections.abc import Iterator
from typing import ClassVar

from ..errors import RefusedError, UsageError
from ..messages import ToolSpec
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..settings import Settings
from . import analysis, custom, mcp, migration, notebook, salesforce
from .base import Tool, ToolContext, ToolGroup
from .bash import Bash
from .file_edit import FileEdit
from .file_read import FileRead
from .file_write import FileWriteTool
from .grep import Grep
from .listing import Glob, ListDir

WORKSPACE_TOOLS: tuple[type[Tool], ...] = (FileRead, ListDir, Grep, Glob, FileEdit, FileWriteTool, Bash)

GROUPS = {
    group.name: group
    for group in (
        ToolGroup("workspace", "files and the shell", lambda context: WORKSPACE_TOOLS, lambda context: True),
        notebook.GROUP,
        analysis.GROUP,
        salesforce.GROUP,
        migration.GROUP,
        custom.GROUP,
        mcp.GROUP,  # Last, since listing its tools starts servers.
    )
}


class LoadTools(Tool):
    """Load another group of tools."""

    name: ClassVar[str] = "load_tools"
    risk: ClassVar[Risk] = "read"

    group: str

    def prepare(self, context: ToolContext) -> Action:
        if self.group not in (*context.groups, *_loadable(context)):
            raise RefusedError(f"cannot load {self.group!r}. {unloaded_line(context)}")

        def run() -> Outcome:
            names = [tool.name for tool in _load(self.group, context) if not why_off(tool, context.settings)]
            return Outcome(f"{self.group} → {', '.join(names) or 'no tools'}")

        return Action("read", f"Load the {self.group} tools", run)


def _single_tools(settings: Settings) -> set[str]:
    """Where the `tools` setting names any tool by itself, it is the whole list. Else it adds groups."""
    return set(settings.tools or ()) - GROUPS.keys()


def _load(group: str, context: ToolContext) -> list[type[Tool]]:
    tools = list(GROUPS[group].tools(context))
    context.loaded |= {tool.name: tool for tool in tools if tool.name not in context.loaded}
    context.groups += [group] * (group not in context.groups)
    return tools


def _loadable(context: ToolContext) -> list[str]:
    if _single_tools(context.settings):
        return []
    return [name for name, group in GROUPS.items() if name not in context.groups and group.available(context)]


def _lookup(name: str, context: ToolContext) -> tuple[str, type[Tool]] | None:
    return next((found for found in catalogue(context) if found[1].name.lower() == name.lower()), None)


def load_first(context: ToolContext, used_before: frozenset[str] = frozenset()) -> None:
    """Load what a run starts with. Groups that the conversation has used stay, for the sake of the prompt cache."""
    named, single = context.settings.tools, _single_tools(context.settings)
    for name, group in GROUPS.items():
        chosen = group.fits(context) if named is None else name in named or (name == "workspace" and not single)
        if (chosen or (name in used_before and not single)) and group.available(context):
            _load(name, context)
    for name in sorted(single):
        if not (found := _lookup(name, context)):
            close = difflib.get_close_matches(name, [*GROUPS, *(tool.name for _, tool in catalogue(context))], 1)
            hint = f"Did you mean {close[0]}?" if close else "`codeloop tools` lists them."
            raise UsageError(f"There is no tool or tool group named {name!r}. {hint}")
        context.loaded[found[1].name] = found[1]


def catalogue(context: ToolContext) -> Iterator[tuple[str, type[Tool]]]:
    """Every tool that could be loaded here, with its group. Lazy, so that a look-up starts no server past its find."""
    return ((g.name, tool) for g in GROUPS.values() if g.available(context) for tool in g.tools(context))


def find(name: str, context: ToolContext) -> type[Tool] | None:
    """A loaded tool, or one whose group this call loads."""
    if name == LoadTools.name:
        return LoadTools
    if name not in context.loaded and not _single_tools(context.settings) and (found := _lookup(name, context)):
        _load(found[0], context)
    return context.loaded.get(name)


def why_off(tool: type[Tool], settings: Settings) -> str:
    if settings.mode == "ask" and tool.risk != "read":
        return "ask mode offers read tools only"
    return tool.why_unavailable(settings)


def offered(context: ToolContext) -> tuple[ToolSpec, ...]:
    tools = [tool for tool in context.loaded.values() if not why_off(tool, context.settings)]
    if _loadable(context):
        tools.append(LoadTools)
    return tuple(tool.spec() for tool in tools)


def unloaded_line(context: ToolContext) -> str:
    """Names the groups that the model may still load. Empty where there are none."""
    groups = "; ".join(f"{name} ({GROUPS[name].summary})" for name in _loadable(context))
    return f"load_tools adds a group: {groups}." if groups else ""
