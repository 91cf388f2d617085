"""The system prompt. It stays the same through a conversation, so that providers can cache it."""

from ..tools import ToolContext
from .prompts import prompt


def system_prompt(context: ToolContext) -> str:
    workspace, folder = context.workspace, context.host.folder().resolve()
    inside = folder != workspace.root and folder.is_relative_to(workspace.root)
    system = prompt("system", folder=f"the folder {workspace.relative(folder)}/" if inside else "the root")
    return f"{system}\n{prompt('ask_mode')}" if context.settings.mode == "ask" else system
