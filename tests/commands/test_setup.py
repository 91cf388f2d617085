"""`models`, `doctor` and the install hints."""

import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from codeloop_jupyter import installing
from codeloop_jupyter.providers import azure, bedrock, vertex
from codeloop_jupyter.providers.copilot import provider as copilot
from codeloop_jupyter.providers.embedded import provider as embedded
from tests.support.model_server import Model

REPOSITORY = Path(__file__).parents[2]


@pytest.mark.parametrize("provider", ["openai", "claude", "ollama", "lmstudio"])
def test_models_lists_them_and_starts_no_run(user, model, monkeypatch, provider):
    monkeypatch.setenv("CODELOOP_PROVIDER", provider)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key-12345")
    model.models.append(Model("other"))
    assert user.type("models").data == {
        "provider": provider,
        "model": "scripted",
        "models": ["scripted", "other"],
        "note": "",
    }
    assert "other" in user.screen
    assert not model.requests
    assert user.do("journal").data["runs"] == []


def test_models_names_the_downloads_of_the_embedded_provider(user, home):
    folder = home / "models" / "own--tiny"
    folder.mkdir(parents=True)
    for name in ("t-Q8_0.gguf", "mmproj-F16.gguf", "b-00001-of-00002.gguf", "b-00002-of-00002.gguf"):
        (folder / name).touch()
    listed = user.type("models").data["models"]
    assert listed == [embedded.DEFAULT_MODEL, "own/tiny/b-00001-of-00002.gguf", "own/tiny/t-Q8_0.gguf"]


def test_models_says_where_a_cloud_lists_them(user, closed_port, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "test-key-12345")
    assert user.do("models", "--provider", "azure", "--base-url", closed_port).data["models"] == []
    assert "deployment list" in user.screen


def test_doctor_gives_a_next_step_for_each_fault(user, root, monkeypatch):
    (root / ".git").mkdir()
    (root / "codeloop.toml").write_text('bash = false\napproval = "auto-all"')
    monkeypatch.setenv("PATH", str(root))
    monkeypatch.setenv("HOME", str(root))
    faults = {check["name"]: check["detail"] for check in user.do("doctor").data["checks"] if check["status"] != "ok"}
    steps = {
        "Settings": "codeloop config trust",
        "Workspace": "--workspace",
        "git": "Install git",
        "rg": "Install ripgrep",
        "Salesforce CLI": "npm install",
        "bash tool": "out of the workspace file",
        "model": "Run a task",
    }
    faults.pop("JupyterLab extension", None)  # Only where the project is not installed from its wheel.
    assert {name: steps[name] in detail for name, detail in faults.items()} == dict.fromkeys(steps, True)


def test_each_hint_has_its_extras_requirements():
    declared = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]["optional-dependencies"]
    modules = {"azure": azure, "bedrock": bedrock, "vertex": vertex, "copilot": copilot, "embedded": embedded}
    for name, module in modules.items():
        assert list(module.EXTRA.requirements) == declared[name]
    (pyspark,) = [requirement for requirement in declared["spark"] if requirement.startswith("pyspark")]
    assert pyspark in (REPOSITORY / "codeloop_jupyter/migration/engines/spark.py").read_text("utf-8")


def test_no_hint_names_this_distribution():
    sources = [*REPOSITORY.glob("codeloop_jupyter/**/*.py"), *REPOSITORY.glob("labextension/src/**/*.ts")]
    signs = ("codeloop-jupyter[", "codeloop-jupyter==", "nstall codeloop-jupyter", "pgrade codeloop-jupyter")
    assert not [path.name for path in sources if any(sign in path.read_text("utf-8") for sign in signs)]


def test_a_hint_runs_in_a_shell(tmp_path):
    # Both are installed already, so pip needs no index.
    command = installing.install_command("--no-index", "--no-deps", "pytest>=1", "anyio[none]>=1")
    assert shlex.split(command)[0] in (sys.executable, "uv")
    done = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("uv", "command"),
    [
        ("/bin/uv", "uv pip install --python '/my env/python' \"a>=1\""),
        (None, "'/my env/python' -m ensurepip && '/my env/python' -m pip install \"a>=1\""),
    ],
)
def test_a_hint_for_an_environment_without_pip(monkeypatch, uv, command):
    monkeypatch.setattr(sys, "executable", "/my env/python")
    monkeypatch.setattr(installing, "find_spec", lambda name: None)
    monkeypatch.setattr(installing.shutil, "which", lambda name: uv)
    assert installing.install_command("a>=1") == command
