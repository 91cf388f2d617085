"""Asks a model for a reply of a certain form, and asks again while it is not of that form."""

import itertools
import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from ..errors import RefusedError
from ..events import Notice
from ..messages import AssistantMessage, Message, Reply, Request, UserMessage
from ..redaction import redact
from .prompts import prompt
from .run import Run

# How often a model is asked again after a reply that cannot be used.
MAX_BOUNCES = 2
# At zero, a second attempt would be the first one again.
RETRY_TEMPERATURE = 0.7
_MAX_STARTS_TRIED = 50
# A small model can run on for ever.
_SMALL_REPLY_TOKENS = 1500


def _lower_case(value: object) -> object:
    if isinstance(value, str):
        return value.strip().lower()
    return value


# For a word from a fixed list, in whatever case the model wrote it.
ANY_CASE = BeforeValidator(_lower_case)


class Shape(BaseModel):
    """The form of a JSON reply."""

    model_config = ConfigDict(str_strip_whitespace=True, defer_build=True)


Wanted = TypeVar("Wanted", bound=Shape)
Value = TypeVar("Value")


class UnusableReplyError(RefusedError):
    """The model was told what was wrong, and still gave nothing that could be used."""


class UnchangedError(RefusedError):
    """The model only copied the code that it was to change."""


def ask_until_usable(run: Run, request: Request, read: Callable[[str], Value], bounces: int = MAX_BOUNCES) -> Value:
    """`read` takes a reply's text, and raises RefusedError to say what is wrong with it."""
    while True:
        reply = run.ask_model(request, quiet=request.json_schema is not None)
        try:
            if reply.cut_off:
                raise RefusedError("the reply was cut off at the token limit")
            return read(reply.message.text)
        except RefusedError as error:
            problem = redact(str(error)).rstrip(".")
            is_copy = isinstance(error, UnchangedError)
        if bounces == 0:
            raise UnusableReplyError(problem)
        bounces -= 1
        run.trace.show(Notice(f"That reply cannot be used ({problem.splitlines()[0]}). Asking again."))
        if is_copy:  # With that reply in view, it would copy it again.
            request = replace(request, temperature=RETRY_TEMPERATURE)
        else:
            request = replace(request, messages=(*request.messages, *retry(reply, problem)))


def retry(reply: Reply, problem: str) -> list[Message]:
    said = reply.message
    if said.calls or not said.text.strip():
        said = AssistantMessage("(no text)")
    return [said, UserMessage(prompt("retry", problem=redact(problem)))]


def ask_for(
    run: Run, system: str, text: str, shape: type[Wanted], check: Callable[[Wanted], object] = lambda value: None
) -> Wanted:
    """`check` raises RefusedError for what the schema cannot know."""

    def read(reply: str) -> Wanted:
        try:
            value = shape.model_validate(json_object(reply, shape.model_fields))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors()[:5])
            raise RefusedError("; ".join(problems)) from None
        check(value)
        return value

    request = Request(system, (UserMessage(redact(text)),), json_schema=shape.model_json_schema())
    if run.capabilities.small:
        request = replace(request, max_output_tokens=_SMALL_REPLY_TOKENS, temperature=0)
    return ask_until_usable(run, request, read)


def json_object(text: str, keys: Collection[str]) -> dict[str, Any]:
    """The one object that has any of these keys. Prose or a code fence may stand around it."""
    found = _objects_in(text, keys)
    if not found:
        raise RefusedError(f"the reply holds no valid JSON object with {', '.join(keys)}")
    if any(value != found[0] for value in found):  # One may be an echo of the format, or a first thought.
        raise RefusedError("the reply holds several JSON objects, and must hold one")
    return found[0]


def _objects_in(text: str, keys: Collection[str]) -> list[dict[str, Any]]:
    """A null counts as a key that is left out."""
    decoder = json.JSONDecoder(strict=False, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if v is not None})
    found = []
    read_to = 0
    starts = (match.start() for match in re.finditer(r'\{\s*"', text) if match.start() >= read_to)
    for start in itertools.islice(starts, _MAX_STARTS_TRIED):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if any(key in value for key in keys):
            found.append(value)
            read_to = end
    return found
