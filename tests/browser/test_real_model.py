"""Real models in JupyterLab: the quickstart as shipped, "Fix with CodeLoop", and a model behind Ollama."""

import runpy
import shutil
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support.lab import wait_until
from tests.support.real_models import TOOL_CALLING_MODEL_NAME, gguf_path, real_ollama

pytestmark = [pytest.mark.browser, pytest.mark.real_model, pytest.mark.timeout(1200)]

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
MODEL_PATIENCE = 600_000


@pytest.fixture
def smollm3(lab):
    """It is downloaded already, and nothing else is configured."""
    lab.server.configure()
    models = lab.server.home / "models"
    if not models.exists():
        models.symlink_to(gguf_path(TOOL_CALLING_MODEL_NAME).parents[1])


def python_files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.py")}


def approve_diffs_until_the_end(lab, cell):
    """A small model may need a second attempt, and processors differ in what they make of the same weights."""
    ending = lab.output(cell).get_by_text("undoes it")
    while True:
        expect(lab.card.or_(ending)).to_be_visible(timeout=MODEL_PATIENCE)
        if ending.is_visible():
            return
        expect(lab.card).to_contain_text("pytest")
        expect(lab.card.locator(".cl-added").first).to_be_visible()
        lab.press("Approve")
        expect(lab.card).to_be_hidden()


@pytest.mark.usefixtures("smollm3")
def test_the_quickstart_finds_fixes_and_tests_a_bug_and_revert_restores_it(lab):
    shutil.copy(NOTEBOOKS / "quickstart.ipynb", lab.folder)
    project = shutil.copytree(NOTEBOOKS / "lending", lab.folder / "lending")
    original = python_files(project)
    sources = [cell.source for cell in nbformat.read(NOTEBOOKS / "quickstart.ipynb", 4).cells]
    load, choose, task, journal, revert = (
        next(index for index, source in enumerate(sources) if source.startswith(start))
        for start in ("%load_ext", "%env", "%%codeloop", "%codeloop journal", "%codeloop revert")
    )
    assert ".py" not in sources[task]
    lab.open(name="quickstart.ipynb")
    for index in (load, choose, task):
        lab.run(index)

    expect(lab.card).to_contain_text("pytest", timeout=MODEL_PATIENCE)
    lab.press("Approve")
    expect(lab.output(task)).to_contain_text("Reading the prompt", timeout=MODEL_PATIENCE)
    expect(lab.card.locator(".cl-added").first).to_be_visible(timeout=MODEL_PATIENCE)
    assert python_files(project) == original
    approve_diffs_until_the_end(lab, task)
    expect(lab.finished(task)).to_contain_text("provider=embedded")
    expect(lab.finished(task)).to_contain_text("Changed: library/fees.py")
    expect(lab.finished(task)).to_contain_text("passed (4 passed)")
    late_fee = runpy.run_path(project / "library/fees.py")["late_fee"]
    assert [late_fee(days) for days in (0, 7, 99)] == [0, 175, 1000]

    lab.run(journal)
    expect(lab.finished(journal)).to_contain_text("fees.py")
    lab.run(revert)
    expect(lab.finished(revert)).to_contain_text("Reverted library/fees.py")
    assert python_files(project) == original


@pytest.mark.usefixtures("smollm3")
def test_fix_with_codeloop_on_the_model_that_the_picker_names(lab):
    lab.open("prices = [3, 4]", 'print("Total: " + sum(prices))')
    lab.run(0)
    lab.run(1)
    expect(lab.output(1)).to_contain_text("TypeError")
    lab.tab().get_by_label("Provider").select_option("embedded")
    lab.chat.get_by_label("Model").fill(TOOL_CALLING_MODEL_NAME)
    saved = lab.server.folder / "config/lab/user-settings/codeloop-jupyter/plugin.jupyterlab-settings"
    wait_until(saved.exists)
    lab.chat.get_by_label("Model").press("Tab")
    wait_until(lambda: TOOL_CALLING_MODEL_NAME in saved.read_text())
    expect(lab.chat.get_by_label("Model")).to_have_value(TOOL_CALLING_MODEL_NAME)
    lab.page.get_by_role("button", name="Fix with CodeLoop").click()
    expect(lab.card.locator(".cl-added")).to_be_visible(timeout=MODEL_PATIENCE)
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Cell 2 is changed")
    expect(lab.chat).to_contain_text(f"provider=embedded  model={TOOL_CALLING_MODEL_NAME}")
    lab.run(1)
    expect(lab.output(1)).to_contain_text("Total: 7")
    saved.unlink()


def test_a_model_behind_ollama_rewrites_a_named_file(lab):
    file = lab.folder / "prices.py"
    file.write_text(original := "def total(price, shipping):\n    return price - shipping\n")
    task = "%%codeloop\nIn prices.py, total must return the sum of price and shipping. Fix it."
    with real_ollama() as (url, model):
        lab.server.configure(provider="ollama", base_url=url, model=model, context_window=4096)
        lab.open("%load_ext codeloop_jupyter", task, "%codeloop revert last")
        lab.run(0)
        lab.run(1)
        expect(lab.card.locator(".cl-added")).to_be_visible(timeout=MODEL_PATIENCE)
        expect(lab.output(1).locator(".cl-text")).to_contain_text("def ")
        assert file.read_text() == original
        lab.press("Approve")
        expect(lab.finished(1, MODEL_PATIENCE)).to_contain_text("provider=ollama")
    assert runpy.run_path(file)["total"](100, 7) == 107
    lab.run(2)
    expect(lab.finished(2)).to_contain_text("Reverted prices.py")
    assert file.read_text() == original
