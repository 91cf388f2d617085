"""The MCP servers of this process. Each starts on first use, and ends when the process does."""

import atexit
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mcp import types

from ...errors import UsageError
from ...events import Notice
from ...safety.gate import Gate
from ..base import Tool, ToolContext
from .config import ServerConfig, read_config
from .connection import Connection, SessionExpiredError
from .tool import tool_class

# A server that has failed before does not get a run's full patience again.
_RETRY_WAIT_SECONDS = 2.0
_CLOSE_SECONDS = 8.0


class Server:
    """One configured server, across its connections."""

    def __init__(self, name: str, config: ServerConfig, root: Path) -> None:
        self.name = name
        self.config = config
        self._root = root
        self._tools: list[type[Tool]] | None = None
        self._start(config.startup_timeout)

    def _start(self, patience: float) -> None:
        self.connection = Connection(self.config, self._root)
        self._wait_until = time.monotonic() + patience
        _connections.add(self.connection)

    def retry_if_it_never_started(self) -> None:
        if self._tools is None and self.connection.failure:
            self._start(min(_RETRY_WAIT_SECONDS, self.config.startup_timeout))

    def tools(self, check_stop: Callable[[], None]) -> list[type[Tool]] | None:
        """None until it has started once. After that they stay on offer, and a call restarts it if need be."""
        if self._tools is None:
            self.connection.wait_until_settled(self._wait_until, check_stop)
            if self.connection.is_ready:
                self._tools = [tool_class(self.name, self.config, tool, self.call) for tool in self.connection.tools]
        return self._tools

    def call(self, name: str, arguments: dict[str, Any], check_stop: Callable[[], None]) -> types.CallToolResult:
        try:
            return self._connected(check_stop).call(name, arguments, check_stop)
        except SessionExpiredError:
            return self._connected(check_stop).call(name, arguments, check_stop)

    def _connected(self, check_stop: Callable[[], None]) -> Connection:
        if self.connection.failure:
            self._start(max(self.config.startup_timeout, self.config.timeout))
        self.connection.wait_until_settled(self._wait_until, check_stop)
        return self.connection


_servers: dict[tuple[Path, str], Server] = {}
# Also those that are still ending. A connection's thread keeps it alive.
_connections: weakref.WeakSet[Connection] = weakref.WeakSet()
# By run: a run tries each server once, and warns of it once.
_tools_by_run: weakref.WeakKeyDictionary[Gate, list[type[Tool]]] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def _entries(given: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Another client's whole file may have been pasted, with `mcpServers` around the entries."""
    inner = {name: entry for name, entry in given.get("mcpServers", {}).items() if isinstance(entry, dict)}
    return {name: entry for name, entry in given.items() if not (inner and name == "mcpServers")} | inner


def _started(context: ToolContext) -> list[Server]:
    """Start all that the settings name, side by side, and end those that they no longer name."""
    root = context.workspace.root
    configs = {}
    for name, entry in _entries(context.settings.mcp_servers).items():
        if entry.get("disabled") is not True and entry.get("enabled") is not False:
            try:
                configs[name] = read_config(entry, root)
            except UsageError as error:
                _warn(context, name, f"is not set up right: {error}.")
    with _lock:
        for (folder, name), server in list(_servers.items()):
            if folder == root and configs.get(name) != server.config:
                _servers.pop((folder, name)).connection.close()
        for name, config in configs.items():
            if (root, name) in _servers:
                _servers[root, name].retry_if_it_never_started()
            else:
                _servers[root, name] = Server(name, config, root)
        return [_servers[root, name] for name in configs]


def _warn(context: ToolContext, name: str, problem: str) -> None:
    context.gate.front_end.show(Notice(f"The MCP server {name} {problem}", "warning"))


def tools_of_all(context: ToolContext) -> list[type[Tool]]:
    if context.gate not in _tools_by_run:
        found: list[type[Tool]] = []
        for server in _started(context):
            tools = server.tools(context.check_stop)
            failure = server.connection.failure
            if tools is not None:
                found += tools
            elif failure:
                _warn(context, server.name, f"did not start: {failure}. Going on without it.")
            else:
                advice = "Its tools are offered once it is up; its `startup_timeout` sets the wait."
                _warn(context, server.name, f"is still starting. Going on without it. {advice}")
        _tools_by_run[context.gate] = found
    return _tools_by_run[context.gate]


@atexit.register
def close_all() -> None:
    with _lock:
        _servers.clear()
        connections = list(_connections)
    for connection in connections:
        connection.close()
    for connection in connections:
        connection.join(_CLOSE_SECONDS)
