"""`codeloop` with no command, in a real pseudo-terminal."""

import signal
import subprocess
import sys
import threading

import pexpect
import pytest

from tests.support.lab import wait_until
from tests.support.model_server import Turn

WRITE = Turn(calls=[("file_write", {"path": "a.py", "content": "x = 1\n"})])
# The line editor turns bracketed paste on each time that it starts to read.
READY = "\x1b[?2004h"


class Person:
    def __init__(self, *flags):
        self.terminal = pexpect.spawn(
            sys.executable,
            ["-m", "codeloop_jupyter", *flags],
            encoding="utf-8",
            # A long run has kept a connection to each test's server, which is more than select() can number.
            use_poll=True,
            timeout=120,
            dimensions=(50, 200),
            preexec_fn=default_signals,
        )

    def sees(self, text):
        self.terminal.expect_exact(text)
        return self

    def types(self, keys):
        self.sees(READY).terminal.send(keys)
        return self

    def says(self, message):
        return self.types(message + "\r")

    def exit_status(self):
        self.terminal.expect(pexpect.EOF)
        assert "Traceback" not in self.terminal.before
        return self.terminal.wait()

    def leaves(self):
        assert self.types("\x04").exit_status() == 0


def default_signals():
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def start(root, model, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("PROMPT_TOOLKIT_NO_CPR", "1")
    people = []

    def start(*flags):
        people.append(Person(*flags))
        return people[-1]

    yield start
    for person in people:
        person.terminal.close(force=True)


def said(model):
    """The user's side of the latest request."""
    return [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]


def test_a_conversation(start, root, model):
    person = start("--max-iterations", "7")
    model.script(WRITE, "FINAL: Written.")
    person.says("rite a.py\x01w").sees("maxIter=7").sees("this session: ").terminal.sendline("y")
    person.sees("`/revert r1` undoes it")
    assert (root / "a.py").exists()

    model.script("Pasted.", "Typed.", "Again.")
    person.says("\x1b[200~/* why */\r\n\tthis?\x1b[201~").sees("Pasted.")
    person.says("one\x1b\rtwo").sees("Typed.")
    person.says("\x1b[A").sees("Again.")
    assert said(model) == ["write a.py", "/* why */\n\tthis?", "one\ntwo", "one\ntwo"]

    person.says("/jurnal").sees("There is no command /jurnal")
    person.types("/reve\t").sees("rt").terminal.send("\r")
    person.sees("Reverted a.py")
    assert not (root / "a.py").exists()

    model.script(Turn("Thinking hard ", stall=True), "Still here.")
    person.says("slow").sees("Thinking").terminal.sendintr()
    person.sees("Stopped.").types("dropped\x03").says("go on").sees("Still here.")
    assert said(model)[-1] == "go on"
    assert "dropped" not in str(model.requests[-1])

    person.says('/tool bash {"command": "touch b; sleep 100", "timeout": 120}').sees("[n] Reject: ")
    person.terminal.sendline("y")
    wait_until((root / "b").exists)
    person.terminal.sendintr()
    person.sees("Stopped.").says("/revert").sees("Reverted b")
    person.leaves()


def test_what_was_typed_during_a_run_approves_nothing(start, root, model):
    typed = threading.Event()
    model.script(Turn(calls=[("bash", {"command": "touch a"})], wait_for=typed))
    person = start().says("go").sees("agent start")
    person.terminal.sendline("y")
    person.sees("y\r\n")
    typed.set()
    person.sees("[n] Reject: ").terminal.sendintr()
    assert person.sees("Stopped.").says("/exit").exit_status() == 0
    assert not (root / "a").exists()


def test_continue_twice_after_a_kill_and_a_revert(start, root, model, user):
    model.script(WRITE, Turn(calls=[("bash", {"command": "touch b"})]))
    person = start("--continue", "--approval=auto-all").sees("no conversation to continue")
    person.says("write a.py").sees("[n] Reject: ").terminal.kill(signal.SIGKILL)
    person.terminal.wait()

    model.script("First.")
    start("--continue").sees(": write a.py").says("where were we").sees("First.").leaves()
    assert "the session ended before this call finished" in str(model.requests[-1])
    assert not (root / "b").exists()

    user.do("revert", "last")
    model.script("Second.")
    start("--continue").says("\x1b[A now").sees("Second.").leaves()
    assert said(model)[:2] == ["write a.py", "where were we"]
    assert "reverted earlier changes to: a.py" in said(model)[2]
    assert said(model)[-1].endswith("where were we now")


@pytest.mark.parametrize("is_running", [False, True])
def test_sigterm_ends_the_conversation(start, model, is_running):
    person = start()
    if is_running:
        model.script(Turn("Thinking", stall=True))
        person.says("slow")
        wait_until(lambda: model.chunk_times)
    else:
        person.types("half a line").sees("line")
    person.terminal.kill(signal.SIGTERM)
    assert person.exit_status() == 1


def test_closing_the_terminal_ends_it(start):
    person = start().types("half a line").sees("line")
    person.terminal.ptyproc.fileobj.close()
    wait_until(lambda: not person.terminal.isalive())


def test_bad_flags_end_it_at_once(start):
    assert start("--approval", "never").sees("approval cannot be 'never'").exit_status() == 2


def test_with_no_terminal_it_lists_the_commands(root):
    done = subprocess.run([sys.executable, "-m", "codeloop_jupyter"], input="hello\n", capture_output=True, text=True)
    assert done.returncode == 0
    assert done.stdout.startswith("codeloop COMMAND, or words that are a task.")
