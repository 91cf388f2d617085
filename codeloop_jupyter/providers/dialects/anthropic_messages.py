"""Anthropic's Messages API."""

import json
from collections.abc import Iterator

from ...messages import AssistantMessage, Image, Message, Request, ToolResult, Usage, UserMessage
from ..assembler import Delta, Finish, Keep, Text
from ..failures import WireError
from ..tool_calls import CallPart
from ..transports import Json
from . import Dialect, in_original_order, present, schemas

# The API requires a limit, and thinking counts towards it.
_DEFAULT_TOKEN_LIMIT = 32_000
_CACHED = {"cache_control": {"type": "ephemeral"}}
_THOUGHTS = ("thinking", "redacted_thinking")
_COUNTS = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class AnthropicMessages(Dialect):
    """The same body serves Anthropic's own API, Bedrock and Vertex AI."""

    path = "/v1/messages"

    def __init__(self, model: str) -> None:
        super().__init__(model)
        self._thoughts: dict[int, Json] = {}
        self._stop_reason = ""
        self._counts: dict[str, int] = {}

    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        messages: list[Json] = []
        for message, blocks in zip(request.messages, parts, strict=True):
            role = "assistant" if isinstance(message, AssistantMessage) else "user"
            if not messages or messages[-1]["role"] != role:
                messages.append({"role": role, "content": []})
            messages[-1]["content"] += blocks
        # Marks cache the tools with the system prompt, and the conversation so far. The API looks only 20 blocks
        # back from a mark for an earlier entry, so the place where the last request ended is marked too.
        system = [block | _CACHED for block in _content(request.system)]
        for marked in messages[-3::2]:
            marked["content"][-1] = marked["content"][-1] | _CACHED
        tools = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in request.tools
        ]
        body = {
            "model": self.model,
            "max_tokens": request.max_output_tokens or _DEFAULT_TOKEN_LIMIT,
            "messages": messages,
            "stream": True,
            **present(system=system, tools=tools),
        }
        if request.json_schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schemas.strict(request.json_schema)}}
        return body

    def parts(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return _content(message.text, message.images)
        if isinstance(message, AssistantMessage):
            calls = [
                {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
                for call in message.calls
            ]
            return in_original_order(self.kept(message), _content(message.text), calls)
        return [_result(result) for result in message.results]

    def deltas(self, event: Json) -> Iterator[Delta]:
        match event.get("type"):
            case "message_start":
                yield self._usage(event["message"])
            case "content_block_start":
                yield from self._start_block(event["index"], event["content_block"])
            case "content_block_delta":
                yield from self._extend_block(event["index"], event["delta"])
            case "content_block_stop" if event["index"] in self._thoughts:
                yield Keep(self._thoughts.pop(event["index"]))
            case "message_delta":
                self._stop_reason = event["delta"].get("stop_reason") or self._stop_reason
                yield self._usage(event)
            case "message_stop":
                if self._stop_reason == "refusal":
                    raise WireError("declined")
                if self._stop_reason == "schema_enforcement_failed":
                    raise WireError("broken", "it did not match its schema")
                yield Finish(cut_off=self._stop_reason in ("max_tokens", "model_context_window_exceeded"))

    def _usage(self, holder: Json) -> Usage:
        """Counts are running totals, and an event may repeat only some of them."""
        self._counts |= {name: count for name, count in (holder.get("usage") or {}).items() if count}
        fresh, output, read, written = (self._counts.get(name, 0) for name in _COUNTS)
        return Usage(fresh + read + written, output, read, written)

    def _start_block(self, index: int, block: Json) -> Iterator[Delta]:
        if block["type"] in _THOUGHTS:
            self._thoughts[index] = block
        elif block["type"] == "text":
            yield Keep({"place_of": "text"})
            yield Text(block.get("text") or "")
        elif block["type"] == "tool_use":
            yield Keep({"place_of": "call"})
            whole_input = json.dumps(block["input"]) if block.get("input") else ""
            yield CallPart(index, block["id"], block["name"], whole_input)

    def _extend_block(self, index: int, delta: Json) -> Iterator[Delta]:
        match delta["type"].removesuffix("_delta"):
            case "text":
                yield Text(delta["text"])
            case "input_json":
                yield CallPart(index, arguments=delta["partial_json"])
            case "thinking" | "signature" as field:
                self._thoughts[index][field] = self._thoughts[index].get(field, "") + delta[field]


def _content(text: str, images: tuple[Image, ...] = ()) -> list[Json]:
    blocks: list[Json] = [
        {"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}}
        for image in images
    ]
    if text.strip():
        blocks.append({"type": "text", "text": text})
    return blocks


def _result(result: ToolResult) -> Json:
    return {
        "type": "tool_result",
        "tool_use_id": result.call_id,
        "content": _content(result.content, result.images),
        # The API takes only text in an error, and the text says so anyway.
        "is_error": result.is_error and not result.images,
    }
