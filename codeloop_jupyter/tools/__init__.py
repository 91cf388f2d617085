"""The tools that a model may call. Adding one is a new file and a line in its group."""

from .base import Tool, ToolContext, ToolGroup
from .registry import WORKSPACE_TOOLS, catalogue, find, load_first, offered, unloaded_line, why_off

__all__ = [
    "WORKSPACE_TOOLS",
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
