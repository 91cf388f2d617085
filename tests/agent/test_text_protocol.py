import json

import jsonschema
import pytest
from pydantic import BaseModel

from codeloop_jupyter.agent.text_calls import reply_schema
from codeloop_jupyter.messages import ToolSpec
from tests.support.model_server import Model, Turn
from tests.support.user import AUTO, NO, YES

READ = '{"tool": "file_read", "arguments": {"path": "calc.py"}}'
EDIT = '{"tool": "file_edit", "arguments": {"path": "calc.py", "search": "a - b", "replace": "a + b"}}'
ANSWER = '{"answer": "It is \\"fixed\\".\\nTruly."}'
BLOCK = "calc.py\n<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE"


@pytest.fixture(autouse=True)
def calc(root, model):
    model.tool_calling = False
    (root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    return root / "calc.py"


def test_the_whole_loop_without_native_calls(user, any_model, calc):
    any_model.script(READ, EDIT, ANSWER)
    result = user.will(YES).run("Fix add")
    assert (result["status"], result["report"], "a + b" in calc.read_text()) == ("done", 'It is "fixed".\nTruly.', True)
    assert "tools" not in any_model.requests[-1]
    assert "return a - b" in str(any_model.requests[-1])
    assert "- file_read(path: string, start_line?: integer" in str(any_model.requests[-1])
    pieces = [event.text for event in user.events if event.type == "text"]
    assert "".join(pieces) == result["report"]
    assert len(pieces) > 1
    assert "↪" not in user.screen


@pytest.mark.parametrize(
    "reply",
    [
        f"I will look.\n```json\n{READ}\n```",
        'I will look. <tool_call>\n{"name": "file_read", "arguments": {"path": "calc.py"}}\n</tool_call>',
        '{"name": "file_read", "parameters": {"path": "calc.py"}}',
        '{"tool": "file_read", "path": "calc.py"}',
        '{\n  "arguments": "{\\"path\\": \\"calc.py\\"}",\n  "tool": "file_read"\n}',
        f"{READ}\nResult of file_read: made up\n{EDIT}",
        f"I will look: {READ}",
        f"`{READ}`",
        f"[{READ}]",
        '[TOOL_CALLS][{"name": "file_read", "arguments": {"path": "calc.py"}}]',
        '<|python_tag|>{"name": "file_read", "parameters": {"path": "calc.py"}}',
        '{"thought": "I will look.", "tool": "file_read", "path": "calc.py"}',
        f"<think>{EDIT}</think>{READ}",
        f"Perhaps\n{EDIT}\n</think>\n{READ}",
    ],
)
def test_calls_as_models_write_them(user, model, reply):
    model.script(reply, "FINAL: ok")
    assert user.run("Look")["ok"]
    assert user.decisions() == [("file_read", "allowed")]
    assert "made up" not in str(model.requests[-1]) + user.screen


@pytest.mark.parametrize("text", ['Use:\n```json\n{"name": "app", "version": 1}\n```', f"FINAL: Write\n{EDIT}", "Why?"])
def test_an_answer_that_holds_json_is_no_call(user, model, text):
    model.script(text)
    assert user.run("How?", *AUTO)["ok"]
    assert text in user.screen
    assert user.decisions() == []


@pytest.mark.parametrize("bad", [EDIT[:-9], Turn(EDIT, cut_off=True), '{"tool": "patch", "arguments": {}}', ""])
def test_two_bounces_and_then_the_single_shot_edit(user, model, calc, bad):
    model.script(bad, bad, bad, BLOCK)
    assert user.will(YES).run("Fix calc.py")["ok"]
    assert (user.screen.count("↪"), "a + b" in calc.read_text()) == (1, True)
    assert len(model.requests[-1]["messages"]) == 2


@pytest.mark.parametrize("answer", [YES, NO])
def test_no_drop_once_the_user_has_decided_on_an_edit(user, model, answer):
    model.script(EDIT, "", "", "", BLOCK)
    assert user.will(answer).run("Fix calc.py")["status"] == "failed"


def test_a_weak_model_is_guided_only_where_no_file_is_named(user, model):
    model.models = [Model("scripted", billions=1.7)]
    flags = ("--provider", "ollama", "--base-url", model.url, *AUTO)
    model.script('{"kind": "question"}', '{"tool": "answer"}', "One file.")
    model.script("```python\ndef add(a, b):\n    return a + b\n```")
    assert user.run("What is here?", *flags)["changed"] == ()
    assert user.run("Fix calc.py", *flags)["changed"] == ("calc.py",)
    assert ["format" in request for request in model.requests] == [True, True, False, False]


def test_the_grammar_admits_only_calls_on_offer(user, model):
    model.script(ANSWER)
    user.run("Look", "--mode", "ask")
    validator = jsonschema.Draft202012Validator(model.requests[-1]["response_format"]["json_schema"]["schema"])
    replies = (READ, ANSWER, EDIT, '{"tool": "file_read", "arguments": {}}')
    assert not validator.is_valid({"tool": "grep", "arguments": {"pattern": 1}})
    assert [validator.is_valid(json.loads(reply)) for reply in replies] == [True, True, False, False]


def test_nested_arguments_keep_their_definitions():
    class Row(BaseModel):
        count: int

    class Table(BaseModel):
        row: Row

    validator = jsonschema.Draft202012Validator(reply_schema([ToolSpec("put", "", Table.model_json_schema())]))
    assert [validator.is_valid({"tool": "put", "arguments": {"row": {"count": n}}}) for n in (1, "x")] == [True, False]


def test_a_server_that_refuses_the_grammar_is_asked_without(user, model):
    model.script(Turn(status=400, error="response_format is not supported"), READ, ANSWER)
    assert user.run("Look")["ok"]
    assert ["response_format" in request for request in model.requests[1:]] == [True, False, False]
