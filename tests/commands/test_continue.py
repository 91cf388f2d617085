import pytest

from codeloop_jupyter.errors import UsageError
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, User


def said(model):
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]


def test_it_takes_up_this_workspaces_last_conversation(root, model, tmp_path):
    (tmp_path / "other").mkdir()
    model.script(*["ok"] * 5)
    User().run("older")
    User().run("first")
    User().run("elsewhere", "--workspace", tmp_path / "other")
    User().type("--continue second")
    User().run("third", "--continue")
    assert said(model) == ["first", "second", "third"]


def test_with_nothing_to_continue_nothing_runs(user, model):
    with pytest.raises(UsageError, match="There is no conversation in"):
        user.run("do it again", "--continue")
    model.script("ok")
    user.run("first")
    user.do("journal", "--forget")
    with pytest.raises(UsageError, match="There is no conversation in"):
        user.run("do it again", "--continue")
    with pytest.raises(UsageError, match="--continue needs a task"):
        user.type("--continue")
    assert len(model.requests) == 1


def test_the_model_hears_of_a_revert_once(root, model):
    model.script(Turn(calls=[("file_write", {"path": "a.py", "content": "x = 1\n"})]), "FINAL: ok", "ok", "ok")
    User().run("write", *AUTO)
    User().do("revert")
    User().run("again", "--continue")
    User().run("and again", "--continue")
    assert str(said(model)).count("reverted earlier changes to: a.py") == 1


def test_a_conversation_that_two_processes_wrote_to_goes_on(user, model):
    def continue_elsewhere(question):
        User().run("meanwhile", "--continue")
        return NO

    model.script(Turn(calls=[("bash", {"command": "true"})]), "Second process.", "FINAL: First process.", "Third.")
    user.will(continue_elsewhere).run("first")
    assert User().run("later", "--continue")["report"] == "Third."
    assert said(model) == ["first", "meanwhile", "later"]
    assert [message["role"] for message in model.requests[-1]["messages"]].count("tool") == 1
