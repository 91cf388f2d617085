import pytest

from codeloop_jupyter.commands import COMMANDS, completions, line_argv, task_argv
from codeloop_jupyter.errors import UsageError


@pytest.mark.parametrize(
    "task", ["why isn't {x} or $HOME expanded?", 'say "hi', r"fix C:\temp\a.py  # now", "add a --json flag", "hello"]
)
@pytest.mark.parametrize("start", ["", "run ", "--mode ask ", "run --mode='ask' "])
def test_a_tasks_text_is_literal(root, user, model, start, task):
    model.script("ok")
    user.type(start + task)
    assert model.requests[0]["messages"][-1]["content"] == task


def test_a_cells_body_is_never_flags_or_a_command():
    assert task_argv("--model 'a b' first words", "--help\njournal\n") == [
        "run",
        "--model",
        "a b",
        "--",
        "first words\n--help\njournal",
    ]


@pytest.mark.parametrize("quote", ["", "'"])
def test_tool_json_needs_no_quoting(quote):
    call = """{"command": "echo 'a}' \\"b\\""}"""
    assert line_argv(f"tool bash {quote}{call}{quote} --approval manual") == [
        "tool",
        "bash",
        call,
        "--approval",
        "manual",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("jurnal", "Did you mean `journal`"),
        ("revrt last", "Did you mean `revert`"),
        ("--modle x fix it", "unrecognized arguments: --modle"),
        ("--bogus", "no flag --bogus"),
        ("run", "There is no task"),
        ("review my code", "run review"),
        ("tool nope {}", "is not a tool"),
        ("tool file_read {path}", "bad arguments"),
        ("journal --limit 0", "invalid"),
        ("tools --tools grpe", "Did you mean grep"),
        ("tools --workspace nowhere", "not a folder"),
        ("config set bash", "config set KEY VALUE"),
    ],
)
def test_bad_usage_is_one_clear_line(root, user, line, message):
    with pytest.raises(UsageError, match=message):
        user.type(line)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(root, user, name):
    assert name in user.type("").data["commands"]
    assert user.type(f"help {name}").data == user.type(f"{name} -h").data
    assert f"usage: codeloop {name}" in user.screen


def test_completion():
    assert {"journal", "--provider"} <= set(completions(""))
    assert "--verify" in completions("audit")
    assert "file_edit" in completions("tool")
    assert completions("run --mode") == ["agent", "ask"]
