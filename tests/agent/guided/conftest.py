import shutil
from pathlib import Path

import pytest

from tests.support.model_server import Model

LENDING = Path(__file__).parents[3] / "notebooks/lending"


@pytest.fixture
def lending(root, monkeypatch):
    """The quickstart's project, with its bug."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    shutil.copytree(LENDING, root, dirs_exist_ok=True)
    return root


@pytest.fixture
def small(model, monkeypatch):
    monkeypatch.setenv("CODELOOP_PROVIDER", "ollama")
    monkeypatch.setenv("CODELOOP_BASE_URL", model.url)
    model.models = [Model("scripted", billions=3.1)]
    return model
