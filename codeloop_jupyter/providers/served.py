"""What all providers share whose model sits behind HTTP."""

import asyncio
import json
from abc import abstractmethod
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing, suppress
from functools import partial
from typing import Any, TypeVar

from pydantic_core import PydanticSerializationError, to_json

from ..errors import ProviderError
from ..events import FrontEnd
from ..messages import PerMessage, Reply, Request
from ..settings import Settings
from ..text import one_line
from . import background, failures, history, keys, mending, transports
from .assembler import Assembler, Delta
from .base import Capabilities, Check, Provider
from .dialects import Dialect
from .endpoint import Endpoint
from .failures import WireError
from .refusals import Refusals
from .transports import Json, TransportName

Result = TypeVar("Result")

LOOK_UP_SECONDS = 20.0
# What reading JSON of an unexpected shape raises.
_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError)


class ServedProvider(Provider):
    transport: TransportName = "plain_http"
    endpoint: Endpoint

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._refusals = Refusals()
        self._tidier, self._parts = history.Tidier(), PerMessage[list[Json]]()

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
        self._refusals.takes_images = capabilities.images
        return capabilities

    def context_window(self, front_end: FrontEnd) -> int | None:
        with suppress(ProviderError):  # A gateway may have no listing. Its refusals will show the limit.
            return self._ask_window(front_end)
        return None

    def _ask_window(self, front_end: FrontEnd) -> int | None:
        return None

    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        while True:
            allowed = self._refusals.allowed(request)
            try:
                return self._explained(partial(self._exchange, allowed, on_text, front_end), front_end, may_retry=True)
            except ProviderError as error:
                if not self._refusals.learn(error, allowed):
                    raise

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

    def _exchange(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd, key: str) -> Reply:
        dialect, refusals = self._dialect(), self._refusals
        tidy = self._tidier.tidy(request, images=refusals.takes_images, id_pattern=dialect.id_pattern)
        body = mending.without(refusals.fields, dialect.body(tidy, self._parts.map(dialect.parts, tidy.messages)))
        assembler = Assembler(request, dialect.opaque_key, on_text, front_end)
        try:
            background.consume(self._deltas(dialect, _encoded(body), key), assembler.add, front_end)
        except WireError as failure:
            if not (name := mending.refused_field(failure, body)):
                raise
            refusals.fields.add(name)
            return self._exchange(request, on_text, front_end, key)
        return assembler.reply()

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

    def _explained(self, attempt: Callable[[str], Result], front_end: FrontEnd, *, may_retry: bool = False) -> Result:
        """Make an attempt with the key in hand. If there is none and the server wants one, ask and repeat."""
        key = self._key()
        try:
            return _once_more_if_dropped(attempt, key)
        except WireError as failure:
            error = failures.explain(failure, self.endpoint, self.model, key, may_retry=may_retry)
        if isinstance(error, failures.KeyRejectedError):
            if self.endpoint.key_variable and not key:
                keys.ask(self.endpoint, front_end)
                return self._explained(attempt, front_end, may_retry=may_retry)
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
    return Check("tool calling", "warning", "This model cannot call tools natively, so it writes its calls as text.")


def some_names(names: Sequence[str]) -> str:
    return one_line(", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else ""))


def _encoded(body: Json) -> bytes:
    try:
        return to_json(body)
    except PydanticSerializationError:
        # A file's name can hold a lone surrogate, which no API accepts.
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
