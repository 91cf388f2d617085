import pytest

from codeloop_jupyter.providers.endpoint import Endpoint


@pytest.fixture(params=["openai", "claude", "ollama", "lmstudio"])
def any_model(request, model, monkeypatch):
    monkeypatch.setenv("CODELOOP_PROVIDER", request.param)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key-12345")
    if request.param in ("claude", "ollama"):
        monkeypatch.setenv("CODELOOP_BASE_URL", model.url)
    return model


@pytest.fixture
def pose_as(monkeypatch):
    """Makes the scripted server, still on loopback, count as the given host, or as this machine for None."""
    return lambda host: monkeypatch.setattr(Endpoint, "remote_host", host)
