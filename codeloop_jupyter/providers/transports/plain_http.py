"""Requests to servers that have no SDK or need none."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager
from typing import Any

import httpx2

from ..endpoint import Endpoint
from ..failures import WireError
from . import JSON_HEADERS, Json, lines
from .connections import http_client, lost_connection


class PlainHttp:
    """Sends JSON, with the key as a bearer token."""

    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._endpoint = endpoint
        self._http = http_client(endpoint)
        self._headers = httpx2.Headers(JSON_HEADERS)
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._headers.update(endpoint.headers)

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with _wire_errors("unreachable"):
            response = await self._http.send(self._request(path, body))
            await _check_status(response)
        return response.json()

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with _wire_errors("unreachable"):
            response = await self._http.send(self._request(path, body), stream=True)
        with _wire_errors("broken"):
            async with aclosing(response):
                await _check_status(response)
                async for event in lines.events(response.aiter_bytes()):
                    yield event

    def _request(self, path: str, body: bytes | None) -> httpx2.Request:
        url = self._endpoint.base_url + self._endpoint.with_query(path)
        method = "POST" if body else "GET"
        return self._http.build_request(method, url, content=body, headers=self._headers)


async def _check_status(response: httpx2.Response) -> None:
    if not response.is_success:
        await response.aread()
        raise WireError("answered", response.text, response.status_code, response.headers)


@contextmanager
def _wire_errors(stage: str) -> Iterator[None]:
    try:
        yield
    except (httpx2.RequestError, httpx2.InvalidURL) as error:
        raise lost_connection(stage, error) from None
