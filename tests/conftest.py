import os

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

OUTSIDE_SETTINGS = ("CODELOOP_", "OPENAI_", "ANTHROPIC_", "OLLAMA_", "LMSTUDIO_", "LM_API_", "JPY_")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test has its own CodeLoop home, and none inherits a key or an endpoint."""
    for name in os.environ:
        if name.startswith(OUTSIDE_SETTINGS):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home") / "codeloop"
    monkeypatch.setenv("CODELOOP_HOME", str(folder))
    return folder
