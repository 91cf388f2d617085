"""The quickstart notebook, as shipped, with a real model."""

import runpy
import shutil
from contextlib import ExitStack
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.real_models import gguf_path, real_ollama

pytestmark = [pytest.mark.browser, pytest.mark.real_model, pytest.mark.timeout(900)]

QUICKSTART = Path(__file__).parents[2] / "notebooks/quickstart.ipynb"
MODEL_PATIENCE = 600_000


@pytest.mark.parametrize("provider", ["embedded", "ollama"])
def test_a_real_model_fixes_a_real_file_and_revert_restores_it(lab, provider):
    shutil.copy(QUICKSTART, lab.folder)
    sources = [cell.source for cell in nbformat.read(QUICKSTART, 4).cells]
    write, task, journal, revert = (
        next(index for index, source in enumerate(sources) if source.startswith(start))
        for start in ("%%writefile", "%%codeloop", "%codeloop journal", "%codeloop revert")
    )
    file = lab.folder / "prices.py"
    with ExitStack() as stack:
        if provider == "ollama":
            url, model = stack.enter_context(real_ollama())
            lab.server.configure(provider=provider, base_url=url, model=model, context_window=4096)
        else:
            lab.server.configure(provider=provider, model=str(gguf_path()), context_window=4096)
        lab.open(name="quickstart.ipynb")
        lab.run(write)
        expect(lab.output(write)).to_contain_text("Writing")
        original = file.read_bytes()
        lab.run(task)
        expect(lab.card.locator(".cl-added")).to_be_visible(timeout=MODEL_PATIENCE)
        expect(lab.output(task).locator(".cl-text")).to_contain_text("def ")
        assert file.read_bytes() == original
        lab.press("Approve")
        expect(lab.finished(task, MODEL_PATIENCE)).to_contain_text(f"provider={provider}")
    assert runpy.run_path(file)["total"](100, 7) == 107
    lab.run(journal)
    expect(lab.finished(journal)).to_contain_text("prices.py")
    lab.run(revert)
    expect(lab.finished(revert)).to_contain_text("Reverted prices.py")
    assert file.read_bytes() == original
