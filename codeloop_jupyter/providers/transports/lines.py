"""Reads a reply's events from its bytes, however the server frames them."""

import json
from collections.abc import AsyncIterator

from ..failures import WireError
from . import DONE, Json

MAX_EVENT_BYTES = 64 * 1024 * 1024


async def events(chunks: AsyncIterator[bytes]) -> AsyncIterator[Json]:
    """Takes server-sent events, JSON lines, and the one document of a server that does not stream."""
    spread: list[bytes] = []  # An event that takes several lines.
    size, is_event_stream = 0, False
    async for line in _lines(chunks):
        line = line.removeprefix(b"\xef\xbb\xbf")
        if line.startswith(b"error:"):
            raise WireError("answered", line.removeprefix(b"error:").decode(errors="replace"))
        is_event_stream |= line.startswith(b"data:")
        payload = line.removeprefix(b"data:").strip()
        if spread and not line.strip() and is_event_stream:
            yield _checked(json.loads(b"".join(spread)))
            spread, size = [], 0
        elif payload == b"[DONE]":
            yield DONE
        elif not spread and (event := _whole(payload)):
            yield _checked(event)
        elif spread or payload.startswith(b"{"):
            spread.append(payload)
            size = _within_limit(size + len(payload))
        elif payload.startswith(b"<"):
            raise WireError("garbled")  # A web page, such as a proxy's sign-in form.
    if spread:
        if not (event := _whole(b"".join(spread))):
            raise WireError("broken")
        yield _checked(event)


def _whole(payload: bytes) -> Json | None:
    try:
        return json.loads(payload) if payload.startswith(b"{") else None
    except ValueError:
        return None


def _checked(event: Json) -> Json:
    if event.get("error") or event.get("object") == "error":
        raise WireError("answered", event)
    return event


def _within_limit(size: int) -> int:
    if size > MAX_EVENT_BYTES:
        raise WireError("garbled")
    return size


async def _lines(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    # httpx's own aiter_lines also splits at U+2028, which JSON may hold unescaped.
    rest = bytearray()
    async for chunk in chunks:
        rest += chunk
        _within_limit(len(rest))
        if b"\n" in chunk:
            *lines, rest = rest.split(b"\n")
            for line in lines:
                yield bytes(line)
    if rest:
        yield bytes(rest)
