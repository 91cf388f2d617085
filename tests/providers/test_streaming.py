import json
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from codeloop_jupyter.messages import AssistantMessage, ToolCall, ToolResult, ToolResults
from codeloop_jupyter.providers.think_filter import ThinkFilter
from tests.providers.helpers import CLOUDS, HELLO, only
from tests.support.model_server import Turn


def call_event(**call):
    function = {name: call.pop(name) for name in ("name", "arguments") if name in call}
    return {"choices": [{"delta": {"tool_calls": [call | {"function": function}]}}]}


FINISH = {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}


def test_text_arrives_in_pieces_on_the_calling_thread(api, server):
    text = "Grüße, 世界 🙂\u2028and\nmore"
    server.script(Turn(text, chunk_size=3))
    seen = []
    reply = api.reply(on_text=lambda piece: seen.append((piece, threading.current_thread())))
    assert [piece for piece, _ in seen] == [piece for _, piece in server.chunk_times]
    assert {thread for _, thread in seen} == {threading.current_thread()}
    assert (reply.message.text, reply.cut_off, reply.usage.input_tokens, reply.usage.output_tokens) == (
        text,
        False,
        11,
        7,
    )


def test_calls_are_assembled_in_order_with_unique_ids(api, server):
    server.script(Turn("Reading.", calls=[("file_read", {"path": "a"}), ("file_read", {"path": "b"}), ("ls", {})]))
    calls = api.reply().message.calls
    assert [(call.name, json.loads(call.arguments)) for call in calls] == [
        ("file_read", {"path": "a"}),
        ("file_read", {"path": "b"}),
        ("ls", {}),
    ]
    assert len({call.id for call in calls} - {""}) == 3
    assert "Read a file." in json.dumps(server.requests[0]["tools"])
    assert "Be brief." in json.dumps(server.requests[0])


@only("compatible", "responses", "claude", "lmstudio", *CLOUDS)
def test_arguments_that_are_not_json_arrive_as_written(api, server):
    server.script(Turn(calls=[("file_read", '{"path": ')], cut_off=True))
    assert api.reply().message.calls[0].arguments == '{"path": '


def test_the_token_limit_is_sent_and_reported(api, server):
    server.script(Turn("half a", cut_off=True))
    assert api.reply(replace(HELLO, max_output_tokens=4321)).cut_off
    assert ": 4321" in json.dumps(server.requests[0])


def test_a_stream_without_its_finish_marker_is_an_error(api, server):
    server.script(Turn("half a", break_off=True))
    assert "broke off" in str(api.failure())


def test_reasoning_stays_out_of_the_text(api, server):
    server.script(Turn("<think>\nhmm</think>\n\nUse <think> tags.", reasoning="pondering", chunk_size=3))
    assert api.reply().message.text == "".join(api.shown) == "Use <think> tags."


@given(
    st.sampled_from([("<think>a</b></think> x</think>", "x</think>"), (" <thin", " <thin"), ("<think>a", "")])
    | st.sampled_from([("<thinking>a</thinking>\nx", "x"), ("[THINK]a[/THINK]x", "x"), ("[T001] x", "[T001] x")]),
    st.lists(st.integers(0, 30)),
)
def test_the_think_filter_does_not_depend_on_how_text_is_cut(case, cuts):
    (text, expected), think_filter, edges = case, ThinkFilter(), [0, *sorted(cuts), None]
    shown = [think_filter.feed(text[start:end]) for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    assert "".join(shown) + think_filter.flush() == expected


@only("compatible")
@pytest.mark.parametrize(
    "events",
    [
        pytest.param(
            [call_event(name="f", arguments='{"n": 1}'), call_event(name="g", arguments={"n": 2})],
            id="no index or id",
        ),
        pytest.param(
            [
                call_event(index=0, id="same", name="f", arguments='{"n": 1}'),
                call_event(index=0, id="same", name="g", arguments=""),
                call_event(index=0, arguments='{"n": 2}'),
            ],
            id="one index and id",
        ),
        pytest.param(
            [
                call_event(index=0, id="a", name="f", arguments='{"n"'),
                call_event(index=1, id="old", name="g", arguments='{"n"'),
                call_event(index=0, id="a", name="f", arguments=": 1}"),
                call_event(index=1, arguments=": 2}"),
            ],
            id="interleaved, with an id from an earlier turn",
        ),
    ],
)
def test_calls_survive_the_habits_of_compatible_servers(api, server, events):
    earlier = AssistantMessage("", (ToolCall("old", "f", "{}"),)), ToolResults((ToolResult("old", "f", "ok"),))
    server.script(Turn(events=[*events, FINISH]))
    calls = api.reply(replace(HELLO, messages=HELLO.messages + earlier)).message.calls
    assert [(call.name, call.arguments) for call in calls] == [("f", '{"n": 1}'), ("g", '{"n": 2}')]
    assert len({call.id for call in calls} - {"", "old"}) == 2


def test_later_runs_reuse_the_connection(api, server):
    server.script("one", "two", "three")
    assert [api.reply().message.text for _ in range(3)] == ["one", "two", "three"]
    # Google's library fetches each run's token over a connection of its own.
    assert server.connections - server.paths.count("/token") == 1


def test_a_proxy_is_not_used_for_this_machine(api, server, monkeypatch, dead_url):
    for name in ("HTTP_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, dead_url)
    server.script("direct")
    assert api.reply().message.text == "direct"
