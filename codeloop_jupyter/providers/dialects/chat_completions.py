"""OpenAI's Chat Completions, as compatible servers speak it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...events import Progress
from ...messages import AssistantMessage, Message, Request, UserMessage
from .. import compatibility
from ..assembler import Delta, Finish, Keep, Text
from ..transports import DONE, Json
from . import Dialect, data_url, function_tools, images_as_user_message, present, schemas, with_system_message


@dataclass(frozen=True)
class Quirks:
    """How one kind of server wants its requests."""

    token_limit_field: str = "max_tokens"
    # False for servers that turn any schema into a grammar.
    strict_schemas: bool = True
    # Added to every body.
    always: Json = field(default_factory=dict)
    # Added to the body of a request for one code block.
    for_code_block: Json = field(default_factory=dict)


LOCAL_QUIRKS = Quirks(strict_schemas=False, for_code_block={"temperature": 0})
# A fence, lines that hold no three backticks in a row, and a fence. Some tokenizers join the last
# backtick to the line breaks after it, and a model that may not write those cannot close its block.
_CODE_BLOCK_GRAMMAR = r"""
root ::= "```" [a-zA-Z0-9_+#.-]{0,20} "\n" line* "```" "\n"{0,2}
line ::= (ticks [^`\n])* ticks "\n"
ticks ::= "`"{0,2}
"""
LLAMA_CPP_QUIRKS = Quirks(
    strict_schemas=False,
    always={"return_progress": True},
    for_code_block={"grammar": _CODE_BLOCK_GRAMMAR, "temperature": 0},
)


class ChatCompletions(Dialect):
    """Writes what the strictest server accepts, and reads what the loosest sends."""

    path = "/chat/completions"
    id_pattern = r"[!-~]{1,40}"

    def __init__(self, model: str, quirks: Quirks, path_prefix: str = "") -> None:
        self.path = path_prefix + self.path
        super().__init__(model)
        self._quirks = quirks
        self._reasoning: dict[str, list[str]] = {}
        self._reasoning_details: list[Json] = []
        self._has_streamed = False
        self._has_finished = False
        self._is_cut_off = False

    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        has_grammar = not self._quirks.strict_schemas
        tools = function_tools(request, for_grammar=has_grammar)
        body: Json = {
            "model": self.model,
            "messages": with_system_message(request, parts),
            "stream": True,
            "stream_options": {"include_usage": True},
            **present(tools=tools, response_format=self._response_format(request.json_schema)),
            **present(**{self._quirks.token_limit_field: request.max_output_tokens}),
            **self._quirks.always,
        }
        if request.code_block_only:
            body |= self._quirks.for_code_block
        if has_grammar and request.temperature is not None:
            body["temperature"] = request.temperature
        return body

    def _response_format(self, schema: Json | None) -> Json | None:
        if not schema:
            return None
        subset = schemas.strict if self._quirks.strict_schemas else schemas.for_grammar
        return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": subset(schema)}}

    def parts(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return [_user(message)]
        if isinstance(message, AssistantMessage):
            return [self._assistant(message)]
        results = [{"role": "tool", "tool_call_id": r.call_id, "content": r.content} for r in message.results]
        return [*results, *map(_user, images_as_user_message(message))]

    def _assistant(self, message: AssistantMessage) -> Json:
        reply = {"role": "assistant", "content": message.text}
        if not message.calls:
            return reply
        kept = {name: value for item in self.kept(message) for name, value in item.items()}
        calls = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
            for call in message.calls
        ]
        # Gemini signs a turn's first call; DeepSeek and others want the reasoning behind a call.
        calls[0] |= present(extra_content=kept.pop("extra_content", None))
        return reply | present(tool_calls=calls, **kept)

    def deltas(self, event: Json) -> Iterator[Delta]:
        if event is DONE and not self._has_finished:
            yield from self._finish("stop")
        usage = compatibility.usage(event)
        if usage:
            yield usage
        progress = event.get("prompt_progress")
        if progress:
            yield Progress("Reading the prompt", progress["processed"], progress["total"], "tokens")
        for choice in event.get("choices") or ():
            delta = compatibility.delta(choice, has_streamed=self._has_streamed)
            self._has_streamed = True
            self._note_reasoning(delta)
            yield Text(compatibility.text(delta))
            yield from compatibility.call_parts(delta)
            for call in delta.get("tool_calls") or ():
                if call.get("extra_content"):
                    yield Keep({"extra_content": call["extra_content"]})
            if choice.get("finish_reason"):
                yield from self._finish(choice["finish_reason"])
            elif event.get("object") == "chat.completion":  # A reply that was not streamed.
                yield from self._finish("stop")

    def _note_reasoning(self, delta: Json) -> None:
        for name in compatibility.REASONING_FIELDS:
            if isinstance(delta.get(name), str):
                self._reasoning.setdefault(name, []).append(delta[name])
                break
        compatibility.add_reasoning_details(self._reasoning_details, delta.get("reasoning_details") or [])

    def _finish(self, reason: str) -> Iterator[Delta]:
        # Some servers follow the true reason with a plain "stop".
        if compatibility.is_cut_off(reason):
            self._is_cut_off = True
        if not self._has_finished:
            plain = {name: "".join(pieces) for name, pieces in self._reasoning.items()}
            if self._reasoning_details:
                yield Keep({"reasoning_details": self._reasoning_details})
            elif any(plain.values()):
                yield Keep(present(**plain))
        self._has_finished = True
        yield Finish(self._is_cut_off)


def _user(message: UserMessage) -> Json:
    if not message.images:
        return {"role": "user", "content": message.text}
    content: list[Json] = [{"type": "image_url", "image_url": {"url": data_url(image)}} for image in message.images]
    if message.text:
        content.insert(0, {"type": "text", "text": message.text})
    return {"role": "user", "content": content}
