"""OpenAI's Chat Completions, as compatible servers speak it."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...messages import AssistantMessage, Message, Request, Usage, UserMessage
from ..assembler import CallPart, Delta, Finish, Keep, Text
from ..failures import WireError
from ..transports import Json
from . import Dialect, data_url, function_tools, images_as_user_message, present, schemas


@dataclass(frozen=True)
class Quirks:
    token_limit_field: str = "max_tokens"
    # False for servers that turn any schema into a grammar.
    strict_schemas: bool = True
    # Added to every body.
    always: Json = field(default_factory=dict)
    # Added to the body of a request for one code block.
    for_code_block: Json = field(default_factory=dict)


LOCAL_QUIRKS = Quirks(strict_schemas=False, for_code_block={"temperature": 0})


class ChatCompletions(Dialect):
    path = "/chat/completions"
    id_pattern = r"[!-~]{1,40}"

    def __init__(self, model: str, quirks: Quirks, path_prefix: str = "") -> None:
        self.path = path_prefix + self.path
        super().__init__(model)
        self._quirks = quirks
        self._reasoning: list[str] = []

    def body(self, request: Request) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        return {
            "model": self.model,
            "messages": system + [part for message in request.messages for part in self._parts(message)],
            "stream": True,
            "stream_options": {"include_usage": True},
            **present(tools=function_tools(request), response_format=self._response_format(request.json_schema)),
            **present(**{self._quirks.token_limit_field: request.max_output_tokens}),
            **self._quirks.always,
            **(self._quirks.for_code_block if request.code_block_only else {}),
        }

    def _response_format(self, schema: Json | None) -> Json | None:
        if not schema:
            return None
        strict = self._quirks.strict_schemas
        shape = {"name": "reply", "strict": True, "schema": schemas.strict(schema) if strict else schema}
        return {"type": "json_schema", "json_schema": shape}

    def _parts(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return [_user(message)]
        if isinstance(message, AssistantMessage):
            return [self._assistant(message)]
        results = [{"role": "tool", "tool_call_id": r.call_id, "content": r.content} for r in message.results]
        return [*results, *map(_user, images_as_user_message(message))]

    def _assistant(self, message: AssistantMessage) -> Json:
        kept = {name: value for item in self.kept(message) for name, value in item.items()}
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        if calls:
            # Gemini signs a turn's first call; DeepSeek and others want the reasoning behind a call.
            calls[0] |= present(extra_content=kept.get("extra_content"))
        reasoning = kept.get("reasoning_content") if calls else None
        return {"role": "assistant", "content": message.text} | present(tool_calls=calls, reasoning_content=reasoning)

    def deltas(self, event: Json) -> Iterator[Delta]:
        if usage := event.get("usage"):
            yield Usage(usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            self._reasoning.append(delta.get("reasoning_content") or "")
            yield Text(_text(delta.get("content") or delta.get("refusal") or ""))
            for call in delta.get("tool_calls") or ():
                yield _call_part(call)
                if call.get("extra_content"):
                    yield Keep({"extra_content": call["extra_content"]})
            if reason := choice.get("finish_reason"):
                yield from self._finish(reason)

    def _finish(self, reason: str) -> Iterator[Delta]:
        if reason == "content_filter":
            raise WireError("declined", "a content filter stopped it")
        if reason == "error":
            raise WireError("broken")
        if reasoning := "".join(self._reasoning):
            yield Keep({"reasoning_content": reasoning})
        yield Finish(cut_off=reason in ("length", "model_length"))


def _user(message: UserMessage) -> Json:
    if not message.images:
        return {"role": "user", "content": message.text}
    text = [{"type": "text", "text": message.text}] if message.text else []
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return {"role": "user", "content": [*text, *images]}


def _text(content: str | list[Json]) -> str:
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _call_part(call: Json) -> CallPart:
    function = call.get("function") or {}
    arguments = function.get("arguments") or ""
    return CallPart(
        call.get("index"),
        str(call.get("id") or ""),
        function.get("name") or "",
        arguments if isinstance(arguments, str) else json.dumps(arguments),
    )
