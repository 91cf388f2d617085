import io

import pytest

from codeloop_jupyter.events import Answer, FileDiff, PlanStep, Question
from codeloop_jupyter.ui.terminal import Terminal

DIFFS = tuple(FileDiff(path, "create", ("@@ -0,0 +1 @@\n+x",), 1, 0) for path in ("a.py", "b.py"))
WRITES = Question("Write?", "action", diffs=DIFFS, can_remember=True, command_follows=True)
STEPS = tuple(PlanStep(path, "do it", "primary") for path in ("a.py", "b.py"))


class Keyboard(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("question", "typed", "answer"),
    [
        (WRITES, "what\nApprove\n", Answer(True)),
        (WRITES, "\nnot now\n", Answer(False, "not now")),
        (WRITES, "a\n", Answer(True, remember=True)),
        (WRITES, "w\n", Answer(True, skip_command=True)),
        (WRITES, "s\nyes\n\n", Answer(True, skipped=("b.py",))),
        (Question("Sure?"), "a\nno\n", Answer(False)),
        (
            Question("Plan?", steps=STEPS, routes=("primary", "local")),
            "e\nlocal\nnew words\n\ndrop\n",
            Answer(True, steps=(PlanStep("a.py", "new words", "local"), None)),
        ),
    ],
)
def test_typed_answers(monkeypatch, question, typed, answer):
    monkeypatch.setattr("sys.stdin", Keyboard(typed))
    assert Terminal(Keyboard()).ask(question) == answer
