"""What all providers share whose model sits behind HTTP."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from ..errors import ProviderError
from ..events import FrontEnd
from ..messages import Reply, Request
from ..settings import Settings
from ..text import one_line
from . import background, failures, history, keys, transports
from .assembler import Assembler, Delta
from .base import Capabilities, Check, Provider
from .dialects import Dialect
from .endpoint import Endpoint
from .failures import WireError
from .transports import Json, TransportName

Result = TypeVar("Result")

LOOK_UP_SECONDS = 20.0
# What reading JSON of an unexpected shape raises.
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


class ServedProvider(Provider):
    transport: TransportName = "plain_http"
    endpoint: Endpoint

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = settings.model or ""
        self._images = False
        self._takes_schemas = True

    @abstractmethod
    def _inspect(self, front_end: FrontEnd) -> Capabilities:
        """Settle which model serves, and learn what it can do."""

    @abstractmethod
    def _dialect(self) -> Dialect: ...

    def _verify(self, front_end: FrontEnd) -> Capabilities:
        """As _inspect, but sure to put the key and the model's name to the server."""
        return self._inspect(front_end)

    @property
    def remote_host(self) -> str | None:
        return self.endpoint.remote_host

    def open(self, front_end: FrontEnd) -> Capabilities:
        if self.endpoint.key_required and not self._key():
            keys.ask(self.endpoint, front_end)
        capabilities = self._inspect(front_end)
        self._images = capabilities.images
        return capabilities

    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        if not self._takes_schemas:
            request = replace(request, json_schema=None)
        try:
            return self._exchange(request, on_text, front_end)
        except failures.SchemaRefusedError:
            if not request.json_schema:
                raise
            self._takes_schemas = False
            return self.reply(request, on_text, front_end)
        except failures.ReasoningRefusedError:
            # Signatures lapse when earlier turns are shortened, or the account changes.
            return self._exchange(history.without_opaque(request), on_text, front_end)
        except failures.ImagesRefusedError:
            if not (self._images and history.has_images(request)):
                raise
            self._images = False
            return self._exchange(request, on_text, front_end)

    def checks(self, contact_remote: bool) -> list[Check]:
        endpoint, checks = self.endpoint, []
        try:
            if self._key():
                source = "set in " + endpoint.key_variable
                checks.append(
                    Check("key", "ok", source if keys.from_environment(endpoint.key_variable) else "typed in")
                )
            elif endpoint.key_required:
                return [Check("key", "error", f"Set {endpoint.key_variable}, or type the key when a run asks.")]
            if self.remote_host and not contact_remote:
                return [*checks, Check("server", "warning", f"{self.remote_host} was not contacted")]
            capabilities = self._verify(background.Unattended())
        except failures.KeyRejectedError as error:
            return [Check("key", "error", str(error))]
        except (failures.UnreachableError, failures.NotFoundError) as error:
            return [*checks, Check("server", "error", str(error))]
        except ProviderError as error:
            return [*checks, Check("model", "error", str(error))]
        return [
            *checks,
            Check("server", "ok", f"{endpoint.address} answers" + (" and accepts the key" if checks else "")),
            Check("model", "ok", self.model),
            tool_calling_check(capabilities),
        ]

    def _key(self) -> str:
        return keys.find(self.endpoint)

    def _exchange(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        def attempt(key: str) -> Reply:
            dialect = self._dialect()
            body = _encoded(dialect.body(history.tidy(request, images=self._images, id_pattern=dialect.id_pattern)))
            assembler = Assembler(request, dialect.opaque_key, on_text)
            background.consume(self._deltas(dialect, body, key), assembler.add, front_end)
            return assembler.reply()

        return self._explained(attempt, front_end)

    async def _deltas(self, dialect: Dialect, body: bytes, key: str) -> AsyncGenerator[Delta, None]:
        transport = await transports.connect(self.transport, self.endpoint, key)
        try:
            async with aclosing(transport.stream(dialect.path, body)) as events:
                async for event in events:
                    for delta in dialect.deltas(event):
                        yield delta
        except _WRONG_SHAPE:
            raise WireError("garbled") from None

    def _look_up(
        self,
        path: str,
        read: Callable[[Any], Result],
        front_end: FrontEnd,
        body: Json | None = None,
        seconds: float = LOOK_UP_SECONDS,
    ) -> Result:
        """Fetch one JSON document, and return what `read` makes of it."""

        async def fetch(key: str) -> AsyncGenerator[Result, None]:
            transport = await transports.connect(self.transport, self.endpoint, key)
            try:
                yield read(await asyncio.wait_for(transport.fetch(path, _encoded(body) if body else None), seconds))
            except TimeoutError:
                raise WireError("unreachable", "timed out") from None
            except _WRONG_SHAPE:
                raise WireError("garbled") from None

        def attempt(key: str) -> Result:
            results: list[Result] = []
            background.consume(fetch(key), results.append, front_end)
            return results[0]

        return self._explained(attempt, front_end)

    def _explained(self, attempt: Callable[[str], Result], front_end: FrontEnd) -> Result:
        """Make an attempt with the key in hand. If there is none and the server wants one, ask and repeat."""
        key = self._key()
        try:
            return _once_more_if_dropped(attempt, key)
        except WireError as failure:
            error = failures.explain(failure, self.endpoint, self.model, key)
        if isinstance(error, failures.KeyRejectedError):
            if self.endpoint.key_variable and not key:
                keys.ask(self.endpoint, front_end)
                return self._explained(attempt, front_end)
            keys.forget(self.endpoint)
        raise error

    def _no_such_model(self, served: Sequence[str]) -> ProviderError:
        cure = self.endpoint.if_no_model.replace("MODEL", self.model)
        others = f" It has {some_names(served)}." if served else ""
        return ProviderError(one_line(f"{self.endpoint.label} has no model named {self.model}.{others} {cure}"))


def _once_more_if_dropped(attempt: Callable[[str], Result], key: str) -> Result:
    """A server may close a kept connection just as it is reused. llama-server often does."""
    try:
        return attempt(key)
    except WireError as failure:
        if failure.kind != "dropped":
            raise
    return attempt(key)


def tool_calling_check(capabilities: Capabilities) -> Check:
    if capabilities.tool_calling:
        return Check("tool calling", "ok", "on")
    return Check("tool calling", "warning", "This model cannot call tools, so a run is a single-shot edit.")


def some_names(names: Sequence[str]) -> str:
    return one_line(", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else ""))


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        # A file's name can hold a lone surrogate, which no API accepts.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
