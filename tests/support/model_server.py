"""A scripted model behind real HTTP on loopback. It speaks OpenAI, Anthropic, Ollama, LM Studio and three clouds."""

import json
import select
import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support import model_clouds, model_rules, model_streams

APIS = {
    "/v1/chat/completions": (model_rules.chat_completions, model_streams.chat_completions),
    "/v1/responses": (model_rules.responses, model_streams.responses),
    "/v1/messages": (model_rules.anthropic_messages, model_streams.anthropic_messages),
    "/api/chat": (model_rules.ollama_chat, model_streams.ollama_chat),
}


@dataclass
class Turn:
    text: str = ""
    # Pairs of a name and its arguments, as a dict or as the raw string.
    calls: list = field(default_factory=list)
    cut_off: bool = False
    chunk_size: int = 4
    # Seconds between chunks of text.
    delay: float = 0.0
    # Send the text, then hang until the client disconnects.
    stall: bool = False
    # With a status of 200, an error arrives inside the stream, after the text.
    status: int = 200
    error: str = ""
    wait_for: threading.Event | None = None
    reasoning: str = ""
    # End the stream after the text, with no finish marker.
    break_off: bool = False
    # Events to send as they are, in place of all the above.
    events: list | None = None
    # The whole body, in place of a stream of events.
    raw: str | None = None
    headers: dict = field(default_factory=dict)
    # What the server says that the prompt and the reply came to.
    tokens: tuple = (model_streams.INPUT_TOKENS, model_streams.OUTPUT_TOKENS)


@dataclass
class Model:
    name: str
    billions: float = 8
    # None follows the server's `tool_calling`.
    tools: bool | None = None
    vision: bool = False
    embedding: bool = False
    loaded: bool = False
    remote_host: str = ""
    # Whether the listing gives its size, as llama.cpp's does.
    llama_cpp: bool = False


class ModelServer:
    def __init__(self):
        self.requests = []
        self.request_times = []
        self.chunk_times = []
        # The headers, and the path with its query, of every request, chat or not.
        self.headers = []
        self.paths = []
        self.connections = 0
        self.disconnected = threading.Event()
        self.tool_calling = True
        self.models = [Model("scripted")]
        self.any_model = True
        # When set, the one key that is accepted.
        self.key = None
        self.turns = deque()
        # Gives the turn for a request's body, once the script is used up.
        self.improvise = None
        # Tokens of context: a longer prompt is refused. The listings say so, unless it is kept secret.
        self.context, self.tells_context = None, True
        self.overflows = 0
        self.closing = threading.Event()
        self.sockets = []
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.owner = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in self.sockets:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def script(self, *turns):
        self.turns.extend(Turn(turn) if isinstance(turn, str) else turn for turn in turns)

    def find(self, name):
        listed = (model for model in self.models if model.name in (name, f"{name}:latest"))
        return next(listed, Model(name) if self.any_model else None)

    @property
    def listed_context(self):
        return self.context if self.tells_context else None

    def calls_tools(self, model):
        return self.tool_calling if model.tools is None else model.tools


class _Http(ThreadingHTTPServer):
    def handle_error(self, request, client_address):
        if not self.owner.closing.is_set():
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def handle(self):
        self.owner = self.server.owner
        self.owner.connections += 1
        self.owner.sockets.append(self.connection)
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        if not self.admitted(b""):
            return
        name = unquote(self.route.removeprefix("/v1/models/"))
        if self.route in model_streams.LISTINGS:
            self.send_json(200, model_streams.LISTINGS[self.route](self.owner))
        elif not self.route.startswith("/v1/models/"):
            self.refuse(404, "no such route")
        elif self.found(name):
            self.send_json(200, {"id": name, "max_input_tokens": self.owner.listed_context})

    def do_POST(self):
        arrived = time.time()
        content = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/token":
            self.owner.paths.append(self.path)
            self.send_json(*model_clouds.google_token(content))
            return
        if not self.admitted(content):
            return
        try:
            body = self.service.unwrapped(json.loads(content))
        except model_rules.InvalidRequestError as error:
            self.refuse(400, str(error))
            return
        if self.route in APIS:
            # A request with no prompt asks for no reply.
            if "messages" in body or "input" in body:
                self.owner.request_times.append(arrived)
                self.owner.requests.append(body)
            self.chat(body, *APIS[self.route])
        elif self.route != "/api/show":
            self.refuse(404, "no such route")
        elif model := self.found(body["model"]):
            self.send_json(200, model_streams.ollama_details(self.owner, model))

    def admitted(self, content):
        self.service = model_clouds.service_for(self)
        self.route = self.service.route
        self.owner.headers.append({name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers})
        self.owner.paths.append(self.path)
        refusal = self.service.refusal(content)
        if refusal:
            self.refuse(*refusal)
        return refusal is None

    def found(self, name):
        model = self.owner.find(name)
        if model is None:
            self.refuse(*self.service.no_model(name))
        return model

    def chat(self, body, check, stream):
        if not (model := self.found(body["model"])):
            return None
        if body.get("tools") and not self.owner.calls_tools(model):
            return self.refuse(400, f"{model.name} does not support tools")
        try:
            check(body)
        except model_rules.InvalidRequestError as error:
            return self.refuse(400, str(error))
        if self.owner.context and model_streams.count_tokens(body) > self.owner.context:
            self.owner.overflows += 1
            return self.refuse(400, "the input length exceeds the context length")
        if not (self.owner.turns or self.owner.improvise):
            return self.refuse(400, "the script has no more turns")
        turn = self.owner.turns.popleft() if self.owner.turns else self.owner.improvise(body)
        if turn.wait_for and not self.wait(turn.wait_for):
            return None
        if turn.status != 200:
            return self.refuse(turn.status, turn.error, turn.headers)
        if turn.raw is not None:
            return self.send_whole(200, turn.raw.encode(), turn.headers)
        try:
            return self.send_stream(turn, stream)
        except ConnectionError:
            self.owner.disconnected.set()
            raise

    def send_stream(self, turn, stream):
        self.send_response(200)
        self.send_header("Content-Type", self.service.stream_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        started, chunks = time.monotonic(), 0
        for event in turn.events or stream(turn, len(self.owner.requests)):
            if event is model_streams.END_OF_TEXT:
                if turn.stall:
                    self.wait(threading.Event())
                    return
                if turn.error:
                    self.send_chunk(self.service.framed_error(turn.error))
                if turn.error or turn.break_off:
                    break
            elif isinstance(event, model_streams.Chunk):
                time.sleep(max(0, started + chunks * turn.delay - time.monotonic()))
                chunks += 1
                self.owner.chunk_times.append((time.time(), event.text))
                self.send_chunk(self.service.framed(event.event))
            else:
                self.send_chunk(self.service.framed(event))
        self.wfile.write(b"0\r\n\r\n")

    def send_chunk(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def wait(self, event):
        """False if the client went away, or the server closed, before the event was set."""
        readable = select.poll()
        readable.register(self.connection, select.POLLIN)
        while not event.wait(0.005):
            if self.owner.closing.is_set() or readable.poll(0):
                if not self.owner.closing.is_set():
                    self.owner.disconnected.set()
                self.close_connection = True
                return False
        return True

    def refuse(self, status, message, headers=None):
        headers = self.service.error_headers(status) | (headers or {})
        self.send_json(status, self.service.error_body(status, message), headers)

    def send_json(self, status, value, headers=None):
        self.send_whole(status, json.dumps(value).encode(), headers or {})

    def send_whole(self, status, data, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
