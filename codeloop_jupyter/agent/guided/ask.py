"""The two kinds of question in the guided loop: a decision, held to a schema, and a piece of code, in a fence."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from ...errors import RefusedError
from ...messages import Message, Request, UserMessage
from ...redaction import MARKER, redact
from ..context import tokens
from ..replies import ask_until_usable, json_object
from ..run import Run
from ..single_shot.edit_formats import whole_file

Value = TypeVar("Value")

_CODE_BLOCK = re.compile(r"^(`{3,})[^`\n]*\n.*?^\1`*[ \t]*$", re.MULTILINE | re.DOTALL)
_DECISION_TOKENS = 400
# Beyond twice the length of the code that is replaced.
_CODE_TOKENS = 600


def question(run: Run, text: str) -> UserMessage:
    """A message about the task, with the images that came with it."""
    text = redact(text)
    if MARKER in text:
        run.context.has_seen_redactions = True
    return UserMessage(text, run.task.images)


def decide(run: Run, system: str, messages: Sequence[Message], schema: dict[str, Any]) -> dict[str, Any]:
    def read(reply: str) -> dict[str, Any]:
        if not schema.get("required") and "".join(reply.split()) == "{}":
            return {}
        decision = json_object(reply, schema["properties"])
        _check(decision, schema)
        return decision

    request = Request(system, tuple(messages), json_schema=schema, temperature=0)
    return ask_until_usable(run, _limited(run, request, _DECISION_TOKENS), read)


def write_code(
    run: Run,
    system: str,
    messages: Sequence[Message],
    read: Callable[[str], Value],
    *,
    old_code: str = "",
    temperature: float = 0,
) -> Value:
    """`read` takes the code without its fence, and raises RefusedError to say what is wrong with it."""
    request = Request(system, tuple(messages), code_block_only="```" not in old_code, temperature=temperature)
    request = _limited(run, request, 2 * tokens.of_text(old_code) + _CODE_TOKENS)
    return ask_until_usable(
        run, request, lambda reply: read(whole_file(_through_first_block(reply), old_code)), bounces=1
    )


def _through_first_block(reply: str) -> str:
    """Where the server has no grammar to stop it, a model goes on with examples."""
    first = _CODE_BLOCK.search(reply)
    if first:
        return reply[: first.end()]
    return reply


def _limited(run: Run, request: Request, most_tokens: int) -> Request:
    """A small model can run on for ever. A large one may need the room to think."""
    if run.capabilities.small:
        return replace(request, max_output_tokens=most_tokens)
    return request


def _check(decision: dict[str, Any], schema: dict[str, Any]) -> None:
    """Not every server holds a reply to its schema."""
    for name in schema.get("required", ()):
        if name not in decision:
            raise RefusedError(f"it lacks `{name}`")
    for name, value in decision.items():
        choices = schema["properties"].get(name, {}).get("enum")
        if choices and value not in choices:
            raise RefusedError(f"`{name}` must be one of: {', '.join(map(str, choices[:20]))}")
