"""A proxy in front of the model's server, so that every tool's tokens are counted in the same way."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

import httpx

COUNTS = ("requests", "input_tokens", "output_tokens")
# The names that Ollama, OpenAI and Anthropic give to the parts of each count.
_INPUT = (
    "prompt_eval_count",
    "prompt_tokens",
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
)
_OUTPUT = ("eval_count", "completion_tokens", "output_tokens")
_OF_ONE_HOP = {"host", "connection", "content-length", "accept-encoding", "transfer-encoding"}


@dataclass
class Proxy:
    url: str = ""
    counts: list[dict[str, int]] = field(default_factory=list)


def counted(body: str) -> dict[str, int] | None:
    """The tokens that a reply reports, as one JSON document, JSON lines or server-sent events."""
    counts: dict[str, int] = {}
    for text in (body, *(line.removeprefix("data:") for line in body.split("\n"))):
        with suppress(ValueError, AttributeError):
            event = json.loads(text)
            holder = event.get("message") or event.get("response") or {}
            for usage in (event, event.get("usage"), isinstance(holder, dict) and holder.get("usage")):
                # A stream's later figures replace its earlier ones.
                counts |= {name: usage[name] for name in _INPUT + _OUTPUT if usage and usage.get(name)}
    if not counts:
        return None
    return dict(
        zip(COUNTS, (1, *(sum(counts.get(name, 0) for name in side) for side in (_INPUT, _OUTPUT))), strict=True)
    )


@contextmanager
def counting_proxy(upstream: str, ollama_options: dict[str, Any]) -> Iterator[Proxy]:
    proxy, address = Proxy(), urlsplit(upstream)

    class Handler(BaseHTTPRequestHandler):
        def forward(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            if self.path.endswith("/api/chat"):
                request = json.loads(body)
                body = json.dumps(request | {"options": request.get("options", {}) | ollama_options}).encode()
            headers = {name: value for name, value in self.headers.items() if name.lower() not in _OF_ONE_HOP}
            url = f"{address.scheme}://{address.netloc}{self.path}"
            try:
                reply = httpx.request(self.command, url, headers=headers, content=body, timeout=None)
            except httpx.TransportError as error:
                return self.send_error(502, explain=str(error))
            if count := counted(reply.text):
                proxy.counts.append(count)
            self.send_response(reply.status_code)
            self.send_header("content-type", reply.headers.get("content-type", "application/json"))
            self.send_header("content-length", str(len(reply.content)))
            self.end_headers()
            self.wfile.write(reply.content)
            return None

        def handle(self) -> None:
            with suppress(ConnectionError):  # The tool has tired of waiting.
                super().handle()

        do_GET = do_POST = forward  # noqa: N815

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy.url = f"http://127.0.0.1:{server.server_port}{address.path.rstrip('/')}"
        try:
            yield proxy
        finally:
            server.shutdown()
