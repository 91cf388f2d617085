"""Tool calls one decision at a time: which tool, then its arguments, then any code in a fence."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ...errors import MalformedReplyError
from ...messages import AssistantMessage, Message, Reply, Request, ToolCall, ToolResults, ToolSpec, UserMessage
from .. import text_calls
from ..calling import Calling
from ..context.outline import is_source
from ..prompts import prompt
from ..replies import UnusableReplyError
from ..run import Run
from .ask import decide, write_code

_ANSWER = "answer"
_ANSWER_TOKENS = 1000
# A JSON string would flatten the code in these arguments.
_CODE_ARGUMENTS = {
    "file_edit": ("search", "replace"),
    "file_write": ("content",),
    "notebook_edit": ("source",),
    "org_apex": ("code",),
    "python": ("code",),
}
_NEED_EXISTING_FILE = ("file_read", "file_edit")
# A small model only loses its way among these.
_LEFT_OUT = ("todo",)


class WantsToEditCodeError(Exception):
    """The model has chosen to edit source code, which it does far better a function at a time than by search text."""


class GuidedCalls(Calling):
    """`background` goes before the task, and `paths` are the files that may be read or edited."""

    rules = "calling_text"
    bounce = "bounce_text_protocol"

    def __init__(self, run: Run, background: str, paths: Sequence[str]) -> None:
        super().__init__(run)
        self._background = background
        self._paths = list(paths)
        self._tools: dict[str, ToolSpec] = {}

    def request(self, system: str, messages: Sequence[Message], tools: tuple[ToolSpec, ...]) -> Request:
        self._tools = {tool.name: tool for tool in tools if tool.name not in _LEFT_OUT}
        menu = "\n".join(f"- {name}: {tool.description.partition('. ')[0]}" for name, tool in self._tools.items())
        return Request(f"{system}\n\n{prompt('guided_menu', tools=menu)}", tuple(map(self._as_text, messages)))

    def _as_text(self, message: Message) -> Message:
        if message == self.run.task and self._background:
            return replace(self.run.task, text=f"{self._background}\n\nThe task: {self.run.task.text}")
        if isinstance(message, AssistantMessage) and not message.calls:
            return message
        return text_calls.as_text(message)

    def ask(self, request: Request) -> Reply:
        schema = text_calls.object_schema(tool={"type": "string", "enum": [*self._tools, _ANSWER]})
        messages = [*request.messages, UserMessage(prompt("guided_next"))]
        try:
            name = decide(self.run, request.system, messages, schema)["tool"]
            if name == _ANSWER:
                return self._answer(request)
            messages.append(AssistantMessage(json.dumps({"tool": name})))
            arguments = self._arguments(self._tools[name], request.system, messages)
        except UnusableReplyError as error:
            raise MalformedReplyError(str(error)) from None
        return Reply(AssistantMessage("", (ToolCall.of(name, **arguments),)))

    def _answer(self, request: Request) -> Reply:
        request = replace(request, messages=(*request.messages, UserMessage(prompt("guided_answer"))), temperature=0)
        if self.run.capabilities.small:
            request = replace(request, max_output_tokens=_ANSWER_TOKENS)
        return self.run.ask_model(request)

    def _arguments(self, tool: ToolSpec, system: str, messages: list[Message]) -> dict[str, Any]:
        arguments: dict[str, Any] = {}
        plain = _without_code(tool)
        if plain.parameters["properties"]:
            signature = text_calls.signature(plain)
            messages.append(UserMessage(prompt("guided_arguments", signature=signature)))
            arguments = decide(self.run, system, messages, self._schema(plain))
            messages.append(AssistantMessage(json.dumps(arguments, ensure_ascii=False)))
        if tool.name == "file_edit" and is_source(str(arguments["path"])) and "file_write" in self._tools:
            raise WantsToEditCodeError
        if arguments.get("action") == "delete":
            return arguments
        for name in _CODE_ARGUMENTS.get(tool.name, ()):
            messages.append(UserMessage(prompt("guided_code", name=name, tool=tool.name)))
            arguments[name] = write_code(self.run, system, messages, str)
            messages.append(AssistantMessage(f"```\n{arguments[name]}```"))
        return arguments

    def _schema(self, tool: ToolSpec) -> dict[str, Any]:
        schema: dict[str, Any] = tool.parameters | {"additionalProperties": False}
        paths = self._existing_paths()
        if tool.name in _NEED_EXISTING_FILE and paths:
            schema["properties"] = schema["properties"] | {"path": {"type": "string", "enum": paths}}
        return schema

    def _existing_paths(self) -> list[str]:
        """Those on the map, and any that the task or the latest results name."""
        texts = [self.run.task.text]
        for message in self.run.conversation.messages[-6:]:
            if isinstance(message, ToolResults):
                texts += [result.content for result in message.results]
        names = dict.fromkeys(re.findall(r"[\w./-]{1,200}\.\w{1,12}", "\n".join(texts)))
        root = self.run.context.workspace.root
        named = [name for name in list(names)[:100] if not name.startswith(("/", "..")) and (root / name).is_file()]
        return list(dict.fromkeys([*named, *self._paths]))


def _without_code(tool: ToolSpec) -> ToolSpec:
    code = _CODE_ARGUMENTS.get(tool.name, ())
    properties = {name: schema for name, schema in tool.parameters.get("properties", {}).items() if name not in code}
    required = [name for name in tool.parameters.get("required", ()) if name not in code]
    return replace(tool, parameters=tool.parameters | {"properties": properties, "required": required})
