"""Every way in which compatible servers bend Chat Completions, and its cure."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from .failures import WireError
from .history import json_object

Json = dict[str, Any]

REASONING_FIELDS = ("reasoning_content", "reasoning")
# A request means the same without these, or with the other spelling.
_DISPENSABLE = {
    "stream_options": None,
    "temperature": None,
    "parallel_tool_calls": None,
    "prompt_cache_key": None,
    "max_tokens": "max_completion_tokens",
}
_UNKNOWN_FIELD = re.compile(r"unsupported|not (support|permitted|allowed)|unknown|unrecogni[sz]ed|extra|unexpected")
_CUT_OFF = ("length", "model_length", "max_tokens", "max_output_tokens")
_DECLINED = ("content_filter", "safety", "prohibited_content", "recitation", "sensitive")
_FAILED = ("error", "abort", "network_error", "insufficient_system_resource")


def refused_field(failure: WireError, body: Json) -> str | None:
    """The field of the request that the server does not know, if it can be done without."""
    said = failure.said[:2000].lower().replace("include_usage", "stream_options")
    if failure.status in (400, 422) and _UNKNOWN_FIELD.search(said) and "context" not in said:
        return next((name for name in _DISPENSABLE if name in said and name in body), None)
    return None


def without(refused: Collection[str], body: Json) -> Json:
    renamed = {new: body[name] for name in refused if name in body and (new := _DISPENSABLE[name])}
    return {name: value for name, value in body.items() if name not in refused} | renamed


def usage(event: Json) -> Json:
    places = (event, event.get("x_groq") or {}, *(event.get("choices") or ()))
    counts: Json = next((place["usage"] for place in places if place.get("usage")), {})
    details = counts.get("prompt_tokens_details") or {}
    return {
        "input_tokens": counts.get("prompt_tokens") or 0,
        "output_tokens": counts.get("completion_tokens") or 0,
        "cache_read_tokens": details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0,
        "cache_write_tokens": details.get("cache_write_tokens") or 0,
    }


def delta(choice: Json, *, has_streamed: bool) -> Json:
    """A server that does not stream sends a `message`. One that does may repeat everything in one at the end."""
    return choice.get("delta") or (not has_streamed and choice.get("message")) or {}


def text(delta: Json) -> str:
    content = delta.get("content") or delta.get("refusal") or ""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content if part.get("type") == "text")


def is_cut_off(finish_reason: str) -> bool:
    reason = finish_reason.lower()
    if reason in _DECLINED:
        raise WireError("declined", "a content filter stopped it")
    if reason in _FAILED:
        raise WireError("broken")
    if reason == "malformed_function_call":
        raise WireError("answered", "malformed tool call")
    return reason in _CUT_OFF


def add_reasoning_details(details: list[Json], pieces: list[Json]) -> None:
    """OpenRouter streams a signed passage in pieces, and wants it back whole."""
    for piece in pieces:
        last = details[-1] if details else {}
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(piece.get("type", ""))
        if key and (last.get("type"), last.get("index")) == (piece["type"], piece.get("index")):
            joined = (last.get(key) or "") + (piece.get(key) or "")
            last |= {name: value for name, value in piece.items() if value} | {key: joined}
        else:
            details.append(dict(piece))


@dataclass(frozen=True)
class CallPart:
    """A piece of a tool call. Pieces with the same slot belong together."""

    slot: object
    id: str = ""
    name: str = ""
    arguments: str = ""


def call_parts(delta: Json) -> Iterator[CallPart]:
    legacy = [{"function": delta["function_call"]}] if delta.get("function_call") else []
    for call in delta.get("tool_calls") or legacy:
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        arguments = arguments if isinstance(arguments, str) else json.dumps(arguments)
        yield CallPart(call.get("index"), str(call.get("id") or ""), function.get("name") or "", arguments)


@dataclass
class Call:
    id: str
    name: str
    pieces: list[str] = field(default_factory=list)

    def parsed(self) -> Json | None:
        ends = self.pieces and self.pieces[-1].rstrip()[-1:] in ("}", "")
        return json_object("".join(self.pieces)) if ends else None

    def arguments(self) -> str:
        whole = "".join(self.pieces)
        if self.parsed() is not None:
            return whole
        if whole.strip() in ("", "null"):
            return "{}"
        if len(self.pieces) > 1 and self.pieces[-1].startswith(self.pieces[-2]) and json_object(self.pieces[-1]):
            return self.pieces[-1]  # Each piece held all that came before it.
        inner = (json_object(f'{{"text": {whole}}}') or {}).get("text")  # Encoded twice.
        return inner if isinstance(inner, str) and json_object(inner) is not None else whole


class Calls:
    """Sorts pieces into calls, although indexes and ids may be missing, shared, shifted or ever new."""

    def __init__(self, tool_names: Collection[str]) -> None:
        self._tool_names = tool_names
        self._by_slot: dict[object, Call] = {}
        self._calls: list[Call] = []

    def add(self, part: CallPart) -> None:
        call = self._candidate(part)
        if call is None or self._begins_another(call, part):
            call = Call(part.id, part.name or (call.name if call else ""))
            self._calls.append(call)
        elif part.arguments.lstrip().startswith("{") and call.parsed() is not None:
            call.pieces.clear()  # The whole once more, or the real arguments after a first `{}`.
        elif part.name and part.name != call.name and not call.pieces:
            call.name = part.name if part.name.startswith(call.name) else call.name + part.name
        call.id, call.name = call.id or part.id, call.name or part.name
        call.pieces += [part.arguments] if part.arguments else []
        self._by_slot[part.slot] = call

    def finished(self) -> list[Call]:
        for call in self._calls:
            # Kimi's and gpt-oss's own markup leaks into names.
            bare = re.sub(r"^functions\.|(:\d+|<\|.*)$", "", call.name.strip())
            call.name = bare if bare in self._tool_names else call.name
        return self._calls

    def _candidate(self, part: CallPart) -> Call | None:
        in_slot = self._by_slot.get(part.slot)
        if part.id and not (in_slot and in_slot.id == part.id):
            same_id = (call for call in reversed(self._calls) if call.id == part.id and part.name in ("", call.name))
            if known := next(same_id, None):
                return known
        if in_slot is None and self._calls and not (part.id or part.name) and self._calls[-1].parsed() is None:
            return self._calls[-1]  # The arguments come under another index than their name did.
        return in_slot

    def _begins_another(self, call: Call, part: CallPart) -> bool:
        opens = part.arguments.lstrip().startswith("{")
        if part.name and part.id and call.id and part.id != call.id:
            return opens or not part.arguments or part.name != call.name
        if part.name and call.name and part.name != call.name:
            return bool(call.pieces) or call.name in self._tool_names
        return opens and (earlier := call.parsed()) not in (None, {}) and earlier != json_object(part.arguments)
