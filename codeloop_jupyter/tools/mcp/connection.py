"""One life of one MCP server, on a thread of its own so that Stop and time limits always work."""

import asyncio
import concurrent.futures
import logging
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any, TextIO, cast

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from ...errors import RefusedError
from ...text import one_line
from ...version import __version__
from .config import ServerConfig

MAX_TOOLS = 1000
_POLL_SECONDS = 0.05
_STDERR_TAIL_BYTES = 8192
_MAX_CAUSE = 500
# Node follows the error with a stack and its own version.
_ERROR_LINE = re.compile(r"^(?:[\w.]*(?:Error|Exception)\b|npm (?:error|ERR!) \d).*", re.MULTILINE)

# Without a handler, Python prints the SDK's tracebacks into the user's cell.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class SessionExpiredError(RefusedError):
    """The server no longer knows this connection, so it did not run the call."""


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}"
    if isinstance(error, ValidationError):
        problem = error.errors()[0]
        return f"its answer breaks the protocol at {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    return one_line(" ".join(str(error).split()), _MAX_CAUSE) or type(error).__name__


class Connection:
    """Starts a server or connects to it, and makes calls until it fails or is closed."""

    def __init__(self, config: ServerConfig, root: Path) -> None:
        self._config = config
        self._root = root
        self.tools: list[types.Tool] = []
        # Why it has ended. Empty while it is starting or serving.
        self.failure = ""
        self._client: Client | None = None
        self._http_refusal = ""
        self._settled = threading.Event()
        self._closing = threading.Event()
        self._loop = asyncio.new_event_loop()
        self._scope: anyio.CancelScope | None = None
        self._thread = threading.Thread(target=self._run, name="codeloop-mcp", daemon=True)
        self._thread.start()

    @property
    def is_ready(self) -> bool:
        return self._client is not None and not self.failure

    def wait_until_settled(self, deadline: float, check_stop: Callable[[], None]) -> None:
        while time.monotonic() < deadline and not self._settled.wait(_POLL_SECONDS):
            check_stop()

    def close(self, why: str = "it was closed") -> None:
        """Begin to end it. The SDK closes a child's input, and then kills its process group."""
        self.failure = self.failure or why
        self._closing.set()
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        if self._scope:
            self._scope.cancel()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        with tempfile.TemporaryFile("ab+") as self._stderr, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.run(self._serve(cast("TextIO", self._stderr)))
            except Exception as error:  # A server, a network or a spawn can fail in any way.
                self.failure = self.failure or self._explained(error)
            finally:
                self.failure = self.failure or "it ended"
                self._settled.set()

    def _explained(self, error: BaseException) -> str:
        last_words = ""
        with suppress(ValueError, OSError):  # Closed meanwhile.
            log = self._stderr
            log.seek(max(0, log.seek(0, os.SEEK_END) - _STDERR_TAIL_BYTES))
            output = log.read().decode(errors="replace").strip()
            last_words = one_line((_ERROR_LINE.findall(output) or output.split("\n"))[-1].strip(), _MAX_CAUSE)
        cause = self._http_refusal or _cause(error)
        if last_words:
            return f"{cause} (its last output: {last_words})"
        return cause

    async def _serve(self, stderr: TextIO) -> None:
        with anyio.CancelScope() as self._scope:
            if self._closing.is_set():
                return
            async with AsyncExitStack() as stack:
                identity = types.Implementation(name="codeloop", version=__version__)
                transport = await self._transport(stack, stderr)
                client = await stack.enter_async_context(Client(transport, client_info=identity, cache=None))
                self.tools = await _all_tools(client)
                self._client = client
                self._settled.set()
                await anyio.sleep_forever()

    async def _transport(self, stack: AsyncExitStack, stderr: TextIO) -> Any:
        config = self._config
        if config.url:
            # The call's own time limit applies, so that a quiet stream is never taken for a dead one.
            timeout = httpx2.Timeout(30, read=None)
            hooks = {"response": [self._note_refusal]}
            by_proxy = not config.is_on_this_machine
            http = httpx2.AsyncClient(headers=config.headers, timeout=timeout, event_hooks=hooks, trust_env=by_proxy)
            return streamable_http_client(config.url, http_client=await stack.enter_async_context(http))
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
        parameters = StdioServerParameters(
            command=os.path.expanduser(config.command),  # noqa: PTH111 - keeps a leading ./
            args=config.args,
            env={"PATH": path, **config.env},
            cwd=self._root / os.path.expanduser(config.cwd),  # noqa: PTH111 - never raises
        )
        return stdio_client(parameters, stderr)

    async def _note_refusal(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self._http_refusal = ""
            if response.status_code in (401, 403):
                self._http_refusal = f"HTTP {response.status_code}. Check its `headers`"

    def call(self, name: str, arguments: dict[str, Any], check_stop: Callable[[], None]) -> types.CallToolResult:
        if self._client is None or self.failure:
            raise RefusedError(self.failure or "it is still starting")
        deadline = time.monotonic() + self._config.timeout
        future = asyncio.run_coroutine_threadsafe(self._client.call_tool(name, arguments), self._loop)
        try:
            while not concurrent.futures.wait([future], _POLL_SECONDS).done:
                check_stop()
                if time.monotonic() > deadline:
                    self.close(f"it gave no answer in {self._config.timeout:g} s")
                if self.failure:
                    raise RefusedError(self.failure)
        finally:
            future.cancel()
        return self._result_of(future)

    def _result_of(self, future: "concurrent.futures.Future[types.CallToolResult]") -> types.CallToolResult:
        try:
            return future.result()
        except SessionNotFoundError:
            self.close("its session expired")
            raise SessionExpiredError(self.failure) from None
        except (ConnectionClosedError, concurrent.futures.CancelledError) as error:
            self.close(self._explained(error))
            raise RefusedError(self.failure) from None
        except (MCPError, RuntimeError, ValueError) as error:  # The last two: a result that breaks its own schema.
            raise RefusedError(self._http_refusal or _cause(error)) from None


async def _all_tools(client: Client) -> list[types.Tool]:
    if not client.server_capabilities.tools:
        return []
    tools: list[types.Tool] = []
    cursor = None
    for _ in range(MAX_TOOLS):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise ValueError(f"it lists more than {MAX_TOOLS:,} tools")
        cursor = page.next_cursor
        if not cursor:
            break
    return tools
