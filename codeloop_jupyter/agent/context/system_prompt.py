"""The system prompt. It changes only when a group of tools is loaded, so that a server need read it only once."""

from ...messages import ToolSpec
from ...tools import ToolContext, offered, unloaded_line
from ..prompts import has_prompt, prompt


class SystemPrompt:
    """A run's system prompt and its tools. `rules` names the prompt that says how to call tools and how to end."""

    def __init__(self, context: ToolContext, instructions: str, rules: str) -> None:
        self._context = context
        self._instructions = instructions
        self._rules = rules
        # By the numbers of groups and of tools that are loaded.
        self._built: dict[tuple[int, int], tuple[str, tuple[ToolSpec, ...]]] = {}

    def with_tools(self) -> tuple[str, tuple[ToolSpec, ...]]:
        loaded = (len(self._context.groups), len(self._context.loaded))
        if loaded not in self._built:
            self._built[loaded] = (self._text(), offered(self._context))
        return self._built[loaded]

    def _text(self) -> str:
        context = self._context
        parts = [prompt("system", folder=self._folder()), prompt(self._rules)]
        if context.settings.mode == "ask":
            parts.append(prompt("ask_mode"))
        parts += [prompt(f"group_{name}") for name in context.groups if has_prompt(f"group_{name}")]
        parts += [unloaded_line(context), self._instructions]
        return "\n".join(part for part in parts if part)

    def _folder(self) -> str:
        if self._context.folder.parts:
            return f"the folder {self._context.folder}/"
        return "the root"
