import os
import sys
import threading
from pathlib import Path

import psutil
import pytest

from codeloop_jupyter.errors import StoppedError
from codeloop_jupyter.tools.bash import Bash
from tests.support.lab import wait_until
from tests.support.user import NO, YES


def has_ended(pid_file):
    try:
        return psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_the_shells_surroundings(root, user):
    result = user.will(YES).tool("bash", command="pwd; cat; command -v python; echo oops >&2; exit 4")
    assert result["summary"] == "exit 4"
    assert result["content"].split("\n") == [str(root), str(Path(sys.executable).with_name("python")), "oops"]


def test_the_time_limit_ends_the_whole_family(root, user):
    command = "sleep 99 & echo $! > a; setsid sleep 99 & echo $! > b; echo begun; wait"
    result = user.will(YES).tool("bash", command=command, timeout=1)
    assert (result["summary"], result["content"]) == ("killed after 1 s, 2 files changed", "begun")
    wait_until(lambda: has_ended(root / "a") and has_ended(root / "b"), 5)
    user.will(NO).tool("bash", command="true", timeout=9999)
    assert "up to 120 s" in user.questions[-1].explanation


def test_a_background_job_neither_hangs_nor_outlives_the_call(root, user):
    assert user.will(YES).tool("bash", command="sleep 99 & echo $! > a")["summary"].startswith("exit 0")
    wait_until(lambda: has_ended(root / "a"), 5)


def test_stop_ends_the_command_and_its_changes_are_still_journalled(root, user):
    threading.Thread(target=lambda: wait_until((root / "b").exists) and user.stop.set()).start()
    with pytest.raises(StoppedError):
        user.will(YES).tool("bash", command="echo $$ > a; touch b; sleep 99")
    assert has_ended(root / "a")
    assert [entry["path"] for entry in user.entries()] == ["a", "b"]


def test_a_flood_of_output_keeps_both_ends(root, user):
    content = user.will(YES).tool("bash", command="seq 3000000")["content"]
    assert content.startswith("1\n2\n")
    assert content.endswith("\n3000000")
    assert "MB of output left out" in content
    assert len(content) < 25_000


def test_bash_can_be_turned_off_for_good(root, user, monkeypatch):
    (root / "codeloop.toml").write_text("bash = false")
    monkeypatch.setenv("CODELOOP_BASH", "true")
    assert user.tool("bash", command="true")["summary"] == "is off: the `bash` setting is false"


def test_on_windows_bash_says_why_it_is_off(user, monkeypatch):
    settings = user.session.configure({}).settings
    with monkeypatch.context() as patch:
        patch.setattr(os, "name", "nt")
        reason = Bash.why_unavailable(settings)
    assert reason.startswith("Windows has no /bin/sh")
