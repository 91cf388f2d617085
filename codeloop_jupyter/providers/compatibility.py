"""The ways in which compatible servers depart from Chat Completions, and how each is read all the same."""

import json
import re
from collections.abc import Collection, Iterator

from ..messages import Usage
from .failures import SEARCH_LIMIT, WireError
from .tool_calls import CallPart
from .transports import Json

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
    message = failure.message[:SEARCH_LIMIT].lower().replace("include_usage", "stream_options")
    if failure.status in (400, 422) and _UNKNOWN_FIELD.search(message) and "context" not in message:
        return next((name for name in _DISPENSABLE if name in message and name in body), None)
    return None


def without_fields(body: Json, refused: Collection[str]) -> Json:
    result = {}
    for name, value in body.items():
        spelling = _DISPENSABLE[name] if name in refused else name
        if spelling:
            result[spelling] = value
    return result


def usage(event: Json) -> Usage | None:
    for place in (event, event.get("x_groq") or {}, *(event.get("choices") or ())):
        counts = place.get("usage")
        if counts:
            details = counts.get("prompt_tokens_details") or {}
            return Usage(
                input_tokens=counts.get("prompt_tokens") or 0,
                output_tokens=counts.get("completion_tokens") or 0,
                cache_read_tokens=details.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0,
                cache_write_tokens=details.get("cache_write_tokens") or 0,
            )
    return None


def delta(choice: Json, *, has_streamed: bool) -> Json:
    """A server that does not stream sends a `message`. One that does may repeat everything in one at the end."""
    if has_streamed:
        return choice.get("delta") or {}
    return choice.get("delta") or choice.get("message") or {}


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


def call_parts(delta: Json) -> Iterator[CallPart]:
    calls = delta.get("tool_calls") or []
    if not calls and delta.get("function_call"):
        calls = [{"function": delta["function_call"]}]
    for call in calls:
        function = call.get("function") or {}
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        yield CallPart(call.get("index"), str(call.get("id") or ""), function.get("name") or "", arguments)
