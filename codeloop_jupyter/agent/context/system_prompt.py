"""The system prompt. It changes only when a group of tools is loaded, so that providers can cache it."""

from ...tools import ToolContext, unloaded_line
from ..prompts import has_prompt, prompt


def system_prompt(context: ToolContext, instructions: str = "", rules: str = "calling_native") -> str:
    """`rules` names the prompt that says how to call tools and how to end."""
    workspace, folder = context.workspace, context.host.folder().resolve()
    inside = folder != workspace.root and folder.is_relative_to(workspace.root)
    system = prompt("system", folder=f"the folder {workspace.relative(folder)}/" if inside else "the root")
    guidance = [prompt(f"group_{name}") for name in context.groups if has_prompt(f"group_{name}")]
    ask_mode = prompt("ask_mode") if context.settings.mode == "ask" else ""
    return "\n".join(filter(None, (system, prompt(rules), ask_mode, *guidance, unloaded_line(context), instructions)))
