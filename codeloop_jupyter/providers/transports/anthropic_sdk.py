"""The official Anthropic SDK."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from ..endpoint import Endpoint
from ..failures import WireError, lost_connection
from . import JSON_HEADERS, Json, http_options, lines
from .lean_import import client_parts

anthropic = client_parts(
    "anthropic", {"_client": ("AsyncAnthropic", "AsyncStream"), "_exceptions": ("APIError", "APIStatusError")}
)

_OPTIONS = {"headers": JSON_HEADERS}


class Client:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._sdk = anthropic.AsyncAnthropic(
            api_key=key,
            base_url=endpoint.url,
            max_retries=0,
            http_client=httpx2.AsyncClient(**http_options(endpoint)),
        )

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with _wire_errors("unreachable"):
            if body is None:
                return await self._sdk.get(path, cast_to=object)
            return await self._sdk.post(path, cast_to=object, content=body, options=_OPTIONS)

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with _wire_errors("unreachable"):
            events = await self._sdk.post(
                path,
                cast_to=object,
                content=body,
                options=_OPTIONS,
                stream=True,
                stream_cls=anthropic.AsyncStream[Any],
            )
        with _wire_errors("broken"):
            async with events:
                async for event in lines.events(events.response.aiter_bytes()):
                    yield event


@contextmanager
def _wire_errors(stage: str) -> Iterator[None]:
    try:
        yield
    except anthropic.APIStatusError as error:
        raise WireError("answered", error.body, error.status_code, error.response.headers) from None
    except (anthropic.APIError, httpx2.RequestError) as error:
        raise lost_connection(stage, error.__cause__ or error) from None
