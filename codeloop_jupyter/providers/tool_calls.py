"""Puts tool calls together from the pieces in which they are streamed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from .history import json_object
from .transports import Json


@dataclass(frozen=True)
class CallPart:
    """A piece of a tool call. Pieces with the same slot belong together."""

    slot: object
    id: str = ""
    name: str = ""
    arguments: str = ""

    @property
    def opens_arguments(self) -> bool:
        return self.arguments.lstrip().startswith("{")


@dataclass
class Call:
    """A tool call, as far as it has arrived."""

    id: str
    name: str
    pieces: list[str] = field(default_factory=list)

    def parsed(self) -> Json | None:
        """The arguments, if they are complete."""
        if not self.pieces or self.pieces[-1].rstrip()[-1:] not in ("}", ""):
            return None
        return json_object("".join(self.pieces))

    def arguments(self) -> str:
        whole = "".join(self.pieces)
        if self.parsed() is not None:
            return whole
        if whole.strip() in ("", "null"):
            return "{}"
        if len(self.pieces) > 1 and self.pieces[-1].startswith(self.pieces[-2]) and json_object(self.pieces[-1]):
            return self.pieces[-1]  # Each piece held all that came before it.
        decoded = (json_object(f'{{"text": {whole}}}') or {}).get("text")
        if isinstance(decoded, str) and json_object(decoded) is not None:
            return decoded  # They were encoded twice.
        return whole


class Calls:
    """Sorts pieces into calls, although indexes and ids may be missing, shared, shifted or ever new."""

    def __init__(self, tool_names: Collection[str]) -> None:
        self._tool_names = tool_names
        self._by_slot: dict[object, Call] = {}
        self._calls: list[Call] = []

    def add(self, part: CallPart) -> None:
        call = self._candidate(part)
        if call is None:
            call = self._begin(part.id, part.name)
        elif self._begins_another(call, part):
            call = self._begin(part.id, part.name or call.name)
        elif part.opens_arguments and call.parsed() is not None:
            call.pieces.clear()  # The whole once more, or the real arguments after a first `{}`.
        elif part.name and part.name != call.name and not call.pieces:
            # The name comes in pieces, which may repeat the earlier ones.
            call.name += part.name.removeprefix(call.name)
        call.id = call.id or part.id
        call.name = call.name or part.name
        if part.arguments:
            call.pieces.append(part.arguments)
        self._by_slot[part.slot] = call

    def finished(self) -> list[Call]:
        for call in self._calls:
            # Kimi's and gpt-oss's own markup leaks into names.
            bare = re.sub(r"^functions\.|(:\d+|<\|.*)$", "", call.name.strip())
            if bare in self._tool_names:
                call.name = bare
        return self._calls

    def _begin(self, call_id: str, name: str) -> Call:
        self._calls.append(Call(call_id, name))
        return self._calls[-1]

    def _candidate(self, part: CallPart) -> Call | None:
        in_slot = self._by_slot.get(part.slot)
        if part.id and not (in_slot and in_slot.id == part.id):
            for call in reversed(self._calls):
                if call.id == part.id and part.name in ("", call.name):
                    return call
        if in_slot is None and self._calls and not (part.id or part.name) and self._calls[-1].parsed() is None:
            return self._calls[-1]  # The arguments come under another index than their name did.
        return in_slot

    def _begins_another(self, call: Call, part: CallPart) -> bool:
        if part.name and part.id and call.id and part.id != call.id:
            return part.opens_arguments or not part.arguments or part.name != call.name
        if part.name and call.name and part.name != call.name:
            return bool(call.pieces) or call.name in self._tool_names
        if not part.opens_arguments:
            return False
        earlier = call.parsed()
        return bool(earlier) and earlier != json_object(part.arguments)
