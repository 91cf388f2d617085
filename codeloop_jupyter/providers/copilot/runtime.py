"""Copilot's runtime as a child process, with all of its own abilities off. It lives for one run."""

import asyncio
import logging
import os
import tempfile
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from copilot import CopilotClient, RuntimeConnection
from copilot.client import ModelCapabilities
from copilot.session import ProviderConfig

from ...errors import CodeLoopError, ProviderError
from ...events import FrontEnd, Notice
from ...messages import Reply, Request
from ...redaction import redact
from ...text import one_line
from .. import background
from ..assembler import Assembler, Delta
from ..failures import WireError
from .dialogue import Dialogue, Retry

Result = TypeVar("Result")

# The first start unpacks over 200 MB.
_ANSWER_SECONDS = 120
_EXIT_SECONDS = 3

# Without a handler, Python prints the SDK's tracebacks of failures that are reported here anyway.
logging.getLogger("copilot").addHandler(logging.NullHandler())


class Runtime:
    """The child process, and the one dialogue that it holds at a time."""

    def __init__(self, program: str, model: str, own_server: ProviderConfig | None, key: str) -> None:
        self._model = model
        self._server = own_server
        github_token = None
        if own_server and key:
            own_server["api_key"] = key
        elif key:
            github_token = key
        self._dialogue: Dialogue | None = None
        # The runtime stores whole conversations, and would read hooks and servers from the user's own folder.
        self._folder = tempfile.TemporaryDirectory(prefix="codeloop-copilot-", ignore_cleanup_errors=True)
        self._client = CopilotClient(
            connection=RuntimeConnection.for_stdio(path=program),
            mode="empty",
            base_directory=self._folder.name,
            working_directory=self._folder.name,
            env=_environment(model, own_server),
            github_token=github_token,
            use_logged_in_user=not (own_server or key),
            log_level="none",
        )

    def start(self, front_end: FrontEnd) -> None:
        _wait_for(self._client.start, front_end)

    def is_signed_in(self, front_end: FrontEnd) -> bool:
        return _wait_for(self._client.get_auth_status, front_end).isAuthenticated

    def models(self, front_end: FrontEnd) -> dict[str, ModelCapabilities]:
        return {
            model.id: model.capabilities
            for model in _wait_for(self._client.list_models, front_end)
            if not (model.policy and model.policy.state == "disabled")
        }

    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        assembler = Assembler(request, "copilot", on_text, front_end)

        def add(item: Delta | Retry) -> None:
            nonlocal assembler
            if isinstance(item, Retry):
                assembler = Assembler(request, "copilot", on_text, front_end)
                front_end.show(Notice(f"Copilot is repeating its request ({item.reason}).", "warning"))
            else:
                assembler.add(item)

        with _in_one_line():
            background.consume(self._deltas(request), add, front_end)
        reply = assembler.reply()
        if self._dialogue:
            self._dialogue.remember(request, reply.message)
        return reply

    def close(self) -> None:
        async def stop() -> None:
            try:
                await asyncio.wait_for(self._client.stop(), _EXIT_SECONDS)
            finally:
                await self._client.force_stop()

        with suppress(ProviderError):
            _wait_for(stop, background.Unattended())
        self._folder.cleanup()

    async def _deltas(self, request: Request) -> AsyncGenerator[Delta | Retry, None]:
        if self._dialogue and self._dialogue.is_continued_by(request):
            await self._dialogue.go_on(request)
        else:
            if self._dialogue:
                await self._dialogue.abandon()
            self._dialogue = Dialogue(self._client)
            await self._dialogue.begin(request, self._model, self._server)
        async for delta in self._dialogue.reply():
            yield delta


def _environment(model: str, own_server: ProviderConfig | None) -> dict[str, str]:
    # These would send prompts to another host than the one that the user agreed to.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("COPILOT_PROVIDER_")}
    environment["COPILOT_GITHUB_TELEMETRY_DISABLED"] = "true"
    if own_server:
        environment["COPILOT_OFFLINE"] = "true"
        environment["COPILOT_PROVIDER_BASE_URL"] = own_server["base_url"]
        environment["COPILOT_MODEL"] = model
    return environment


@contextmanager
def _in_one_line() -> Iterator[None]:
    try:
        yield
    except (CodeLoopError, WireError):
        raise
    except Exception as error:  # The SDK's errors have no public class in common.
        message = one_line(redact(str(error)).rstrip(". \n") or "it did not answer", 240)
        raise ProviderError(
            f"Copilot's runtime failed ({message}). Run again, or update it: `npm install -g @github/copilot`."
        ) from None


def _wait_for(call: Callable[[], Awaitable[Result]], front_end: FrontEnd) -> Result:
    with _in_one_line():
        return background.call(lambda: asyncio.wait_for(call(), _ANSWER_SECONDS), front_end)
