import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from codeloop_jupyter.errors import TransientError
from codeloop_jupyter.messages import ToolResult, ToolResults, Usage
from codeloop_jupyter.providers.tool_calls import CallPart, Calls
from tests.providers.helpers import CLOUDS, HELLO, only
from tests.support.model_server import Turn

A, B = '{"path": "a"}', '{"path": "b"}'
READ = "file_read"


def chunk(finish=None, **delta):
    return {"choices": [{"delta": delta, "finish_reason": finish}]}


def part(index=None, id=None, name=None, arguments=None):
    return chunk(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


def sse(*events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


BENT_CALLS = {
    "no index": ([part(None, "x", READ, A), part(None, "y", READ), part(arguments=B)], [A, B]),
    "one index, no id": ([part(0, None, READ, A), part(0, None, READ, B)], [A, B]),
    "the name on every piece": ([part(0, "x", READ, A[:5]), part(0, "x", READ, A[5:])], [A]),
    "a new id on every piece": ([part(0, "x", READ, A[:3]), part(0, "y", READ, A[3:6]), part(0, "z", "", A[6:])], [A]),
    "arguments under the next index": ([part(0, "x", READ, A), part(0, "y", READ, ""), part(1, arguments=B)], [A, B]),
    "one call at two indexes": ([part(0, "x", READ, A), part(1, "x", READ, A)], [A]),
    "the whole after its pieces": ([part(0, "x", READ, A[:5]), part(0, arguments=A[5:]), part(0, arguments=A)], [A]),
    "each piece holds the earlier": ([part(0, "x", READ, A[:end]) for end in (3, 7, None)], [A]),
    "an empty object first": ([part(0, "x", READ, "{}"), part(0, arguments=A[:5]), part(0, arguments=A[5:])], [A]),
    "encoded twice": ([part(0, "x", READ, json.dumps(A))], [A]),
    "an object": ([part(0, "x", READ, json.loads(A))], [A]),
    "null": ([part(0, "x", READ, "null")], ["{}"]),
    "the name in pieces": ([part(0, "x", "file"), part(0, name="_read"), part(0, arguments=A)], [A]),
    "the name last": ([part(0, "x", arguments=A), part(0, name=READ)], [A]),
    "markup in the name": ([part(0, "x", f"functions.{READ}:0", A), part(1, "y", f"{READ}<|channel|>x", B)], [A, B]),
    "function_call": ([chunk(function_call={"name": READ}), chunk(function_call={"arguments": A})], [A]),
    "two equal calls": ([part(0, "x", READ, A), part(1, "y", READ, A)], [A, A]),
}
WHOLE = {"object": "chat.completion", "choices": [{"message": {"content": "Hi"}, "finish_reason": None}]}
BENT_STREAMS = {
    "no finish reason": sse(chunk("", content="Hi")) + "data: [DONE]\n\n",
    "no [DONE], no last line end": sse(chunk("eos", content="Hi")).strip(),
    "not streamed": json.dumps(WHOLE, indent=2),
    "comments, CRLF, no space": "\ufeff: busy\r\n\r\n"
    + sse(chunk("stop", content="Hi")).replace("a: ", "a:").replace("\n", "\r\n"),
    "several data lines": "".join(
        f"data: {line}\n" for line in json.dumps(chunk("stop", content="Hi"), indent=1).split("\n")
    )
    + "\n",
    "empty chunks": sse(
        {"choices": []}, {"choices": None}, {"choices": [{"delta": None}]}, chunk("stop", content="Hi")
    ),
    "the message again": sse(
        chunk(content="Hi"), {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}
    ),
    "content parts": sse(chunk("stop", content=[{"type": "thinking"}, {"type": "text", "text": "Hi"}])),
    "no opening think tag": sse(chunk("stop", content="Let me see.\n</think>\n\nHi")),
}


@only("compatible")
@pytest.mark.parametrize(("events", "expected"), BENT_CALLS.values(), ids=BENT_CALLS)
def test_bent_calls(api, server, events, expected):
    server.script(Turn(events=[*events, chunk("stop")]))
    assert [(call.name, call.arguments) for call in api.reply().message.calls] == [(READ, text) for text in expected]


@given(
    st.lists(
        st.dictionaries(st.sampled_from("ab"), st.sampled_from(["{}", {}, {"a": {}}, '}{"']), min_size=1), max_size=3
    ),
    st.integers(1, 9),
)
def test_a_correct_stream_is_never_altered(arguments, size):
    calls, texts = Calls({READ}), [json.dumps(value) for value in arguments]
    for index, text in enumerate(texts):
        calls.add(CallPart(index, f"id{index}", READ))
        for start in range(0, len(text), size):
            calls.add(CallPart(index, arguments=text[start : start + size]))
    assert [call.arguments() for call in calls.finished()] == texts


@only("compatible", "lmstudio")
@pytest.mark.parametrize("raw", BENT_STREAMS.values(), ids=BENT_STREAMS)
def test_bent_streams(api, server, raw):
    server.script(Turn(raw=raw))
    assert api.reply().message.text == "Hi"


@only("compatible")
@pytest.mark.parametrize("text", ["```html\n</think>\n```", "Close it with `</think>`.", "Use <think>\n</think>\nso"])
def test_a_think_tag_in_the_users_code_stays(api, server, text):
    server.script(text)
    assert api.reply().message.text == text


@only("compatible")
@pytest.mark.parametrize(
    "raw",
    ['error: {"message": "oops"}\n\n', sse({"object": "error", "message": "oops"}), sse(chunk("abort")), 'data: {"cho'],
)
def test_a_failure_inside_a_stream_may_be_retried(api, server, raw):
    server.script(Turn(raw=sse(chunk(content="so")) + raw))
    assert isinstance(api.failure(), TransientError)


@only("compatible")
@pytest.mark.parametrize("reasons", [["MAX_TOKENS"], ["length", "stop"]])
def test_a_cut_off_call_is_known_as_such(api, server, reasons):
    server.script(Turn(events=[part(0, "x", READ, A), *map(chunk, reasons), "[DONE]"]))
    assert api.reply().cut_off


@only("compatible")
@pytest.mark.parametrize("holder", [lambda u: u, lambda u: {"x_groq": u}, lambda u: {"choices": [u]}])
@pytest.mark.parametrize("cached", [{"prompt_tokens_details": {"cached_tokens": 4}}, {"prompt_cache_hit_tokens": 4}])
def test_usage_wherever_it_is_put(api, server, holder, cached):
    server.script(
        Turn(events=[chunk("stop"), holder({"usage": {"prompt_tokens": 9, "completion_tokens": 2} | cached})])
    )
    assert api.reply().usage == Usage(9, 2, 4)


@only("compatible")
@pytest.mark.parametrize(
    ("said", "gone", "instead"),
    [
        ("Extra inputs are not permitted: include_usage", "stream_options", "max_tokens"),
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'", "max_tokens", "max_completion_tokens"),
    ],
)
def test_a_field_that_the_server_does_not_know_is_sent_once(api, server, user, said, gone, instead):
    request = replace(HELLO, max_output_tokens=9)
    server.script(Turn(status=422, error=said), "one", "two")
    api.reply(request)
    api.provider.reply(request, api.shown.append, user)
    assert [gone in body for body in server.requests] == [True, False, False]
    assert server.requests[-1][instead] == 9


@only("compatible")
@pytest.mark.parametrize(
    ("deltas", "sent_back"),
    [
        ([{"reasoning": "a"}, {"reasoning": "b"}], {"reasoning": "ab"}),
        (
            [
                {"reasoning_details": [{"type": "reasoning.text", "index": 0} | piece]}
                for piece in ({"text": "a"}, {"text": "b"}, {"signature": "s"})
            ],
            {"reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]},
        ),
    ],
)
def test_reasoning_goes_back_under_its_own_name(api, server, deltas, sent_back):
    server.script(Turn(events=[*(chunk(**delta) for delta in deltas), part(0, "x", READ, A), chunk("stop")]), "ok")
    turn = api.reply().message, ToolResults((ToolResult("x", READ, "text"),))
    api.reply(replace(HELLO, messages=HELLO.messages + turn))
    assert server.requests[1]["messages"][2].items() >= sent_back.items()


class Step(BaseModel):
    title: str = Field("", max_length=9000, pattern=r"^\w+$")


class Plan(BaseModel):
    steps: list[Step] = Field(max_length=5)


def test_a_json_schema_is_sent_in_the_form_that_the_api_enforces(api, server):
    server.script("{}")
    api.reply(replace(HELLO, tools=(), json_schema=Plan.model_json_schema()))
    sent, is_hosted = json.dumps(server.requests[0]), api.name in ("claude", "responses", *CLOUDS)
    assert ['"#/$defs/Step"' in sent, "maxLength" in sent, "pattern" in sent] == [True, False, False]
    assert ("maxItems" not in sent, '"required": ["title"], "additionalProperties": false' in sent) == (is_hosted,) * 2
