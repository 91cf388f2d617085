import pytest

from codeloop_jupyter.providers import installed, ollama
from tests.support.hybrid import CALC
from tests.support.model_server import ModelServer


@pytest.fixture
def local(model, monkeypatch):
    """A second scripted model, which a run finds as a running Ollama. `model` is PRIMARY."""
    for module in (installed, ollama):  # On a busy machine it could be too slow to count as running.
        monkeypatch.setattr(module, "PROBE_SECONDS", 60)
    with ModelServer() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.url)
        yield server


@pytest.fixture
def calc(root):
    (root / "calc.py").write_text(CALC)
    return root / "calc.py"
