"""Asks PRIMARY for one JSON object, and holds it to a schema."""

import itertools
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ...errors import RefusedError
from ...events import Notice
from ...messages import AssistantMessage, Message, Reply, Request, UserMessage
from ...redaction import redact
from ..loop import MAX_BOUNCES
from ..prompts import prompt
from ..run import Run

_MAX_STARTS_TRIED = 50

# For a word from a fixed list, in whatever case the model wrote it.
ANY_CASE = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Shape(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, defer_build=True)


Wanted = TypeVar("Wanted", bound=Shape)


class UnusableReplyError(RefusedError):
    """The model was told what was wrong, and still gave nothing that could be used."""


def _parsed(reply: Reply, shape: type[Wanted]) -> Wanted:
    if reply.cut_off:
        raise RefusedError("the reply was cut off at the token limit")
    found = _objects_in(reply.message.text, shape)
    if not found:
        raise RefusedError(f"the reply holds no valid JSON object with {', '.join(shape.model_fields)}")
    if any(value != found[0] for value in found):  # One may be an echo of the format, or a first thought.
        raise RefusedError("the reply holds several JSON objects, and must hold one")
    try:
        return shape.model_validate(found[0])
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors()[:5])
        raise RefusedError("; ".join(problems)) from None


def _objects_in(text: str, shape: type[Shape]) -> list[dict[str, object]]:
    """Prose or a code fence may stand around them. A null counts as a key that is left out."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None})
    found, read_to = [], 0
    starts = (match.start() for match in re.finditer(r'\{\s*"', text) if match.start() >= read_to)
    for start in itertools.islice(starts, _MAX_STARTS_TRIED):
        with suppress(ValueError, RecursionError):
            value, end = decoder.raw_decode(text, start)
            if value.keys() & shape.model_fields.keys():
                found.append(value)
                read_to = end
    return found


def ask_for(
    run: Run, system: str, text: str, shape: type[Wanted], check: Callable[[Wanted], object] = lambda value: None
) -> Wanted:
    """`check` raises RefusedError for what the schema cannot know."""
    messages: list[Message] = [UserMessage(redact(text))]
    limit = 1500 if run.capabilities.weak else None  # A small model can run on for ever.
    for attempt in range(MAX_BOUNCES + 1):
        request = Request(system, tuple(messages), max_output_tokens=limit, json_schema=shape.model_json_schema())
        reply = run.ask_model(request, quiet=True)
        try:
            value = _parsed(reply, shape)
            check(value)
        except RefusedError as error:
            problem = str(error).rstrip(".")
        else:
            return value
        if attempt < MAX_BOUNCES:
            run.trace.show(Notice(f"That reply cannot be used ({problem}). Asking again."))
        messages += retry(reply, problem)
    raise UnusableReplyError(problem)


def retry(reply: Reply, problem: str) -> list[Message]:
    said = reply.message if reply.message.text.strip() and not reply.message.calls else AssistantMessage("(no text)")
    return [said, UserMessage(prompt("single_shot_retry", problem=redact(problem)))]
