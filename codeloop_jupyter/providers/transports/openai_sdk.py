"""The official OpenAI SDK."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import openai

from ..endpoint import Endpoint
from ..failures import WireError, lost_connection
from . import JSON_HEADERS, Json, http_options, lines


class Client:
    def __init__(self, endpoint: Endpoint, key: str) -> None:
        self._sdk = openai.AsyncOpenAI(
            # The SDK insists on a key, even where its header is left out.
            api_key=key or "unused",
            base_url=endpoint.url,
            max_retries=0,
            http_client=openai.DefaultAsyncHttpxClient(**http_options(endpoint)),
        )
        no_key = {} if key else {"Authorization": openai.omit}
        self._options: openai.RequestOptions = {"headers": {**JSON_HEADERS, **no_key}}

    async def fetch(self, path: str, body: bytes | None) -> Any:
        with _wire_errors("unreachable"):
            if body is None:
                return await self._sdk.get(path, cast_to=object, options=self._options)
            return await self._sdk.post(path, cast_to=object, content=body, options=self._options)

    async def stream(self, path: str, body: bytes) -> AsyncGenerator[Json, None]:
        with _wire_errors("unreachable"):
            events = await self._sdk.post(
                path,
                cast_to=object,
                content=body,
                options=self._options,
                stream=True,
                stream_cls=openai.AsyncStream[Any],
            )
        with _wire_errors("broken"):
            async with events:
                # The SDK's own reader hides `[DONE]`, and takes a reply that is not streamed for an empty one.
                async for event in lines.events(events.response.aiter_bytes()):
                    yield event


@contextmanager
def _wire_errors(stage: str) -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise WireError("answered", error.body, error.status_code, error.response.headers) from None
    except openai.APIConnectionError as error:
        raise lost_connection(stage, error.__cause__) from None
    except httpx2.RequestError as error:
        raise lost_connection(stage, error) from None
    except openai.APIError as error:
        raise WireError("answered", error.body or error.message) from None
