"""Tool calls written as text: reading them from a reply, and writing them into a prompt."""

import json
import re
from collections.abc import Sequence
from typing import Any

from pydantic_core import from_json

from ..messages import AssistantMessage, Message, ToolCall, ToolResults, ToolSpec, UserMessage, new_call_id
from .prompts import prompt

_NAME_KEYS = ("tool", "name")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "input")
_PLAIN_TYPES = ("string", "integer", "number", "boolean")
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


def read(text: str) -> AssistantMessage | None:
    """None where the JSON is broken. Only the first call counts: after it, a model makes up the result."""
    found = _OBJECT.search(text)
    if not found or "FINAL:" in text[: found.start()]:
        return AssistantMessage(text)
    try:
        fields, _ = _LENIENT.raw_decode(text, found.end())
    except (ValueError, RecursionError):
        return None
    if "answer" in fields and not fields.get("tool"):
        return AssistantMessage(_as_string(fields["answer"]))

    name = next((fields[key] for key in _NAME_KEYS if key in fields), None)
    arguments = next((fields[key] for key in _ARGUMENT_KEYS if key in fields), None)
    if "tool" not in fields and (name is None or arguments is None):
        return AssistantMessage(text)  # Data with a name, such as a package.json.
    if arguments is None:
        arguments = {key: value for key, value in fields.items() if key not in ("tool", "thought", "reasoning")}
    call = ToolCall(new_call_id(), str(name), _as_string(arguments))
    return AssistantMessage(text[: found.start()].strip(), (call,))


def is_meant_to_run(text: str) -> bool:
    """A call in a call's tag, or at the end of the reply. One with prose after it may be only an example."""
    return bool(re.search(_TAG, text)) or text.rstrip("`] \n").endswith("}")


def _as_string(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def for_the_user(text: str, is_whole: bool) -> str:
    """What to show of a reply so far: its prose or its answer, and none of a call."""
    if is_whole:
        message = read(text)
        return message.text.strip() if message else ""
    if _ANSWER.match(text):
        try:
            return str(from_json(text, allow_partial="trailing-strings").get("answer", "")).strip()
        except ValueError:
            return ""
    held = _MIGHT_OPEN_ONE.search(text)
    if held:
        text = text[: held.start()]
    return text.strip()


def as_text(message: Message) -> Message:
    if isinstance(message, ToolResults):
        text = "\n\n".join(prompt("text_result", name=r.name, content=r.content) for r in message.results)
        return UserMessage(text, tuple(image for result in message.results for image in result.images))
    if isinstance(message, UserMessage):
        return message
    if message.calls:
        calls = (f'{{"tool": {json.dumps(call.name)}, "arguments": {call.arguments}}}' for call in message.calls)
        return AssistantMessage("\n".join(calls))
    if message.text.strip():
        return AssistantMessage(json.dumps({"answer": message.text}, ensure_ascii=False))
    return message


def signature(tool: ToolSpec) -> str:
    required = tool.parameters.get("required", ())
    arguments = []
    for name, schema in tool.parameters.get("properties", {}).items():
        mark = "" if name in required else "?"
        arguments.append(f"{name}{mark}: {_argument_type(schema)}")
    text = f"- {tool.name}({', '.join(arguments)}): {tool.description}"
    if "$defs" in tool.parameters:
        text += f" $defs: {json.dumps(tool.parameters['$defs'])}"
    return text


def _argument_type(schema: object) -> str:
    if not isinstance(schema, dict):
        return "any"
    if schema.get("type") not in _PLAIN_TYPES or "enum" in schema:
        return json.dumps(schema)
    if "description" in schema:
        return f"{schema['type']} ({schema['description']})"
    return str(schema["type"])


def object_schema(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def reply_schema(tools: Sequence[ToolSpec]) -> dict[str, Any]:
    """Admits a call of one of these tools, or an answer."""
    choices = []
    definitions: dict[str, Any] = {}
    for tool in tools:
        # References start from the root, so each tool's definitions move there, under its name.
        parameters = json.loads(json.dumps(tool.parameters).replace('"#/$defs/', f'"#/$defs/{tool.name}-'))
        definitions |= {f"{tool.name}-{name}": schema for name, schema in parameters.pop("$defs", {}).items()}
        choices.append(object_schema(tool={"enum": [tool.name]}, arguments=parameters))
    schema: dict[str, Any] = {"anyOf": [*choices, object_schema(answer={"type": "string"})]}
    if definitions:
        schema["$defs"] = definitions
    return schema
