import os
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


@pytest.fixture(autouse=True)
def no_cloud_accounts(home, monkeypatch, tmp_path, dead_url):
    """The credential libraries find no account of this machine's, and ask no metadata service for one."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "GCLOUD_", "CLOUD_ML_", "CLOUDSDK_")):
            monkeypatch.delenv(name)
    absent = str(tmp_path / "absent")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS"):
        monkeypatch.setenv(name, absent)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AZURE_TOKEN_CREDENTIALS", "AzureCliCredential")
    monkeypatch.setenv("AZURE_CONFIG_DIR", absent)
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    for name in ("GCE_METADATA_HOST", "GCE_METADATA_IP"):
        monkeypatch.setenv(name, dead_url.removeprefix("http://"))


@pytest.fixture(autouse=True)
def only_loopback(monkeypatch):
    """A test fails if this process tries any other host, and nothing is sent there."""
    others = []
    look_up = socket.getaddrinfo
    connect = socket.socket.connect

    def check(host):
        if host not in ("127.0.0.1", b"127.0.0.1", "localhost", "::1"):
            others.append(host)
            raise OSError(f"{host} is not this machine")

    def checked_look_up(host, *arguments, **options):
        check(host)
        return look_up(host, *arguments, **options)

    def checked_connect(connection, address):
        if isinstance(address, tuple):
            check(address[0])
        return connect(connection, address)

    monkeypatch.setattr(socket, "getaddrinfo", checked_look_up)
    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    yield
    assert not others


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture
def user():
    return User()


@pytest.fixture(params=APIS)
def api(request, server, user, monkeypatch, tmp_path):
    """Each wire format in turn. Parametrize it indirectly to choose."""
    return Api(request.param, server, user, monkeypatch, tmp_path)
