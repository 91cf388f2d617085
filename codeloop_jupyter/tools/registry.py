"""Which tools there are, and which of them a run is offered."""

import difflib
from collections.abc import Iterator
from typing import ClassVar

from ..errors import RefusedError, UsageError
from ..messages import ToolSpec
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..settings import Settings
from . import (
    analysis,
    bash,
    custom,
    file_edit,
    file_read,
    file_write,
    grep,
    jobs,
    listing,
    mcp,
    migration,
    notebook,
    relocation,
    salesforce,
    todo,
)
from .base import Tool, ToolContext, ToolGroup

WORKSPACE_TOOLS: tuple[type[Tool], ...] = (
    file_read.FileRead,
    listing.ListDir,
    grep.Grep,
    listing.Glob,
    file_edit.FileEdit,
    file_write.FileWriteTool,
    bash.Bash,
    relocation.FileMove,
    relocation.FileDelete,
    todo.Todo,
)
# No function of the user's may take these. It may take any other workspace tool's name, and then replaces that tool.
RESERVED_NAMES = frozenset({"file_read", "list_dir", "grep", "glob", "file_edit", "file_write", "bash", "load_tools"})


def _workspace_tools(context: ToolContext) -> list[type[Tool]]:
    return [tool for tool in WORKSPACE_TOOLS if tool.name not in custom.REGISTERED]


GROUPS = {
    group.name: group
    for group in (
        ToolGroup("workspace", "files and the shell", _workspace_tools, lambda context: True),
        notebook.GROUP,
        analysis.GROUP,
        salesforce.GROUP,
        migration.GROUP,
        custom.GROUP,
        jobs.GROUP,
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
    if group not in context.groups:
        context.groups.append(group)
    return tools


def _loadable(context: ToolContext) -> list[str]:
    if _single_tools(context.settings):
        return []
    unloaded = (group for group in GROUPS.values() if group.name not in context.groups)
    return [group.name for group in unloaded if group.is_advertised and group.available(context)]


def _lookup(name: str, context: ToolContext) -> tuple[str, type[Tool]] | None:
    return next((found for found in catalogue(context) if found[1].name.lower() == name.lower()), None)


def load_first(context: ToolContext, used_before: frozenset[str] = frozenset()) -> None:
    """Load what a run starts with. Groups that the conversation has used stay, for the sake of the prompt cache."""
    named = context.settings.tools
    single = _single_tools(context.settings)
    for name, group in GROUPS.items():
        if named is None:
            is_chosen = group.fits(context) or name in used_before
        elif single:
            is_chosen = name in named
        else:
            is_chosen = name in (*named, *used_before, "workspace")
        if is_chosen and group.available(context):
            _load(name, context)
    for name in sorted(single):
        found = _lookup(name, context)
        if found is None:
            close = difflib.get_close_matches(name, [*GROUPS, *(tool.name for _, tool in catalogue(context))], 1)
            hint = "`codeloop tools` lists them."
            if close:
                hint = f"Did you mean {close[0]}?"
            raise UsageError(f"There is no tool or tool group named {name!r}. {hint}")
        _, tool = found
        context.loaded[tool.name] = tool


def catalogue(context: ToolContext) -> Iterator[tuple[str, type[Tool]]]:
    """Every tool that could be loaded here, with its group. Lazy, so that a look-up starts no server past its find."""
    return ((g.name, tool) for g in GROUPS.values() if g.available(context) for tool in g.tools(context))


def find(name: str, context: ToolContext) -> type[Tool] | None:
    """A loaded tool, or one whose group this call loads."""
    if name == LoadTools.name:
        return LoadTools
    if name not in context.loaded and not _single_tools(context.settings):
        found = _lookup(name, context)
        if found:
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
    if not groups:
        return ""
    return f"load_tools adds a group: {groups}."
