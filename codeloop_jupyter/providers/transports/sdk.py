"""What the official SDKs share: one generator wrote both, so their clients and errors are alike."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2

from ..failures import WireError, lost_connection
from . import JSON_HEADERS, Json, lines


class SdkClient:
    def __init__(self, package: Any, client: Any, headers: Json) -> None:
        self._package, self._client = package, client
        self._options = {"headers": JSON_HEADERS | headers}

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with self._wire_errors("unreachable"):
            if body is None:
                return await self._client.get(path, cast_to=object, options=self._options)
            return await self._client.post(path, cast_to=object, content=body, options=self._options)

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with self._wire_errors("unreachable"):
            kind = self._package.AsyncStream[Any]
            events = await self._client.post(
                path, cast_to=object, content=body, options=self._options, stream=True, stream_cls=kind
            )
        with self._wire_errors("broken"):
            async with events:
                # The SDK's own reader hides `[DONE]`, and takes a reply that is not streamed for an empty one.
                async for event in lines.events(events.response.aiter_bytes()):
                    yield event

    @contextmanager
    def _wire_errors(self, stage: str) -> Iterator[None]:
        try:
            yield
        except self._package.APIStatusError as error:
            raise WireError("answered", error.body, error.status_code, error.response.headers) from None
        except self._package.APIConnectionError as error:
            raise lost_connection(stage, error.__cause__ or error) from None
        except httpx2.RequestError as error:
            raise lost_connection(stage, error) from None
        except self._package.APIError as error:
            raise WireError("answered", error.body or error.message) from None
