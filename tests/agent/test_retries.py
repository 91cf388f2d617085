import time
from email.utils import formatdate

import pytest

from codeloop_jupyter.agent import retries
from codeloop_jupyter.errors import ProviderError
from tests.support.model_server import Turn
from tests.support.user import YES

APPEND = Turn(calls=[("bash", {"command": "echo x >> log"})])


@pytest.fixture
def waits(user, monkeypatch):
    """The seconds that the run would have slept."""
    seconds = []
    monkeypatch.setattr(user.stop, "wait", seconds.append)
    return seconds


def test_passing_failures_are_retried_and_no_tool_runs_twice(root, user, any_model, waits):
    broken = Turn("Once more", calls=APPEND.calls, break_off=True)
    failures = [Turn(status=429, error="slow down"), Turn(status=529), broken, Turn("so", error="Overloaded")]
    any_model.script(APPEND, *failures, "FINAL: ok")
    assert user.will(YES).run("go")["ok"]
    assert (root / "log").read_text() == "x\n"
    assert all(request == any_model.requests[1] for request in any_model.requests[2:])
    assert [0.75 <= seconds / 2**n <= 1 for n, seconds in enumerate(waits)] == [True] * 4
    assert "limiting your requests (slow down). Trying again in 1 s (1 of 4)." in user.screen


@pytest.mark.parametrize("headers", [{"Retry-After": "7"}, {"retry-after-ms": "7000", "Retry-After": "9"}])
def test_the_servers_wait_is_kept(user, any_model, waits, headers):
    any_model.script(Turn(status=429, headers=headers), "FINAL: ok")
    user.run("go")
    assert waits == [7]


@pytest.mark.parametrize("value", ["soon", "-5", "nan", "Thu, 01 Jan 1970 00:00:00 GMT", "1 Jan 99999 00:00 GMT"])
def test_an_unusable_wait_is_ignored(user, model, waits, value):
    model.script(Turn(status=503, headers={"Retry-After": value}), "FINAL: ok")
    assert user.run("go")["ok"]
    assert 0 <= waits[0] <= 1


def test_a_long_wait_is_reported_and_not_sat_out(user, model, waits):
    model.script(Turn(status=429, headers={"Retry-After": formatdate(time.time() + 36_000, usegmt=True)}))
    with pytest.raises(ProviderError, match=r"a wait of (59\d|600) minutes"):
        user.run("go")
    assert waits == []


def test_retries_come_to_an_end(user, model, waits):
    model.improvise = lambda body: Turn(status=500, error="down")
    with pytest.raises(ProviderError, match=r"failed \(down\)\. Try again"):
        user.run("go")
    assert len(model.requests) == 1 + retries.MAX_RETRIES


@pytest.mark.parametrize(
    "turn",
    [
        Turn(status=429, error="insufficient_quota"),
        Turn(status=400, error="no"),
        Turn(status=500, error="out of memory"),
        Turn(status=500, headers={"x-should-retry": "false"}),
    ],
)
def test_a_lasting_failure_is_not_retried(user, model, waits, turn):
    model.script(turn)
    with pytest.raises(ProviderError):
        user.run("go")
    assert waits == []


@pytest.mark.parametrize(("host", "retried"), [(None, 0), ("gateway.example", retries.MAX_RETRIES)])
def test_only_a_remote_server_is_waited_for(user, model, waits, closed_port, pose_as, host, retried):
    pose_as(host)
    with pytest.raises(ProviderError, match="does not answer"):
        user.run("go", "--base-url", closed_port)
    assert len(waits) == retried


def test_stop_ends_the_wait(user, model, monkeypatch):
    model.script(Turn(status=429, headers={"Retry-After": "120"}), "FINAL: ok")
    monkeypatch.setattr(user, "show", lambda event: event.type == "notice" and user.stop.set())
    assert user.run("go")["status"] == "stopped"
    assert len(model.requests) == 1
