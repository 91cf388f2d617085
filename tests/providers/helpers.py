import threading
import time

import pytest

from codeloop_jupyter.errors import ProviderError
from codeloop_jupyter.events import NOBODY_CAN_ANSWER, FrontEnd
from codeloop_jupyter.messages import Request, ToolSpec, UserMessage
from codeloop_jupyter.providers import choose, openai
from codeloop_jupyter.settings import Settings

APIS = ("compatible", "responses", "claude", "ollama", "lmstudio")
KEY = "key-0123456789-ABCDEF"
KEY_VARIABLES = {
    "compatible": "OPENAI_API_KEY",
    "responses": "OPENAI_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "ollama": "OLLAMA_API_KEY",
    "lmstudio": "LM_API_TOKEN",
}
TOOLS = (ToolSpec("file_read", "Read a file.", {"type": "object", "properties": {"path": {"type": "string"}}}),)
HELLO = Request("Be brief.", (UserMessage("Hello"),), TOOLS)


def only(*names):
    return pytest.mark.parametrize("api", names, indirect=True)


class User(FrontEnd):
    def __init__(self, *answers):
        super().__init__()
        self.answers, self.questions, self.events = list(answers), [], []
        self.stopped_at = None

    def show(self, event):
        self.events.append(event)

    def ask(self, question):
        self.questions.append(question)
        return self.answers.pop(0) if self.answers else NOBODY_CAN_ANSWER

    def press_stop(self, *ignored):
        self.stopped_at = self.stopped_at or time.monotonic()
        self.stop.set()

    def stopped_within_a_second(self):
        return time.monotonic() - self.stopped_at < 1


class Api:
    """A provider that is pointed at the scripted server."""

    def __init__(self, name, server, user, monkeypatch):
        self.name, self.user, self._monkeypatch = name, user, monkeypatch
        self.key_variable = KEY_VARIABLES[name]
        self.values = {"provider": "openai" if name in ("compatible", "responses") else name, "model": "scripted"}
        self.point_at(server.url)
        self.shown = []
        if name in ("responses", "claude"):
            monkeypatch.setenv(self.key_variable, KEY)

    def point_at(self, url):
        if self.name == "responses":
            self._monkeypatch.setattr(openai, "OFFICIAL_URL", f"{url}/v1")
        else:
            self.values["base_url"] = f"{url}/v1" if self.name == "compatible" else url

    @property
    def settings(self):
        return Settings(**self.values)

    def open(self):
        self.provider = choose(self.settings)
        return self.provider.open(self.user)

    def reply(self, request=HELLO, on_text=None):
        self.open()
        return self.provider.reply(request, on_text or self.shown.append, self.user)

    def failure(self, request=HELLO):
        with pytest.raises(ProviderError) as raised:
            self.reply(request)
        assert "\n" not in str(raised.value)
        return raised.value


def eventually(condition, seconds=10):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def when(condition, action):
    threading.Thread(target=lambda: eventually(condition, 60) and action(), daemon=True).start()
