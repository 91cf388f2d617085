"""A person at a front end, played by a list of answers."""

import json
import subprocess

from codeloop_jupyter.agent.session import Session
from codeloop_jupyter.agent.turn import Turn
from codeloop_jupyter.commands import execute, line_argv
from codeloop_jupyter.events import Answer, FrontEnd
from codeloop_jupyter.host import Host
from codeloop_jupyter.messages import ToolCall
from codeloop_jupyter.tools import load_first
from codeloop_jupyter.ui.plain_text import event_text

YES, NO = Answer(True), Answer(False)
AUTO = ("--approval", "auto-all")


class User(FrontEnd):
    def __init__(self, host=None):
        super().__init__()
        self.session = Session(host or Host())
        self.events, self.questions, self.answers = [], [], []

    def show(self, event):
        self.events.append(event)

    def ask(self, question):
        self.questions.append(question)
        assert self.answers, f"An unexpected question: {question.title}"
        answer = self.answers.pop(0)
        return answer(question) if callable(answer) else answer

    def will(self, *answers):
        """An answer may be a function of the question, to act while the card is open."""
        self.answers += answers
        return self

    def do(self, *argv):
        done = execute([str(word) for word in argv], self.session, self)
        assert not self.answers, "A question was expected, and not asked."
        return done

    def type(self, line):
        return self.do(*line_argv(line))

    def tool(self, name, *flags, **arguments):
        return self.do("tool", name, json.dumps(arguments), *flags).data

    def turn(self, *calls, **flags):
        """Execute (name, arguments) pairs as the calls of one reply, and return their outcomes."""
        with self.session.work("turn", flags, self) as context:
            load_first(context)
            made = [ToolCall(str(n), name, json.dumps(arguments)) for n, (name, arguments) in enumerate(calls)]
            turn = Turn(context.gate, context, made)
            turn.run()
        assert not self.answers, "A question was expected, and not asked."
        return turn.outcomes()

    def run(self, task, *flags):
        return self.do("run", *flags, "--", task).data

    def entries(self):
        return [entry for run in reversed(self.do("journal", "--limit", 999).data["runs"]) for entry in run["entries"]]

    def decisions(self):
        return [(e["tool"], e["decision"]) for e in self.do("audit", "--limit", 999).data["entries"]]

    @property
    def screen(self):
        return "".join(e.text if e.type == "text" else f"\n{event_text(e)}\n" for e in self.events)


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def tree(folder):
    """Every name below a folder, with its mode and its bytes or link target."""

    def content(path):
        return path.readlink() if path.is_symlink() else path.is_file() and path.read_bytes()

    return {str(path.relative_to(folder)): (path.lstat().st_mode, content(path)) for path in folder.rglob("*")}
