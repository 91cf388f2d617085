"""The HTTP client under every transport and SDK. There is one for each server, so that runs share connections."""

import ssl
from functools import cache
from urllib.parse import urlsplit

import httpx2

from ..endpoint import Endpoint
from ..failures import WireError

_CONNECT_SECONDS = 10.0
_WRITE_SECONDS = 60.0
_REMOTE_READ_SECONDS = 600.0


def http_client(endpoint: Endpoint) -> httpx2.AsyncClient:
    return _client(urlsplit(endpoint.url).scheme, endpoint.address, endpoint.remote_host is not None)


@cache
def _client(scheme: str, address: str, is_remote: bool) -> httpx2.AsyncClient:
    # A local model may read a long prompt for any length of time.
    read_seconds = _REMOTE_READ_SECONDS if is_remote else None
    verify: ssl.SSLContext | bool = True
    if scheme == "http":
        # Trusts nobody, and saves loading certificates that plain HTTP never uses.
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(_CONNECT_SECONDS, read=read_seconds, write=_WRITE_SECONDS),
        verify=verify,
        # Neither a proxy nor a redirect may take a prompt to a host that the user did not agree to.
        trust_env=is_remote,
        follow_redirects=False,
    )


def lost_connection(stage: str, cause: BaseException) -> WireError:
    """The stage is "unreachable" before a reply has begun, and "broken" after."""
    hung_up = isinstance(cause, httpx2.RemoteProtocolError | httpx2.ReadError | httpx2.WriteError)
    if hung_up and stage == "unreachable":
        return WireError("dropped", str(cause))
    return WireError(stage, str(cause))
