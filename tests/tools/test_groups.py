import pytest
from pydantic import Field

import codeloop_jupyter
from codeloop_jupyter.errors import UsageError
from codeloop_jupyter.tools import custom
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES

WORKSPACE = [
    "file_read",
    "list_dir",
    "grep",
    "glob",
    "file_edit",
    "file_write",
    "bash",
    "file_move",
    "file_delete",
    "todo",
]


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
    assert offered(model.requests[0]) == [*WORKSPACE, "load_tools"]
    assert "notebook (" in model.requests[0]["messages"][0]["content"]
    assert (
        offered(model.requests[1])
        == offered(model.requests[2])
        == [*WORKSPACE, "notebook_read", "notebook_edit", "load_tools"]
    )


def test_the_tools_setting_adds_groups_or_is_the_whole_list(user, model, root):
    model.script("A.", Turn(calls=[("file_write", {"path": "a", "content": "a"})]), "B.")
    user.run("One", "--tools", "notebook")
    user.run("Two", "--tools", "grep, Glob", *AUTO)
    assert offered(model.requests[0])[:11] == [*WORKSPACE, "notebook_read"]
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


def test_a_field_gives_its_default_and_description_and_none_takes_a_null(user):
    @codeloop_jupyter.tool(risk="read")
    def page(size: int = Field(5, description="Rows", gt=0), after: int = None):  # noqa: RUF013 - as people write it
        return size, after

    assert user.tool("page", after=None)["content"] == "(5, None)"
    assert custom.REGISTERED["page"].spec().parameters["properties"]["size"]["description"] == "Rows"


def test_a_table_is_given_whole_and_a_long_text_is_cut_in_bytes(user):
    import pandas as pd

    @codeloop_jupyter.tool(risk="read")
    def fetch(as_table: bool):
        return pd.DataFrame({"n": range(100), "note": "x" * 80}) if as_table else "é" * 40_000

    assert f"\n50,50,{'x' * 80}\n" in user.tool("fetch", as_table=True)["content"]
    assert user.tool("fetch", as_table=False)["content"] == "é" * 25_000 + "\n[Cut at 50 KB.]"


def test_a_function_that_a_built_in_tool_hides_is_pointed_out(user, model):
    @codeloop_jupyter.tool
    def notebook_read(path: str): ...

    model.script("FINAL: ok")
    user.run("Look", "--tools", "notebook,custom")
    assert "Your function notebook_read is not offered" in user.screen


def untyped(a): ...
def bash(a: int): ...
def starred(*a: int): ...
def odd(a: Exception): ...
async def waiting(a: int): ...


@pytest.mark.parametrize("function", [untyped, bash, starred, odd, waiting, lambda: 1])
def test_what_cannot_be_a_tool(function):
    with pytest.raises(UsageError, match="cannot be a tool"):
        codeloop_jupyter.tool(function)
