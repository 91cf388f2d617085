import functools
import json
import threading
import time

import pytest

from codeloop_jupyter.errors import ProviderError
from codeloop_jupyter.events import NOBODY_CAN_ANSWER, FrontEnd
from codeloop_jupyter.messages import Request, ToolSpec, UserMessage
from codeloop_jupyter.providers import choose, openai
from codeloop_jupyter.settings import Settings
from tests.support import model_clouds

CLOUDS = ("azure", "bedrock", "vertex")
APIS = ("compatible", "responses", "claude", "ollama", "lmstudio", *CLOUDS)
# Those that ask for a key which they lack.
ASKING_FOR_KEYS = ("compatible", "responses", "claude", "ollama", "lmstudio")
KEY = "key-0123456789-ABCDEF"
KEY_VARIABLES = {
    "compatible": "OPENAI_API_KEY",
    "responses": "OPENAI_API_KEY",
    "claude": "ANTHROPIC_API_KEY",
    "ollama": "OLLAMA_API_KEY",
    "lmstudio": "LM_API_TOKEN",
    "azure": "AZURE_OPENAI_API_KEY",
    "bedrock": "AWS_BEARER_TOKEN_BEDROCK",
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


@functools.cache
def _private_key():
    from cryptography.hazmat.primitives import serialization
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(65537, 2048)
    encoding = serialization.Encoding.PEM
    return key.private_bytes(encoding, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()).decode()


def service_account(folder, server, name="agent"):
    """A key file as Google issues them, whose tokens come from the scripted server."""
    account = {
        "type": "service_account",
        "project_id": model_clouds.GOOGLE_PROJECT,
        "client_email": f"{name}@{model_clouds.GOOGLE_PROJECT}.invalid",
        "private_key": _private_key(),
        "token_uri": f"{server.url}/token",
    }
    path = folder / f"{name}.json"
    path.write_text(json.dumps(account))
    return path


class Api:
    """A provider that is pointed at the scripted server."""

    def __init__(self, name, server, user, monkeypatch, folder):
        self.name, self.user, self._monkeypatch = name, user, monkeypatch
        self.key_variable = KEY_VARIABLES.get(name)
        self.values = {"provider": "openai" if name in ("compatible", "responses") else name, "model": "scripted"}
        self.point_at(server.url)
        self.shown = []
        if name in ("responses", "claude", "azure"):
            monkeypatch.setenv(self.key_variable, KEY)
        elif name == "bedrock":
            monkeypatch.setenv("AWS_REGION", model_clouds.AWS_REGION)
            monkeypatch.setenv("AWS_ACCESS_KEY_ID", model_clouds.AWS_KEY_ID)
            monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", model_clouds.AWS_SECRET)
        elif name == "vertex":
            monkeypatch.setenv("CLOUD_ML_REGION", model_clouds.GOOGLE_REGION)
            monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(service_account(folder, server)))

    def point_at(self, url):
        if self.name == "responses":
            self._monkeypatch.setattr(openai, "OFFICIAL_URL", f"{url}/v1")
        else:
            self.values["base_url"] = f"{url}/v1" if self.name in ("compatible", "vertex") else url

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
