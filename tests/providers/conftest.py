import socket

import pytest

from codeloop_jupyter.providers import openai
from codeloop_jupyter.providers.embedded import server as embedded_server
from tests.providers.helpers import APIS, Api, User
from tests.support.model_server import ModelServer


@pytest.fixture
def dead_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture(autouse=True)
def no_default_addresses(home, monkeypatch, dead_url):
    """No test finds a hosted model, or a server that happens to run on this machine."""
    for variable in ("OLLAMA_HOST", "LMSTUDIO_BASE_URL"):
        monkeypatch.setenv(variable, dead_url)
    monkeypatch.setattr(openai, "OFFICIAL_URL", dead_url)
    monkeypatch.setattr("codeloop_jupyter.providers.claude.OFFICIAL_URL", dead_url)
    yield
    embedded_server.unload()


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def user():
    return User()


@pytest.fixture(params=APIS)
def api(request, server, user, monkeypatch):
    """Each wire format in turn. Parametrize it indirectly to choose."""
    return Api(request.param, server, user, monkeypatch)
