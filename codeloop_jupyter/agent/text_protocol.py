"""Tool calls for a model that has none of its own: each reply is one JSON object."""

import json
import re
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pydantic_core import from_json

from ..errors import MalformedReplyError
from ..messages import (
    AssistantMessage,
    Message,
    PerMessage,
    Reply,
    Request,
    ToolCall,
    ToolResults,
    ToolSpec,
    UserMessage,
)
from .loop import ending_of
from .prompts import prompt
from .run import Ending, Run

# A small model can run on for ever.
_WEAK_REPLY_TOKENS = 2048
_NAME_KEYS, _ARGUMENT_KEYS = ("tool", "name"), ("arguments", "args", "parameters", "input")
_TAG = r"<tool_call>|<\|python_tag\|>|\[TOOL_CALLS]"
_OPENING = rf"(?:{_TAG}|```(?i:json|tool\w*)?)?\s{{0,20}}(?:\[\s*)?"
# It opens a line or follows a tag. In the midst of a line, only the protocol's own form counts.
_OBJECT = re.compile(
    rf'(?:^[ \t]*|(?={_TAG})){_OPENING}(?=\{{\s*"(?:tool|name|arguments|answer|thought|reasoning)"\s*:)'
    r'|`?(?=\{\s*"tool"\s*:)',
    re.MULTILINE,
)
_MIGHT_OPEN_ONE = re.compile(r"^[ \t]*[`\[]|`?[{<]", re.MULTILINE)
_ANSWER = re.compile(r'\s*\{\s*"answer"')
# Models put raw line breaks into strings.
_LENIENT = json.JSONDecoder(strict=False)


class TextCalls:
    """The conversation is stored with ordinary calls and results, so that any model can go on with it."""

    bounce = "bounce_text_protocol"
    rules = "calling_text"

    def __init__(self, run: Run) -> None:
        self._run, self._as_text = run, PerMessage[Message]()

    def request(self, system: str, messages: Sequence[Message], tools: tuple[ToolSpec, ...]) -> Request:
        return Request(
            f"{system}\n\n{prompt('text_protocol', tools=chr(10).join(map(_signature, tools)))}",
            tuple(self._as_text.map(_as_text, tuple(messages))),
            max_output_tokens=_WEAK_REPLY_TOKENS if self._run.capabilities.weak else None,
            json_schema=_schema(tools) if self._run.provider.has_grammars else None,
        )

    def ask(self, request: Request) -> Reply:
        reply = self._run.ask_model(request, view=_for_the_user)
        if (message := _read(reply.message.text)) is None:
            raise MalformedReplyError("The reply holds a broken JSON object.")
        return replace(reply, message=message)

    def ending(self, reply: Reply, has_worked: bool) -> Ending:
        ending = ending_of(self._run, reply)
        return replace(ending, status="done") if has_worked else ending


def _read(text: str) -> AssistantMessage | None:
    """Only the first call counts: after it, a model makes up the result."""
    found = _OBJECT.search(text)
    if not found or "FINAL:" in text[: found.start()]:
        return AssistantMessage(text)
    try:
        fields, _ = _LENIENT.raw_decode(text, found.end())
    except (ValueError, RecursionError):
        return None
    before = text[: found.start()].strip()
    if "answer" in fields and not fields.get("tool"):
        answer = fields["answer"]
        return AssistantMessage(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))
    name = next((fields[key] for key in _NAME_KEYS if key in fields), None)
    arguments = next((fields[key] for key in _ARGUMENT_KEYS if key in fields), None)
    if "tool" not in fields and (name is None or arguments is None):
        return AssistantMessage(text)  # Data with a name, such as a package.json.
    if arguments is None:
        arguments = {key: value for key, value in fields.items() if key not in ("tool", "thought", "reasoning")}
    written = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return AssistantMessage(before, (ToolCall(secrets.token_hex(5)[:9], str(name), written),))


def _for_the_user(text: str, is_whole: bool) -> str:
    """What to show of a reply so far: its prose or its answer, and none of a call."""
    if is_whole:
        message = _read(text)
        return message.text.strip() if message else ""
    if _ANSWER.match(text):
        try:
            return str(from_json(text, allow_partial="trailing-strings").get("answer", "")).strip()
        except ValueError:
            return ""
    held = _MIGHT_OPEN_ONE.search(text)
    return (text[: held.start()] if held else text).strip()


def _as_text(message: Message) -> Message:
    if isinstance(message, ToolResults):
        text = "\n\n".join(prompt("text_result", name=r.name, content=r.content) for r in message.results)
        return UserMessage(text, tuple(image for result in message.results for image in result.images))
    if isinstance(message, UserMessage) or not (message.calls or message.text.strip()):
        return message
    calls = (f'{{"tool": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in message.calls)
    return AssistantMessage("\n".join(calls) or json.dumps({"answer": message.text}, ensure_ascii=False))


def _signature(tool: ToolSpec) -> str:
    def arguments() -> Iterator[str]:
        for name, schema in tool.parameters.get("properties", {}).items():
            kind = schema.get("type") if isinstance(schema, dict) else "any"
            shape = (
                kind
                if kind in ("string", "integer", "number", "boolean", "any") and "enum" not in str(schema)
                else None
            )
            optional = "" if name in tool.parameters.get("required", ()) else "?"
            about = (
                f" ({schema['description']})" if shape and isinstance(schema, dict) and "description" in schema else ""
            )
            yield f"{name}{optional}: {shape or json.dumps(schema)}{about}"

    definitions = f" $defs: {json.dumps(tool.parameters['$defs'])}" if "$defs" in tool.parameters else ""
    return f"- {tool.name}({', '.join(arguments())}): {tool.description}{definitions}"


def _schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    def closed(**properties: Any) -> dict[str, Any]:
        return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}

    choices, definitions = [], dict[str, Any]()
    for tool in tools:
        # References start from the root, so each tool's definitions move there, under its name.
        parameters = json.loads(json.dumps(tool.parameters).replace('"#/$defs/', f'"#/$defs/{tool.name}-'))
        definitions |= {f"{tool.name}-{name}": schema for name, schema in parameters.pop("$defs", {}).items()}
        choices.append(closed(tool={"enum": [tool.name]}, arguments=parameters))
    return {"anyOf": [*choices, closed(answer={"type": "string"})]} | ({"$defs": definitions} if definitions else {})
