import json

import nbformat
import pytest

from tests.support.guided import fenced, kind, tool
from tests.support.org import org  # noqa: F401
from tests.support.user import NO, YES


def test_a_question_is_answered_from_the_code(user, small, lending):
    small.script(kind("question"), tool("file_read"), '{"path": "library/fees.py"}', tool("answer"), "25 cents a day.")
    result = user.run("What is the late fee?")
    assert (result["report"], result["changed"], result["ok"]) == ("25 cents a day.", (), True)
    assert "def late_fee" in str(small.requests[1])
    paths = small.requests[2]["format"]["properties"]["path"]["enum"]
    assert "library/fees.py" in paths
    assert all((lending / path).is_file() for path in paths)


def test_a_path_that_does_not_exist_is_asked_for_again(user, small, lending):
    small.script(kind("question"), tool("file_read"), '{"path": "fee.py"}', '{"path": "README.md"}')
    small.script(tool("answer"), "A library.")
    assert user.run("What is this?")["ok"]
    assert user.decisions() == [("discover", "allowed"), ("file_read", "allowed")]


def test_ask_mode_offers_no_writes(user, small, lending):
    small.script(tool("answer"), "It uses max.")
    user.run("Fix the late fee", "--mode", "ask")
    assert not {"file_write", "file_edit", "bash"} & set(small.requests[0]["format"]["properties"]["tool"]["enum"])


def test_code_comes_in_a_fence_and_keeps_its_lines(root, user, small):
    nbformat.write(nbformat.v4.new_notebook(), root / "a.ipynb")
    code = "for n in range(3):\n    print(n)"
    arguments = json.dumps({"action": "insert", "path": "a.ipynb"})
    small.script(kind("action"), tool("notebook_edit"), arguments, fenced(code), tool("answer"), "Added.")
    assert user.will(YES).run("Add a cell that counts", "--tools", "notebook")["ok"]
    assert nbformat.read(root / "a.ipynb", 4).cells[0].source.strip() == code
    assert "source" not in small.requests[2]["format"]["properties"]


def test_an_org_is_queried_one_decision_at_a_time(user, small, org):  # noqa: F811
    arguments = json.dumps({"soql": "SELECT Name FROM Account"})
    small.script(kind("action"), tool("org_query"), arguments, tool("answer"), "There are none.")
    assert user.run("List the accounts", "--tools", "salesforce")["ok"]
    assert "Result of org_query:\nok: 0 " in small.requests[3]["messages"][-1]["content"]


@pytest.mark.parametrize("reply", ["FINAL: I changed it.", '{"kind": "dance"}'])
def test_a_model_that_ignores_the_schema_changes_nothing(user, small, lending, reply):
    small.script(reply, reply, reply)
    assert user.run("Fix the fee")["status"] == "failed"
    assert "No file changed." in user.screen


def test_manual_approval_covers_reading_the_project(user, small, lending):
    assert not user.will(NO).run("Fix the fee", "--approval", "manual")["ok"]
    assert small.requests == []
