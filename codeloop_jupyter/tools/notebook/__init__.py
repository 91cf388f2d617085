"""Tools that see the live session and change notebooks."""

from ..base import Tool, ToolContext, ToolGroup
from .cells import NotebookEdit, NotebookRead
from .kernel import LastError, Python, Variables


def _has_kernel(context: ToolContext) -> bool:
    return context.host.namespace() is not None


def _tools(context: ToolContext) -> tuple[type[Tool], ...]:
    if _has_kernel(context):
        return NotebookRead, NotebookEdit, Variables, LastError, Python
    return NotebookRead, NotebookEdit


GROUP = ToolGroup("notebook", "read and change cells", _tools, _has_kernel)
