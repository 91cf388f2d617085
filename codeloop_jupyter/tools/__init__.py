"""The tools that a model may call. Adding one is a new file and a line in its group."""

from .base import NoChangeError, Tool, ToolContext, ToolGroup
from .registry import RESERVED_NAMES, WORKSPACE_TOOLS, catalogue, find, load_first, offered, unloaded_line, why_off

__all__ = [
    "RESERVED_NAMES",
    "WORKSPACE_TOOLS",
    "NoChangeError",
    "Tool",
    "ToolContext",
    "ToolGroup",
    "catalogue",
    "find",
    "load_first",
    "offered",
    "unloaded_line",
    "why_off",
]
