"""How JSON gets to a server and back. Each module has a class `Client`, and is imported on first use."""

import asyncio
import gc
import importlib
import ssl
from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

from ...redaction import redact
from ..endpoint import Endpoint
from ..failures import WireError

Json = dict[str, Any]
TransportName = Literal["anthropic_sdk", "openai_sdk", "plain_http"]

JSON_HEADERS = {"Content-Type": "application/json"}
CONNECT_SECONDS = 10.0
# Stands for the `[DONE]` that closes an OpenAI-style stream.
DONE: Json = {"type": "[DONE]"}


class Transport(Protocol):
    """Both calls raise WireError. Bodies are bytes, which the SDKs pass on without walking them."""

    async def fetch(self, path: str, body: bytes | None) -> Any: ...

    def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]: ...


_connected: dict[tuple[TransportName, str, str], Transport] = {}


async def connect(name: TransportName, endpoint: Endpoint, key: str) -> Transport:
    identity = (name, endpoint.url, key)
    if identity not in _connected:
        # An SDK takes a second or two to import, and Stop must work meanwhile.
        _connected[identity] = await asyncio.to_thread(_create, name, endpoint, key)
    return _connected[identity]


def _create(name: TransportName, endpoint: Endpoint, key: str) -> Transport:
    # The SDKs define thousands of classes, which the collector would walk again and again.
    collecting = gc.isenabled()
    gc.disable()
    try:
        client: Transport = importlib.import_module(f"{__name__}.{name}").Client(endpoint, key)
        return client
    except (ImportError, OSError, ValueError) as error:
        raise WireError("unusable", redact(str(error))) from None
    finally:
        if collecting:
            gc.enable()


def http_options(endpoint: Endpoint) -> dict[str, Any]:
    """Arguments for an httpx client."""
    remote = endpoint.remote_host is not None
    options: dict[str, Any] = {
        # A local model may read a long prompt for any length of time.
        "timeout": (CONNECT_SECONDS, 600.0 if remote else None, 60.0, CONNECT_SECONDS),
        # Neither a proxy nor a redirect may take a prompt to a host that the user did not agree to.
        "trust_env": remote,
        "follow_redirects": False,
    }
    if endpoint.url.startswith("http:"):
        # Trusts nobody, and saves loading certificates that plain HTTP never uses.
        options["verify"] = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return options
