"""Asks PRIMARY for one JSON object, and holds it to a schema."""

import json
import re
from collections.abc import Callable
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
    text = reply.message.text
    # Prose or a code fence may stand around it.
    for start in list(re.finditer(r'\{\s*"', text))[:_MAX_STARTS_TRIED]:
        try:
            value, _ = json.JSONDecoder(strict=False).raw_decode(text, start.start())
        except (ValueError, RecursionError):
            continue
        if value.keys() & shape.model_fields.keys():
            try:
                return shape.model_validate(value)
            except ValidationError as error:
                problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
                raise RefusedError("; ".join(problems)) from None
    raise RefusedError(f"the reply holds no valid JSON object with {', '.join(shape.model_fields)}")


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
