import pytest

from codeloop_jupyter.events import Answer
from codeloop_jupyter.safety.actions import Action, Outcome, RedGate
from tests.support.user import NO, YES


@pytest.mark.parametrize(
    ("answers", "runs"),
    [
        ([YES, Answer(True, typed=" acme ")], True),
        ([YES, Answer(True, typed="ACME")], False),
        ([YES, YES], False),
        ([YES, Answer(False, typed="acme")], False),
        ([NO], False),
    ],
)
def test_the_kernel_itself_checks_the_typed_name(user, answers, runs):
    ran = []
    action = Action(
        "org-write", "Deploy", lambda: ran.append(1) or Outcome(""), red_gate=RedGate("acme", "Production.")
    )
    with user.will(*answers).session.work("deploy", {"approval": "auto-all"}, user) as context:
        context.gate.perform("deploy", action)
    assert (bool(ran), user.answers) == (runs, [])
    assert user.decisions()[-1] == ("deploy", "approved" if runs else "denied")
