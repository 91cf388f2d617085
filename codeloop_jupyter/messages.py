"""A conversation with a model, in a form that no provider owns."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

Value = TypeVar("Value")


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    # As the model wrote it, so it may not be JSON at all.
    arguments: str

    @staticmethod
    def of(name: str, /, **arguments: object) -> "ToolCall":
        """A call that came with no id of its own."""
        return ToolCall(new_call_id(), name, json.dumps(arguments, ensure_ascii=False))


def new_call_id() -> str:
    # Nine letters or digits suit every server; Mistral's takes nothing else.
    return secrets.token_hex(5)[:9]


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    name: str
    content: str
    is_error: bool = False
    images: tuple[Image, ...] = ()


@dataclass(frozen=True)
class UserMessage:
    text: str
    images: tuple[Image, ...] = ()
    role: Literal["user"] = "user"


@dataclass(frozen=True)
class AssistantMessage:
    text: str
    calls: tuple[ToolCall, ...] = ()
    # JSON that an API wants back as it came (signed reasoning), under a key of the provider's choice.
    opaque: dict[str, Any] = field(default_factory=dict)
    role: Literal["assistant"] = "assistant"


@dataclass(frozen=True)
class ToolResults:
    """One result for each call of the assistant message before it, in the same order."""

    results: tuple[ToolResult, ...]
    role: Literal["tool"] = "tool"


Message = UserMessage | AssistantMessage | ToolResults


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Request:
    system: str
    messages: tuple[Message, ...]
    tools: tuple[ToolSpec, ...] = ()
    # Asks for a reply that is one fenced code block. Servers with constrained decoding enforce it.
    code_block_only: bool = False
    max_output_tokens: int | None = None
    # Asks for a reply that is one JSON object of this schema. Not every server enforces it, so the prompt must ask too.
    json_schema: dict[str, Any] | None = None
    # For servers of open models only, as the hosted APIs refuse it for some of theirs.
    temperature: float | None = None


@dataclass(frozen=True)
class Usage:
    # Including those read from and written to the provider's cache.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(count + getattr(other, name) for name, count in vars(self).items()))


@dataclass(frozen=True)
class Reply:
    message: AssistantMessage
    # True when the token limit ended the reply, so that its last part is incomplete.
    cut_off: bool = False
    usage: Usage = Usage()
    # True when it was cut off for saying the same thing over and over.
    repeated_itself: bool = False


class PerMessage(Generic[Value]):
    """Works something out once for each message, so that a request costs no more as its conversation grows."""

    def __init__(self) -> None:
        self._messages: tuple[Message, ...] = ()
        self._values: list[Value] = []

    def map(self, work_out: Callable[[Message], Value], messages: tuple[Message, ...]) -> list[Value]:
        # The last may have been merged with a newer one since. Comparing identical objects is instant.
        known = max(len(self._messages) - 1, 0)
        if messages[:known] != self._messages[:known]:
            known = 0
        self._values = [*self._values[:known], *map(work_out, messages[known:])]
        self._messages = messages
        return self._values
