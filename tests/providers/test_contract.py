"""What every provider must do. The same tests run against the scripted server and against real services.

A real service is tried only where LIVE_PROVIDERS names it, as that costs money. It uses your own keys and variables:

    LIVE_PROVIDERS="claude azure:my-deployment" pytest tests/providers/test_contract.py -k live
"""

import base64
import json
import os
import struct
import zlib
from dataclasses import replace

import pytest

from codeloop_jupyter.errors import StoppedError
from codeloop_jupyter.messages import Image, Request, ToolResult, ToolResults, ToolSpec, UserMessage
from codeloop_jupyter.providers import choose
from codeloop_jupyter.settings import Settings, environment_layer
from tests.providers.helpers import APIS, Api
from tests.support.model_server import Model, Turn

LIVE = os.environ.get("LIVE_PROVIDERS", "").split()
# Bounds the cost, and leaves room for a model that reasons first.
MAX_TOKENS = 2000
STOCK = ToolSpec(
    "stock",
    "Look up how many of one item are in stock.",
    {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]},
)


class Service:
    """An open provider. Only a scripted one has a server, which is told what a good model would say."""

    def __init__(self, settings, user, server=None):
        self.user = user
        self.server = server
        self.pieces = []
        self.provider = choose(settings)
        self.capabilities = self.provider.open(user)

    def reply(self, request, scripted, on_text=None):
        if self.server:
            self.server.script(scripted)
        return self.provider.reply(request, on_text or self.pieces.append, self.user)

    def needs(self, capability):
        if not getattr(self.capabilities, capability):
            pytest.skip(f"{self.provider.model} has no {capability}")


@pytest.fixture(params=[*APIS, *(f"live-{choice}" for choice in LIVE)])
def service(request, server, user, monkeypatch, tmp_path):
    if request.param in APIS:
        server.models = [Model("scripted", vision=True)]
        opened = Service(Api(request.param, server, user, monkeypatch, tmp_path).settings, user, server)
    else:
        monkeypatch.undo()  # Gives back the keys and the network that other tests are kept from.
        provider, _, model = request.param.removeprefix("live-").partition(":")
        opened = Service(Settings(**environment_layer().values | {"provider": provider, "model": model}), user)
    yield opened
    opened.provider.close()


def asking(text, images=(), **options):
    return Request(
        "Do exactly as you are asked.", (UserMessage(text, images),), max_output_tokens=MAX_TOKENS, **options
    )


def with_results(request, message, counts):
    results = [ToolResult(call.id, call.name, str(counts[item_of(call)])) for call in message.calls]
    return replace(request, messages=(*request.messages, message, ToolResults(tuple(results))))


def item_of(call):
    return json.loads(call.arguments)["item"]


def red_square(side=64):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    rows = (b"\0" + b"\xff\0\0" * side) * side
    header = struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    png = b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return Image("image/png", base64.b64encode(png).decode())


def test_text_streams(service):
    numbers = " ".join(map(str, range(1, 61)))
    reply = service.reply(asking("Write the numbers from 1 to 60, with one space between them."), numbers)
    assert numbers in reply.message.text
    assert len(service.pieces) > 1
    assert "".join(service.pieces) == reply.message.text
    assert not reply.cut_off


def test_a_tool_round_trip(service):
    service.needs("tool_calling")
    request = asking('Use the tool to look up the item "bolt", then tell me the number.', tools=(STOCK,))
    message = service.reply(request, Turn(calls=[("stock", {"item": "bolt"})], reasoning="Look it up.")).message
    assert [(call.name, item_of(call)) for call in message.calls] == [("stock", "bolt")]
    answer = service.reply(with_results(request, message, {"bolt": 731}), "There are 731.").message
    assert "731" in answer.text
    assert not answer.calls


def test_parallel_calls(service):
    service.needs("tool_calling")
    task = 'Look up the items "bolt" and "nut" with two calls at once, in one reply. Then tell me both numbers.'
    request = asking(task, tools=(STOCK,))
    message = service.reply(request, Turn(calls=[("stock", {"item": "bolt"}), ("stock", {"item": "nut"})])).message
    assert sorted(map(item_of, message.calls)) == ["bolt", "nut"]
    assert len({call.id for call in message.calls}) == 2
    answer = service.reply(with_results(request, message, {"bolt": 731, "nut": 268}), "731 and 268.").message
    assert "731" in answer.text
    assert "268" in answer.text


def test_a_json_schema(service):
    # The prompt does not name the key, so only the schema can bring it about.
    schema = {"type": "object", "properties": {"total_of_both": {"type": "integer"}}, "required": ["total_of_both"]}
    reply = service.reply(asking("What is 2 plus 3? Answer in JSON.", json_schema=schema), '{"total_of_both": 5}')
    assert json.loads(reply.message.text) == {"total_of_both": 5}
    assert not service.server or "total_of_both" in json.dumps(service.server.requests)


def test_an_image(service):
    service.needs("images")
    reply = service.reply(asking("What colour is this image? Answer in one word.", (red_square(),)), "Red")
    assert "red" in reply.message.text.lower().replace(".", "").split()
    assert not service.server or red_square().base64 in json.dumps(service.server.requests)


def test_stop_ends_a_reply_and_the_next_one_works(service, user):
    with pytest.raises(StoppedError):
        service.reply(asking("Write 1,000 words on rivers."), Turn("Rivers run", stall=True), user.press_stop)
    assert user.stopped_within_a_second()
    user.stop.clear()
    assert "ready" in service.reply(asking("Say the word: ready"), "ready").message.text.lower()


def test_usage_grows_with_the_prompt(service):
    short = service.reply(asking("Say ok."), Turn("ok", tokens=(20, 2))).usage
    long = service.reply(asking("Ignore this: " + "word " * 300 + "Say ok."), Turn("ok", tokens=(325, 2))).usage
    assert 0 < short.output_tokens <= MAX_TOKENS
    assert 0 < short.input_tokens < long.input_tokens - 200
    assert long.cache_read_tokens + long.cache_write_tokens <= long.input_tokens
