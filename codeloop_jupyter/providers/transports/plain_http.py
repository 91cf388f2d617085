"""httpx, for servers that have no SDK or need none."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx

from ..endpoint import Endpoint
from ..failures import WireError, lost_connection
from . import JSON_HEADERS, Json, http_options, lines


class Client:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        headers = JSON_HEADERS | ({"Authorization": f"Bearer {key}"} if key else {})
        self._url = endpoint.url
        self._http = httpx.AsyncClient(headers=headers, **http_options(endpoint))

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with _wire_errors("unreachable"):
            response = await self._http.request("POST" if body else "GET", self._url + path, content=body)
            await _check_status(response)
        return response.json()

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with _wire_errors("unreachable"):
            request = self._http.build_request("POST", self._url + path, content=body)
            response = await self._http.send(request, stream=True)
        with _wire_errors("broken"):
            async with aclosing(response):
                await _check_status(response)
                async for event in lines.events(response.aiter_bytes()):
                    yield event


async def _check_status(response: httpx.Response) -> None:
    if not response.is_success:
        await response.aread()
        raise WireError("answered", response.text, response.status_code, response.headers)


@contextmanager
def _wire_errors(stage: str) -> Iterator[None]:
    try:
        yield
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise lost_connection(stage, error) from None
