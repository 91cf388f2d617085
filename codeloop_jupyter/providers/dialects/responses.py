"""OpenAI's Responses API, with nothing stored on its side."""

import hashlib
from collections.abc import Iterator
from itertools import chain

from ...messages import AssistantMessage, Image, Message, Request, Usage, UserMessage
from ..assembler import Delta, Finish, Keep, Text
from ..failures import WireError
from ..tool_calls import CallPart
from ..transports import Json
from . import Dialect, data_url, in_original_order, present, schemas


class Responses(Dialect):
    """Every request holds the whole conversation, with the model's reasoning in encrypted form."""

    path = "/responses"

    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        # Strict mode would make every optional argument required.
        tools = [{"type": "function", "strict": False, **vars(tool)} for tool in request.tools]
        body = {
            "model": self.model,
            "input": list(chain.from_iterable(parts)),
            "stream": True,
            "store": False,
            # Requests with one key reach the same cache.
            "prompt_cache_key": hashlib.sha256(request.system.encode(errors="replace")).hexdigest()[:32],
            "include": ["reasoning.encrypted_content"],
            **present(instructions=request.system, tools=tools, max_output_tokens=request.max_output_tokens),
        }
        if request.json_schema:
            schema = schemas.strict(request.json_schema)
            body["text"] = {"format": {"type": "json_schema", "name": "reply", "strict": True, "schema": schema}}
        return body

    def parts(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return [{"role": "user", "content": _content(message.text, message.images)}]
        if isinstance(message, AssistantMessage):
            text = [{"role": "assistant", "content": message.text}] if message.text.strip() else []
            calls = [
                {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments}
                for call in message.calls
            ]
            return in_original_order(self.kept(message), text, calls)
        return [
            {"type": "function_call_output", "call_id": r.call_id, "output": _content(r.content, r.images)}
            for r in message.results
        ]

    def deltas(self, event: Json) -> Iterator[Delta]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                yield Text(event["delta"])
            case "response.output_item.done":
                yield from _finished_item(event["output_index"], event["item"])
            case "response.completed" | "response.incomplete":
                response = event["response"]
                if (response.get("incomplete_details") or {}).get("reason") == "content_filter":
                    raise WireError("declined", "a content filter stopped it")
                yield _usage(response.get("usage") or {})
                yield Finish(cut_off=event["type"] == "response.incomplete")
            case "response.failed":
                raise WireError("answered", event["response"].get("error"))
            case "error":
                raise WireError("answered", event)


def _usage(counts: Json) -> Usage:
    cache = counts.get("input_tokens_details") or {}
    return Usage(
        input_tokens=counts.get("input_tokens", 0),
        output_tokens=counts.get("output_tokens", 0),
        cache_read_tokens=cache.get("cached_tokens") or 0,
        cache_write_tokens=cache.get("cache_write_tokens") or 0,
    )


def _finished_item(index: int, item: Json) -> Iterator[Delta]:
    match item["type"]:
        case "reasoning" if item.get("encrypted_content"):
            yield Keep({name: item[name] for name in ("type", "id", "summary", "encrypted_content")})
        case "message":
            yield Keep({"place_of": "text", "fields": present(phase=item.get("phase"))})
        case "function_call":
            yield Keep({"place_of": "call"})
            yield CallPart(index, item["call_id"], item["name"], item["arguments"])


def _content(text: str, images: tuple[Image, ...]) -> str | list[Json]:
    if not images:
        return text
    parts = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in images]
    if text:
        parts.insert(0, {"type": "input_text", "text": text})
    return parts
