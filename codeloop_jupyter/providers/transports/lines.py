"""Reads a reply's events from its bytes, however the server frames them."""

import codecs
import json
from collections.abc import AsyncIterator

from ..failures import WireError
from . import DONE, Json

MAX_EVENT_BYTES = 64 * 1024 * 1024


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """Takes server-sent events, JSON lines, and the one document of a server that does not stream."""
    pending = bytearray()  # An event that takes several lines.
    is_event_stream = False
    async for line in _lines(chunks):
        line = line.removeprefix(codecs.BOM_UTF8)
        if line.startswith(b"error:"):
            raise WireError("answered", line.removeprefix(b"error:").decode(errors="replace"))
        if line.startswith(b"data:"):
            is_event_stream = True
        payload = line.removeprefix(b"data:").strip()
        if pending and not line.strip() and is_event_stream:
            yield _checked(json.loads(pending))
            pending.clear()
        elif payload == b"[DONE]":
            yield DONE
        elif pending:
            pending += payload
            _check_size(pending)
        elif payload.startswith(b"{"):
            event = _parsed(payload)
            if event:
                yield _checked(event)
            else:
                pending += payload
        elif payload.startswith(b"<"):
            raise WireError("garbled")  # A web page, such as a proxy's sign-in form.
    if pending:
        event = _parsed(bytes(pending))
        if not event:
            raise WireError("broken")
        yield _checked(event)


def _parsed(payload: bytes) -> Json | None:
    try:
        event: Json = json.loads(payload)
    except ValueError:
        return None
    return event


def _checked(event: Json) -> Json:
    if event.get("error") or event.get("object") == "error":
        raise WireError("answered", event)
    return event


def _check_size(event: bytearray) -> None:
    if len(event) > MAX_EVENT_BYTES:
        raise WireError("garbled")


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    # The HTTP client's own aiter_lines also splits at U+2028, which JSON may hold unescaped.
    rest = bytearray()
    async for chunk in chunks:
        rest += chunk
        _check_size(rest)
        if b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            for line in lines:
                yield bytes(line)
    if rest:
        yield bytes(rest)
