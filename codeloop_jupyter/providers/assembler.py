"""Turns any provider's deltas into a reply."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ..messages import AssistantMessage, Reply, Request, ToolCall, Usage
from .failures import WireError
from .history import json_object
from .think_filter import ThinkFilter


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class CallPart:
    """A piece of a tool call. Pieces with the same slot belong together."""

    slot: object
    id: str = ""
    name: str = ""
    arguments: str = ""


@dataclass(frozen=True)
class Keep:
    """JSON that the same model wants back with the message."""

    value: dict[str, Any]


@dataclass(frozen=True)
class Finish:
    cut_off: bool = False


Delta = Text | CallPart | Keep | Usage | Finish


@dataclass
class _Call:
    id: str
    name: str
    pieces: list[str] = field(default_factory=list)

    def is_followed_by(self, part: CallPart) -> bool:
        """Some servers put all their calls in one slot."""
        if part.name and part.id and self.id and part.id != self.id:
            return True
        return part.arguments.startswith("{") and json_object("".join(self.pieces)) is not None


class Assembler:
    def __init__(self, request: Request, opaque_key: str, on_text: Callable[[str], None]) -> None:
        self._request, self._opaque_key, self._on_text = request, opaque_key, on_text
        self._filter = ThinkFilter()
        self._text: list[str] = []
        self._calls: list[_Call] = []
        self._open_calls: dict[object, _Call] = {}
        self._names: dict[object, str] = {}
        self._kept: list[dict[str, Any]] = []
        self._usage = Usage()
        self._finish: Finish | None = None

    def add(self, delta: Delta) -> None:
        match delta:
            case Text(text):
                self._show(self._filter.feed(text))
            case CallPart():
                self._add_call_part(delta)
            case Keep(value):
                self._kept.append(value)
            case Usage():
                self._usage = replace(self._usage, **{name: n for name, n in vars(delta).items() if n})
            case Finish():
                self._finish = delta

    def reply(self) -> Reply:
        if self._finish is None:
            raise WireError("broken")
        self._show(self._filter.flush())
        opaque = {self._opaque_key: self._kept} if self._kept else {}
        message = AssistantMessage("".join(self._text), self._unique_calls(), opaque)
        return Reply(message, self._finish.cut_off, self._usage)

    def _show(self, text: str) -> None:
        if text:
            self._text.append(text)
            self._on_text(text)

    def _add_call_part(self, part: CallPart) -> None:
        name = self._names[part.slot] = part.name or self._names.get(part.slot, "")
        call = self._open_calls.get(part.slot)
        if call is None or call.is_followed_by(part):
            call = self._open_calls[part.slot] = _Call(part.id, name)
            self._calls.append(call)
        call.id, call.name = call.id or part.id, call.name or name
        call.pieces.append(part.arguments)

    def _unique_calls(self) -> tuple[ToolCall, ...]:
        earlier = (message for message in self._request.messages if isinstance(message, AssistantMessage))
        taken = {"", *(call.id for message in earlier for call in message.calls)}
        calls = []
        for call in self._calls:
            # Nine letters or digits suit every server; Mistral's takes nothing else.
            call_id = secrets.token_hex(5)[:9] if call.id in taken else call.id
            taken.add(call_id)
            calls.append(ToolCall(call_id, call.name, "".join(call.pieces) or "{}"))
        return tuple(calls)
