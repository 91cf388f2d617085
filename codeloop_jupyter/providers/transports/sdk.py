"""Requests through the official SDKs. One generator wrote both, so their clients and errors are alike."""

import asyncio
import json
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from urllib.parse import parse_qsl

import httpx2

from ..endpoint import Endpoint
from ..failures import WireError
from . import JSON_HEADERS, Json, lines
from .connections import http_client, lost_connection

# The SDKs insist on a key, even where its header is left out.
NO_KEY = "unused"


def client_options(endpoint: Endpoint) -> Json:
    """The arguments that every SDK client gets. The agent does the retrying, as it can show it and be stopped."""
    return {"base_url": endpoint.base_url, "http_client": http_client(endpoint), "max_retries": 0}


class SdkTransport:
    """Gives an SDK's client the body as bytes, which it passes on without walking them."""

    def __init__(self, sdk: ModuleType, client: Any, endpoint: Endpoint, omit: Iterable[str] = ()) -> None:
        """`omit` names headers that the client would send, and must not."""
        self._sdk = sdk
        self._client = client
        self._endpoint = endpoint
        own_names = {name.lower() for name in endpoint.headers}
        omitted = {name: sdk.omit for name in omit if name.lower() not in own_names}
        self._options: Json = {"headers": JSON_HEADERS | omitted | endpoint.headers}

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with self._wire_errors("unreachable"):
            if body is None:
                return await self._client.get(self._endpoint.with_query(path), cast_to=object, options=self._options)
            return await self._post(path, body)

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with self._wire_errors("unreachable"):
            stream = await self._post(path, body, stream=True, stream_cls=self._sdk.AsyncStream[object])
        with self._wire_errors("broken"):
            async with stream:
                async for event in self._events(stream):
                    yield event

    async def _post(self, path: str, body: bytes, **streaming: Any) -> Any:
        path = self._endpoint.with_query(path)
        return await self._client.post(path, cast_to=object, content=body, options=self._options, **streaming)

    def _events(self, stream: Any) -> AsyncIterator[Json]:
        # The SDK's own reader hides `[DONE]`, and takes a reply that is not streamed for an empty one.
        return lines.events(stream.response.aiter_bytes())

    @contextmanager
    def _wire_errors(self, stage: str) -> Iterator[None]:
        try:
            yield
        except self._sdk.APIStatusError as error:
            if error.response.is_success:  # The error came inside the stream.
                raise WireError("answered", error.body) from None
            raise WireError("answered", error.body, error.status_code, error.response.headers) from None
        except self._sdk.APIConnectionError as error:
            raise lost_connection(stage, error.__cause__ or error) from None
        except (httpx2.RequestError, httpx2.InvalidURL) as error:
            raise lost_connection(stage, error) from None
        except self._sdk.APIError as error:
            raise WireError("answered", error.body or error.message) from None


class CloudClaudeTransport(SdkTransport):
    """For Anthropic's clients of other clouds, which move the model from the body to the path and decode the stream."""

    def __init__(
        self,
        sdk: ModuleType,
        client: Any,
        endpoint: Endpoint,
        sign_in: Callable[[], None],
        decoding_errors: tuple[type[Exception], ...] = (),
    ) -> None:
        """`sign_in` gives the client current credentials before each request. It may block."""
        super().__init__(sdk, client, endpoint)
        self._sign_in = sign_in
        self._decoding_errors = decoding_errors

    async def _post(self, path: str, body: bytes, **streaming: Any) -> Any:
        await asyncio.to_thread(self._sign_in)
        # These clients know their route only without a query.
        options = self._options | {"params": dict(parse_qsl(self._endpoint.query))}
        return await self._client.post(path, cast_to=object, body=json.loads(body), options=options, **streaming)

    async def _events(self, stream: Any) -> AsyncIterator[Json]:
        try:
            async for event in stream:
                yield event
        except self._decoding_errors:
            raise WireError("garbled") from None
