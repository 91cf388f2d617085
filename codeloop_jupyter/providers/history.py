"""Puts a conversation into the shape that every API accepts, whatever the loop has left in it."""

import hashlib
import json
import re
from dataclasses import replace
from typing import Any

from ..messages import AssistantMessage, Image, Message, Request, ToolCall, ToolResult, ToolResults, UserMessage

_IMAGE_LEFT_OUT = "[An image is left out: this model does not take images.]"
_IMAGE_UNFIT = "[An image is left out: it is not a PNG, JPEG, GIF or WebP of at most 5 MB.]"
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MAX_IMAGE_BASE64 = 5 * 1024 * 1024
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


_STRICT_JSON = json.JSONDecoder(parse_constant=_refuse_constant)


def json_object(text: str) -> dict[str, Any] | None:
    try:
        value = _STRICT_JSON.decode(text)
    except (ValueError, RecursionError):
        return None
    if isinstance(value, dict):
        return value
    return None


class Normalizer:
    """Goes on from where the last request ended, if this one begins with it."""

    def __init__(self) -> None:
        self._start_over(None)

    def _start_over(self, rules: object) -> None:
        self._rules = rules
        self._seen: tuple[Message, ...] = ()
        self._normalized: list[Message] = []
        self._ids: set[str] = set()
        self._calls: list[ToolCall] = []

    def normalize(self, request: Request, *, images: bool, id_pattern: str) -> Request:
        """The result starts and ends on the user's side, with no empty or repeated turn and no invalid call."""
        rules = images, id_pattern, bool(request.tools)
        if rules != self._rules or request.messages[: len(self._seen)] != self._seen:
            self._start_over(rules)
        for message in request.messages[len(self._seen) :]:
            message = self._with_valid_calls(message, id_pattern)
            if not images:
                message = _without_images(message)
            if not request.tools:
                message = _as_prose(message)
            if not _is_empty(message):
                _append(self._normalized, message)
        self._seen = request.messages
        messages = self._normalized.copy()
        if not messages or not isinstance(messages[0], UserMessage):
            messages.insert(0, UserMessage("[The start of this conversation is left out.]"))
        if isinstance(messages[-1], AssistantMessage):
            messages.append(UserMessage("Go on."))
        return replace(request, messages=tuple(messages))

    def _with_valid_calls(self, message: Message, id_pattern: str) -> Message:
        if isinstance(message, ToolResults):
            return ToolResults(tuple(map(_valid_result, self._calls, message.results)))
        if isinstance(message, UserMessage):
            return message
        self._calls = []
        for call in message.calls:
            if call.id in self._ids or not re.fullmatch(id_pattern, call.id):
                # The same id on every request, so that the server's prompt cache holds.
                call = replace(call, id=hashlib.sha256(repr((len(self._ids), call.id)).encode()).hexdigest()[:9])
            self._ids.add(call.id)
            self._calls.append(_well_formed(call))
        return AssistantMessage(message.text, tuple(self._calls), message.opaque)


def has_images(request: Request) -> bool:
    return any(_without_images(message) != message for message in request.messages)


def _well_formed(call: ToolCall) -> ToolCall:
    name = _NOT_IN_A_NAME.sub("_", call.name)[:64] or "unnamed"
    if json_object(call.arguments) is not None:
        return ToolCall(call.id, name, call.arguments)
    if not call.arguments.strip():
        return ToolCall(call.id, name, "{}")
    return ToolCall(call.id, name, json.dumps({"unparsed_arguments": call.arguments}))


def _valid_result(call: ToolCall, result: ToolResult) -> ToolResult:
    content = result.content if result.content.strip() else "(no output)"
    images = tuple(filter(_every_api_takes, result.images))
    if len(images) < len(result.images):
        content = _paragraphs(content, _IMAGE_UNFIT)
    return ToolResult(call.id, call.name, content, result.is_error, images)


def _every_api_takes(image: Image) -> bool:
    return image.media_type in _IMAGE_TYPES and len(image.base64) <= _MAX_IMAGE_BASE64


def _without_images(message: Message) -> Message:
    if isinstance(message, UserMessage) and message.images:
        return UserMessage(_paragraphs(message.text, _IMAGE_LEFT_OUT))
    if isinstance(message, ToolResults):
        return ToolResults(tuple(map(_result_without_images, message.results)))
    return message


def _result_without_images(result: ToolResult) -> ToolResult:
    if not result.images:
        return result
    return replace(result, content=_paragraphs(result.content, _IMAGE_LEFT_OUT), images=())


def _as_prose(message: Message) -> Message:
    """With no tools on offer, some APIs refuse earlier calls and some chat templates drop them."""
    if isinstance(message, AssistantMessage) and message.calls:
        calls = (f"[I called {call.name} with {call.arguments}]" for call in message.calls)
        return AssistantMessage(_paragraphs(message.text, *calls))
    if isinstance(message, ToolResults):
        return UserMessage(
            _paragraphs(*(f"[{result.name} returned]\n{result.content}" for result in message.results)),
            tuple(image for result in message.results for image in result.images),
        )
    return message


def _is_empty(message: Message) -> bool:
    if isinstance(message, ToolResults):
        return not message.results
    if isinstance(message, UserMessage):
        return not (message.text.strip() or message.images)
    return not (message.text.strip() or message.calls)


def _append(messages: list[Message], message: Message) -> None:
    """Many chat templates insist that the two sides take turns."""
    last = messages[-1] if messages else None
    if isinstance(last, UserMessage) and isinstance(message, UserMessage):
        messages[-1] = UserMessage(_paragraphs(last.text, message.text), last.images + message.images)
    elif isinstance(last, AssistantMessage) and isinstance(message, AssistantMessage):
        messages[-1] = replace(message, text=_paragraphs(last.text, message.text))
    else:
        messages.append(message)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text.strip())
