import tempfile
from pathlib import Path

import pytest

from tests.browser.scripts import BUGGY
from tests.support.lab import Lab, Server, chromium
from tests.support.model_server import ModelServer


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running in this thread, which other tests cannot share."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def model(server):
    with ModelServer() as model:
        server.configure(provider="openai", model="scripted", base_url=f"{model.url}/v1")
        yield model


@pytest.fixture
def lab(server, browser, tmp_path):
    page = browser.new_page(viewport={"width": 1400, "height": 1000})
    lab = Lab(server, page, Path(tempfile.mkdtemp(prefix="project", dir=server.root)))
    yield lab
    page.screenshot(path=tmp_path / "last.png")
    page.close()
    server.end_kernels()
    assert not [error for error in lab.errors if "codeloop-jupyter" in error or "blob:" in error]


@pytest.fixture
def calc(lab):
    (lab.folder / "calc.py").write_bytes(BUGGY)
    return lab.folder / "calc.py"
