import pytest

from codeloop_jupyter.agent.testing import result_of_tests
from codeloop_jupyter.messages import ToolCall
from codeloop_jupyter.safety.actions import Outcome
from codeloop_jupyter.settings import Settings
from tests.support.model_server import Turn
from tests.support.user import AUTO, YES

WRITE = Turn(calls=[("file_write", {"path": "a.py", "content": "x = 1\n"})])
CHECK = Turn(calls=[("bash", {"command": "test -f a.py"})])
CHANGED = "Done. 1 file changed; `codeloop revert r1` undoes it. Changed: a.py."


@pytest.mark.parametrize(
    ("turns", "tests", "ending"),
    [
        ([], "not run", "Done. No file changed."),
        ([WRITE], "not run", f"{CHANGED} No test run was seen."),
        ([CHECK], "failed", "Done. No file changed. Tests: `test -f a.py` failed."),
        ([WRITE, CHECK], "passed", f"{CHANGED} Tests: `test -f a.py` passed."),
        ([CHECK, WRITE], "failed", f"{CHANGED} Tests: `test -f a.py` failed, but that was before the last change."),
    ],
)
def test_the_ending_says_what_codeloop_saw(user, model, monkeypatch, turns, tests, ending):
    monkeypatch.setenv("CODELOOP_TEST_COMMAND", "test -f a.py")
    model.script(*turns, "FINAL: All tests pass.")
    assert user.will(*[YES] * turns.count(CHECK)).run("go", *AUTO)["tests"] == tests
    assert user.events[-1].summary == ending


@pytest.mark.parametrize(
    ("command", "status", "output", "verdict"),
    [
        ("pytest -q", 0, "3 passed in 0.1s", "passed"),
        ("cd app && CI=true npm test", 1, "", "failed"),
        ("uv run .venv/bin/python -B -m unittest", 0, "OK", "passed"),
        ("pytest | tail -3", 0, "1 failed, 2 passed in 0.1s", "failed"),
        ("pytest > log; echo done", 0, "done", "gave no clear result"),
        ("pytest a; pytest b", 0, "1 failed in 0.1s\n2 passed in 0.1s", "gave no clear result"),
        ("pytest || true", 0, "", "gave no clear result"),
        ("pytest -k nothing", 5, "no tests ran in 0.01s", "found no tests"),
        ("pytest --version", 0, "pytest 9.0", None),
        ("pytest --collect-only -q", 0, "3 tests collected", None),
        ("pip install pytest", 0, "", None),
        ("cat pytest.ini", 0, "", None),
    ],
)
def test_what_a_command_shows_of_the_tests(command, status, output, verdict):
    outcome = Outcome(f"exit {status}", exit_status=status, output=output)
    result = result_of_tests(ToolCall.of("bash", command=command), outcome, Settings())
    assert (result and result.verdict) == verdict


def test_after_a_background_job_the_ending_does_not_say_that_nothing_changed(user, model):
    calls = [("bash", {"command": "touch a.py", "background": True}), ("job_output", {"job": 1})]
    model.script(Turn(calls=calls), "FINAL: It ran.")
    user.will(YES).run("go")
    assert user.events[-1].summary == "Done. Any files that a background job changed are not known."
