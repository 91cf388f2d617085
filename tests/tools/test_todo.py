import pytest

import codeloop_jupyter
from codeloop_jupyter.tools import custom
from codeloop_jupyter.ui.transcript import transcript
from tests.support.user import YES

AS_LINES = ["[x] Read", "- [>] Fix <b>", "Test", " "]
AS_OBJECTS = [
    {"content": "Read", "status": "completed"},
    {"text": "Fix <b>", "status": "in_progress"},
    {"text": "Test"},
]


@pytest.mark.parametrize("items", [AS_LINES, AS_OBJECTS])
def test_the_list_is_shown(user, items):
    assert user.tool("todo", items=items)["summary"] == "1 of 3 done"
    assert "  [x] Read\n  [>] Fix <b>\n  [ ] Test" in user.screen


def test_a_saved_transcript_has_the_last_list_as_text(user):
    user.turn(("todo", {"items": ["Earlier"]}), ("todo", {"items": AS_LINES}))
    html = transcript(user.events)["text/html"]
    assert html.count('class="cl-todo"') == 1
    assert "● Fix &lt;b&gt;" in html


def test_a_long_list_is_refused(user):
    assert "may have 50 items" in user.tool("todo", items=["a"] * 51)["summary"]


def test_a_function_of_the_users_keeps_the_name(user, monkeypatch):
    monkeypatch.setattr(custom, "REGISTERED", {})

    @codeloop_jupyter.tool
    def todo(task: str) -> str:
        return f"noted {task}"

    assert user.will(YES).tool("todo", task="milk")["content"] == "noted milk"
