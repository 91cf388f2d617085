"""The scripted server refuses what the real APIs refuse, so a reply means that the form was right."""

import json
from dataclasses import replace

import httpx
import pytest

from codeloop_jupyter.messages import AssistantMessage, Image, ToolCall, ToolResult, ToolResults, UserMessage
from tests.providers.helpers import HELLO, TOOLS, only
from tests.support.model_server import Model, Turn

PICTURE = Image("image/png", "UElDVFVSRQ==")
ASK = UserMessage("mark-ask")


def exchange(call_id="c1", name="file_read", arguments='{"path": "mark-path"}', content="mark-result", **more):
    return (
        AssistantMessage("", (ToolCall(call_id, name, arguments),)),
        ToolResults((ToolResult(call_id, name, content, **more),)),
    )


def answered(message):
    results = tuple(ToolResult(call.id, call.name, "ok") for call in message.calls)
    return replace(HELLO, messages=(*HELLO.messages, message, ToolResults(results)))


HISTORIES = {
    "two user messages": (ASK, UserMessage("mark-again")),
    "a user message after results": (ASK, *exchange(), UserMessage("mark-next")),
    "an empty assistant message": (ASK, AssistantMessage(" \n"), UserMessage("mark-next")),
    "two assistant messages": (ASK, AssistantMessage("mark-said"), *exchange()),
    "an assistant message last": (ASK, AssistantMessage("mark-said")),
    "no user message first": exchange(),
    "arguments that are not JSON": (ASK, *exchange(arguments='{"mark-path": ')),
    "arguments that are not an object": (ASK, *exchange(arguments="[NaN]"), *exchange("c2", arguments="")),
    "foreign ids and names": (ASK, *exchange("functions.read:0" * 5, "a.b c"), *exchange("", "")),
    "repeated ids": (ASK, *exchange(), *exchange()),
    "an empty result": (ASK, *exchange(content="", is_error=True)),
    "a lone surrogate": (UserMessage("mark-ask \udcff"),),
}


@pytest.mark.parametrize("tools", [TOOLS, ()], ids=["tools", "no tools"])
def test_every_history_is_accepted_and_loses_nothing(api, server, tools):
    for name, messages in HISTORIES.items():
        server.script(name)
        assert api.reply(replace(HELLO, messages=messages, tools=tools)).message.text == name
        sent = json.dumps(server.requests[-1])
        for mark in ("ask", "again", "next", "said", "path", "result"):
            assert (f"mark-{mark}" in sent) == (f"mark-{mark}" in repr(messages)), name


def test_the_scripted_server_refuses_a_call_without_its_result(server):
    call = {"id": "c", "function": {"name": "f", "arguments": "{}"}}
    messages = [{"role": "assistant", "tool_calls": [call]}, {"role": "user", "content": "hi"}]
    server.script("unused")
    body = {"model": "m", "messages": messages}
    response = httpx.post(f"{server.url}/v1/chat/completions", json=body, trust_env=False)
    assert (response.status_code, "no result follows" in response.text) == (400, True)


def test_images_reach_a_model_that_takes_them(api, server):
    server.models = [Model("scripted", vision=True)]
    server.script("seen")
    api.reply(replace(HELLO, messages=(UserMessage("", (PICTURE,)), *exchange(images=(PICTURE,)))))
    assert json.dumps(server.requests[0]).count(PICTURE.base64) == 2


@only("ollama", "lmstudio")
def test_a_model_without_vision_is_told_that_an_image_is_left_out(api, server):
    server.script("unseen")
    api.reply(replace(HELLO, messages=(UserMessage("", (PICTURE,)), *exchange(images=(PICTURE,)))))
    sent = json.dumps(server.requests[0])
    assert (sent.count(PICTURE.base64), sent.count("image is left out")) == (0, 2)


@only("claude")
def test_an_image_that_no_api_takes_does_not_cost_the_others(api, server):
    unfit = Image("image/svg+xml", "PHN2Zy8+"), Image("image/png", "A" * 6_000_000)
    server.script("seen")
    api.reply(replace(HELLO, messages=HELLO.messages + exchange(images=(PICTURE, *unfit))))
    sent = json.dumps(server.requests)
    assert (sent.count('"base64"'), PICTURE.base64 in sent, "at most 5 MB" in sent) == (1, True, True)


@only("compatible")
def test_a_refused_image_is_left_out_of_a_second_try(api, server):
    server.script(Turn(status=500, error="image input is not supported"), "fine")
    assert api.reply(replace(HELLO, messages=(UserMessage("Look", (PICTURE,)),))).message.text == "fine"
    assert [PICTURE.base64 in json.dumps(body) for body in server.requests] == [True, False]


def test_reasoning_goes_back_only_to_the_model_that_wrote_it(api, server):
    server.models.append(Model("other"))
    server.script(Turn("Reading.", [("file_read", {"path": "a"})], reasoning="pondering"), "same", "other")
    message = api.reply().message
    stored = replace(message, opaque=json.loads(json.dumps(message.opaque)))
    api.reply(answered(stored))
    api.values["model"] = "other"
    api.reply(answered(stored))
    assert ["pondering" in json.dumps(body) for body in server.requests] == [False, True, False]


@only("claude", "responses")
def test_refused_reasoning_is_left_out_of_a_second_try(api, server):
    server.script(Turn(calls=[("file_read", {})], reasoning="pondering"), "fine")
    message = api.reply().message
    lapsed = json.loads(json.dumps(message.opaque).replace("signed:", "lapsed:"))
    assert api.reply(answered(replace(message, opaque=lapsed))).message.text == "fine"
    assert ["pondering" in json.dumps(body) for body in server.requests] == [False, True, False]


@only("claude")
def test_claude_gets_its_blocks_back_in_order_with_cache_marks(api, server):
    server.script(Turn("Reading.", [("file_read", {})], reasoning="pondering"), "done")
    api.reply(answered(api.reply().message))
    body = server.requests[1]
    assert [block["type"] for block in body["messages"][1]["content"]] == ["thinking", "text", "tool_use"]
    assert body["system"][0]["cache_control"] == body["messages"][-1]["content"][-1]["cache_control"]


@only("responses")
def test_openai_stores_nothing_and_gets_its_items_back_in_order(api, server):
    server.script(Turn("Reading.", [("file_read", {})], reasoning="pondering"), "done")
    api.reply(answered(api.reply().message))
    body = server.requests[1]
    assert (body["store"], body["include"]) == (False, ["reasoning.encrypted_content"])
    kinds = [item.get("type") or item.get("phase") for item in body["input"][1:]]
    assert kinds == ["reasoning", "commentary", "function_call", "function_call_output"]
