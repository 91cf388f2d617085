"""OpenAI's Chat Completions, as compatible servers speak it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

from ...events import Progress
from ...messages import AssistantMessage, Message, Request, Usage, UserMessage
from .. import mending
from ..assembler import Delta, Finish, Keep, Text
from ..transports import DONE, Json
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
        self._reasoning: dict[str, list[str]] = {}
        self._reasoning_details: list[Json] = []
        self._has_streamed = self._has_finished = self._is_cut_off = False

    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        system = [{"role": "system", "content": request.system}] if request.system else []
        has_grammar = not self._quirks.strict_schemas
        tools = function_tools(request, for_grammar=has_grammar)
        body: Json = {
            "model": self.model,
            "messages": [*system, *chain.from_iterable(parts)],
            "stream": True,
            "stream_options": {"include_usage": True},
            **present(tools=tools, response_format=self._response_format(request.json_schema)),
            **present(**{self._quirks.token_limit_field: request.max_output_tokens}),
            **self._quirks.always,
            **(self._quirks.for_code_block if request.code_block_only else {}),
        }
        if has_grammar and request.temperature is not None:
            body["temperature"] = request.temperature
        return body

    def _response_format(self, schema: Json | None) -> Json | None:
        if not schema:
            return None
        strict = self._quirks.strict_schemas
        shape = {
            "name": "reply",
            "strict": True,
            "schema": schemas.strict(schema) if strict else schemas.for_grammar(schema),
        }
        return {"type": "json_schema", "json_schema": shape}

    def parts(self, message: Message) -> list[Json]:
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
            calls[0] |= present(extra_content=kept.pop("extra_content", None))
        return {"role": "assistant", "content": message.text} | (present(tool_calls=calls, **kept) if calls else {})

    def deltas(self, event: Json) -> Iterator[Delta]:
        if event is DONE and not self._has_finished:
            yield from self._finish("stop")
        if any((counts := mending.usage(event)).values()):
            yield Usage(**counts)
        if progress := event.get("prompt_progress"):
            yield Progress("Reading the prompt", progress["processed"], progress["total"], "tokens")
        for choice in event.get("choices") or ():
            delta = mending.delta(choice, has_streamed=self._has_streamed)
            self._has_streamed = True
            self._note_reasoning(delta)
            yield Text(mending.text(delta))
            yield from mending.call_parts(delta)
            for call in delta.get("tool_calls") or ():
                if call.get("extra_content"):
                    yield Keep({"extra_content": call["extra_content"]})
            if reason := choice.get("finish_reason") or (event.get("object") == "chat.completion" and "stop"):
                yield from self._finish(reason)

    def _note_reasoning(self, delta: Json) -> None:
        if name := next((name for name in mending.REASONING_FIELDS if isinstance(delta.get(name), str)), None):
            self._reasoning.setdefault(name, []).append(delta[name])
        mending.add_reasoning_details(self._reasoning_details, delta.get("reasoning_details") or [])

    def _finish(self, reason: str) -> Iterator[Delta]:
        # Some servers follow the true reason with a plain "stop".
        self._is_cut_off |= mending.is_cut_off(reason)
        if not self._has_finished:
            plain = {name: "".join(pieces) for name, pieces in self._reasoning.items()}
            if kept := present(reasoning_details=self._reasoning_details) or present(**plain):
                yield Keep(kept)
        self._has_finished = True
        yield Finish(self._is_cut_off)


def _user(message: UserMessage) -> Json:
    if not message.images:
        return {"role": "user", "content": message.text}
    text = [{"type": "text", "text": message.text}] if message.text else []
    images = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    return {"role": "user", "content": [*text, *images]}
