import pytest

import codeloop_jupyter
from codeloop_jupyter.errors import UsageError
from codeloop_jupyter.tools import custom
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES

SEVEN = ["file_read", "list_dir", "grep", "glob", "file_edit", "file_write", "bash"]


@pytest.fixture(autouse=True)
def no_tools_of_earlier_tests():
    yield
    custom.REGISTERED.clear()


def offered(request):
    return [tool["function"]["name"] for tool in request["tools"]]


def test_the_model_loads_a_group_and_the_conversation_keeps_it(user, model):
    model.script(Turn(calls=[("load_tools", {"group": "notebook"})]), "Loaded.", "Still.")
    user.run("One")
    user.run("Two")
    assert offered(model.requests[0]) == [*SEVEN, "load_tools"]
    assert "notebook (" in model.requests[0]["messages"][0]["content"]
    assert (
        offered(model.requests[1])
        == offered(model.requests[2])
        == [*SEVEN, "notebook_read", "notebook_edit", "load_tools"]
    )


def test_the_tools_setting_adds_groups_or_is_the_whole_list(user, model, root):
    model.script("A.", Turn(calls=[("file_write", {"path": "a", "content": "a"})]), "B.")
    user.run("One", "--tools", "notebook")
    user.run("Two", "--tools", "grep, Glob", *AUTO)
    assert offered(model.requests[0])[:8] == [*SEVEN, "notebook_read"]
    assert (offered(model.requests[1]), list(root.iterdir())) == (["glob", "grep"], [])
    with pytest.raises(UsageError, match="Did you mean notebook"):
        user.run("Three", "--tools", "notebok")


def test_a_typed_function_becomes_a_gated_and_journalled_tool(user, model, root):
    @codeloop_jupyter.tool
    def save_note(name: str, lines: list[str], risk: int = 1) -> str:
        """Save a note."""
        (root / name).write_text("".join(lines) * risk)
        return "saved"

    call = ("save_note", {"name": "n.txt", "lines": ["a"], "risk": 2})
    model.script(Turn(calls=[call]), Turn(calls=[("save_note", {"name": 1}), call]), "FINAL: ok")
    user.will(NO, YES).run("Note it", *AUTO)
    (spec,) = [tool["function"] for tool in model.requests[0]["tools"] if tool["function"]["name"] == "save_note"]
    assert (spec["description"], spec["parameters"]["required"]) == ("Save a note.", ["name", "lines"])
    assert user.questions[0].literal == "save_note(name='n.txt', lines=['a'], risk=2)"
    assert (root / "n.txt").read_text() == "aa"
    user.do("revert")
    assert not list(root.iterdir())


def test_a_read_function_runs_unasked_and_its_error_goes_to_the_model(user):
    @codeloop_jupyter.tool(risk="read")
    def divide(a: float, b: float) -> float:
        return a / b

    assert (divide(1, 2), user.tool("divide", a=1, b=4)["content"]) == (0.5, "0.25")
    assert user.tool("divide", a=1, b=0)["summary"] == "raised ZeroDivisionError"


def untyped(a): ...
def bash(a: int): ...
def starred(*a: int): ...
def odd(a: Exception): ...
async def waiting(a: int): ...


@pytest.mark.parametrize("function", [untyped, bash, starred, odd, waiting, lambda: 1])
def test_what_cannot_be_a_tool(function):
    with pytest.raises(UsageError, match="cannot be a tool"):
        codeloop_jupyter.tool(function)
