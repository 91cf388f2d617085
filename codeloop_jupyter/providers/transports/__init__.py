"""How JSON gets to a server and back. The modules here import HTTP libraries, so they are imported on first use."""

from collections.abc import AsyncGenerator
from typing import Any, Protocol

Json = dict[str, Any]

JSON_HEADERS = {"Content-Type": "application/json"}
# Stands for the `[DONE]` that closes an OpenAI-style stream.
DONE: Json = {"type": "[DONE]"}


class Transport(Protocol):
    """A client of one server. Both calls raise WireError."""

    async def fetch(self, path: str, body: bytes | None) -> Any: ...

    def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]: ...
