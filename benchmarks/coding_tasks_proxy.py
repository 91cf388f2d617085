"""A proxy in front of the model's server, so that every tool's tokens are counted in the same way."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

COUNTS = ("requests", "input_tokens", "output_tokens", "estimated_requests")
# The names that Ollama, OpenAI and Anthropic give to the parts of each count.
_INPUT = (
    "prompt_eval_count",
    "prompt_tokens",
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_OUTPUT = ("eval_count", "completion_tokens", "output_tokens")
_CHAT_PATHS = ("/api/chat", "/chat/completions", "/responses", "/messages")
_OF_ONE_HOP = {"host", "connection", "content-length", "accept-encoding", "transfer-encoding"}
_BYTES_PER_TOKEN = 4


@dataclass(frozen=True)
class Overrides:
    """What the proxy sets in every tool's requests."""

    ollama_options: dict[str, Any] = field(default_factory=dict)
    openai_options: dict[str, Any] = field(default_factory=dict)
    reply_limit: int | None = None

    def applied(self, path: str, request: dict[str, Any]) -> dict[str, Any]:
        if path.endswith("/api/chat"):
            options = request.get("options", {}) | self.ollama_options
            return request | {"options": self._limited(options, "num_predict")}
        if path.endswith("/responses"):
            return self._limited(request, "max_output_tokens")
        if path.endswith("/chat/completions"):
            request = request | self.openai_options
            if request.get("stream"):
                request["stream_options"] = {"include_usage": True}
        if "max_completion_tokens" in request:
            return self._limited(request, "max_completion_tokens")
        return self._limited(request, "max_tokens")

    def _limited(self, values: dict[str, Any], name: str) -> dict[str, Any]:
        if self.reply_limit is None or 0 < (values.get(name) or 0) < self.reply_limit:
            return values
        return values | {name: self.reply_limit}


def _events(reply: str) -> list[dict[str, Any]]:
    """The objects in one JSON document, in JSON lines or in server-sent events."""
    with suppress(ValueError):
        return [json.loads(reply)]
    events = []
    for line in reply.split("\n"):
        with suppress(ValueError):
            events.append(json.loads(line.removeprefix("data:")))
    return events


def counted(request: bytes, reply: str) -> dict[str, int]:
    """The tokens that a reply reports. Where it was cut short before its report, an estimate that is marked so."""
    events = _events(reply)
    reported: dict[str, int] = {}
    for event in events:
        usages = [event, event.get("usage") or {}]
        for holder in ("message", "response"):
            if isinstance(event.get(holder), dict):
                usages.append(event[holder].get("usage") or {})
        # A stream's later figures replace its earlier ones.
        for usage in usages:
            reported |= {name: usage[name] for name in _INPUT + _OUTPUT if usage.get(name)}

    count = dict.fromkeys(COUNTS, 0) | {"requests": 1}
    # llama.cpp gives running totals in every event, if it is asked for timings_per_token.
    timings = [event["timings"] for event in events if "timings" in event]
    if reported:
        count["input_tokens"] = sum(reported.get(name, 0) for name in _INPUT)
        count["output_tokens"] = sum(reported.get(name, 0) for name in _OUTPUT)
    elif timings:
        count["input_tokens"] = timings[-1]["prompt_n"] + timings[-1].get("cache_n", 0)
        count["output_tokens"] = timings[-1]["predicted_n"]
    else:
        count["input_tokens"] = len(request) // _BYTES_PER_TOKEN
        count["output_tokens"] = len(events)
        count["estimated_requests"] = 1
    return count


class Proxy(ThreadingHTTPServer):
    """Forwards requests to the model's server, and keeps a count for each."""

    daemon_threads = False  # Closing then waits for the count of a request that was cut short.

    def __init__(self, upstream: str, overrides: Overrides) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = urlsplit(upstream)
        self.overrides = overrides
        self.counts: list[dict[str, int]] = []
        self.url = f"http://127.0.0.1:{self.server_port}{self.upstream.path.rstrip('/')}"

    def connect(self) -> HTTPConnection:
        kinds = {"http": HTTPConnection, "https": HTTPSConnection}
        connection = kinds[self.upstream.scheme](self.upstream.netloc)
        connection.connect()
        return connection


class _Handler(BaseHTTPRequestHandler):
    """One request, whose reply is passed on as it arrives."""

    server: Proxy

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        path = urlsplit(self.path).path
        is_chat = path.endswith(_CHAT_PATHS)
        if is_chat:
            body = json.dumps(self.server.overrides.applied(path, json.loads(body))).encode()
        headers = {name: value for name, value in self.headers.items() if name.lower() not in _OF_ONE_HOP}
        try:
            upstream = self.server.connect()
        except OSError as error:
            self.send_error(502, explain=str(error))
            return

        threading.Thread(target=self._drop_on_hang_up, args=[upstream.sock], daemon=True).start()
        received = bytearray()
        refused = False
        with closing(upstream), suppress(OSError, HTTPException):
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            refused = reply.status != 200
            self._relay(reply, received)
        if is_chat and not refused:
            self.server.counts.append(counted(body, received.decode(errors="replace")))

    do_GET = do_POST = forward  # noqa: N815

    def _relay(self, reply: HTTPResponse, received: bytearray) -> None:
        self.send_response(reply.status)
        self.send_header("content-type", reply.headers.get("content-type", "application/json"))
        self.end_headers()
        for chunk in iter(reply.read1, b""):
            received.extend(chunk)
            self.wfile.write(chunk)

    def _drop_on_hang_up(self, upstream: socket.socket) -> None:
        """A server would otherwise go on with a reply that nobody reads, and hold up the next task."""
        with suppress(OSError):
            self.connection.recv(1)
        with suppress(OSError):
            upstream.shutdown(socket.SHUT_RDWR)

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def counting_proxy(upstream: str, overrides: Overrides) -> Iterator[Proxy]:
    with Proxy(upstream, overrides) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
