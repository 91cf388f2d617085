"""Ollama's own chat API. Its OpenAI-style one cannot set the context length."""

import json
from collections.abc import Iterator

from ...messages import AssistantMessage, Message, Request, Usage, UserMessage
from ..assembler import Delta, Finish, Keep, Text
from ..tool_calls import CallPart
from ..transports import Json
from . import Dialect, function_tools, images_as_user_message, present, schemas, with_system_message

_FENCE = "```"


class OllamaChat(Dialect):
    """Its stream is lines of JSON, and each tool call comes whole."""

    path = "/api/chat"

    def __init__(self, model: str, context_window: int) -> None:
        super().__init__(model)
        self._context_window = context_window
        self._prefilled = False
        self._text = ""
        self._thinking: list[str] = []
        self._calls = 0

    def body(self, request: Request, parts: list[list[Json]]) -> Json:
        body: Json = {
            "model": self.model,
            "messages": with_system_message(request, parts),
            "stream": True,
            # By default Ollama silently drops what does not fit.
            "truncate": False,
            "shift": False,
            "options": present(num_ctx=self._context_window, num_predict=request.max_output_tokens),
            **present(tools=function_tools(request, for_grammar=True), format=schemas.for_grammar(request.json_schema)),
        }
        if request.temperature is not None:
            body["options"]["temperature"] = request.temperature
        if request.code_block_only:
            # Ollama takes no grammar, so the reply is begun for the model, and stopped at the closing fence.
            self._prefilled = True
            body["messages"].append({"role": "assistant", "content": _FENCE})
            # A file repeats itself, and must not be punished for it.
            body["options"] |= {"temperature": 0, "repeat_penalty": 1.0, "stop": [f"\n{_FENCE}"]}
            body["think"] = False
        return body

    def parts(self, message: Message) -> list[Json]:
        if isinstance(message, UserMessage):
            return [_user(message)]
        if isinstance(message, AssistantMessage):
            calls = [
                {"id": call.id, "function": {"name": call.name, "arguments": json.loads(call.arguments)}}
                for call in message.calls
            ]
            reply = {"role": "assistant", "content": message.text}
            if calls:
                thinking = "".join(item["thinking"] for item in self.kept(message))
                reply |= present(tool_calls=calls, thinking=thinking)
            return [reply]
        results = [
            {
                "role": "tool",
                "tool_call_id": result.call_id,
                "tool_name": result.name,
                "content": result.content,
            }
            for result in message.results
        ]
        return [*results, *map(_user, images_as_user_message(message))]

    def deltas(self, event: Json) -> Iterator[Delta]:
        message = event.get("message") or {}
        self._thinking.append(message.get("thinking") or "")
        text = message.get("content") or ""
        if self._prefilled:
            text = self._fenced(text, event)
        yield Text(text)
        for call in message.get("tool_calls") or ():
            self._calls += 1
            arguments = json.dumps(call["function"].get("arguments") or {}, ensure_ascii=False)
            yield CallPart(self._calls, call.get("id") or "", call["function"]["name"], arguments)
        if event.get("done"):
            thinking = "".join(self._thinking)
            if thinking:
                yield Keep({"thinking": thinking})
            yield Usage(event.get("prompt_eval_count", 0), event.get("eval_count", 0))
            yield Finish(cut_off=event.get("done_reason") == "length")

    def _fenced(self, text: str, event: Json) -> str:
        """The text, with the fences that the server leaves out."""
        if not self._text:
            # Where a template ignores the prefill, the model writes the opening fence itself.
            text = text.lstrip("`")
            if not text and not event.get("done"):
                return ""
            text = _FENCE + text
        self._text += text
        if event.get("done") and event.get("done_reason") != "length":
            if not self._text.endswith("\n"):
                text += "\n"
            text += _FENCE
        return text


def _user(message: UserMessage) -> Json:
    return {"role": "user", "content": message.text} | present(images=[image.base64 for image in message.images])
