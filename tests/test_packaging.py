import ast
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import codeloop_jupyter
from tests.support.user import git

REPOSITORY = Path(__file__).parents[1]


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_the_extension_has_the_packages_version():
    extension = REPOSITORY / "labextension"
    assert json.loads((extension / "package.json").read_text())["version"] == codeloop_jupyter.__version__
    assert f"'{codeloop_jupyter.__version__}'" in (extension / "src/version.ts").read_text()
    assert not re.search('"resolved"', (extension / "package-lock.json").read_text())


def test_the_commands_import_nothing_heavy(root):
    code = "import sys, codeloop_jupyter.api; print(*sys.modules)"
    heavy = {"anthropic", "openai", "duckdb", "pandas", "tree_sitter", "mcp", "nbformat", "genai_prices", "pyspark"}
    assert not heavy & set(run(sys.executable, "-c", code, env=os.environ | {"PYTHONPATH": str(REPOSITORY)}).split())


def imported_packages():
    names = set()
    for file in (REPOSITORY / "codeloop_jupyter").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                names.add(node.module)
    return {name.partition(".")[0] for name in names} - sys.stdlib_module_names - {"codeloop_jupyter"}


def test_every_imported_package_is_declared():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra in project["optional-dependencies"].values():
        requirements += extra
    declared = {canonicalize_name(Requirement(text).name) for text in requirements}
    distributions = packages_distributions()
    undeclared = [
        package
        for package in sorted(imported_packages())
        if declared.isdisjoint(map(canonicalize_name, distributions.get(package, [package])))
    ]
    assert undeclared == []


@pytest.mark.packaging
@pytest.mark.timeout(1200)
def test_an_install_from_git_works_outside_the_checkout(tmp_path, root, model, monkeypatch):
    """The other tests run on a wheel built in the checkout. This builds from a bare clone, with no extras."""
    git(tmp_path, "clone", "-q", REPOSITORY, "clone")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")  # Or each command would compile every package again.
    programs = tmp_path / "environment/bin"
    uv = shutil.which("uv", path=Path(sys.executable).parent)
    run(sys.executable, "-m", "venv", "--without-pip", programs.parent)
    run(uv, "pip", "install", "-q", "--python", programs / "python", f"git+{(tmp_path / 'clone').as_uri()}")
    shutil.rmtree(tmp_path / "clone")

    model.script("FINAL: It works.")
    assert "It works." in run(
        programs / "ipython", "--no-banner", "-c", "%codeloop say hello", stdin=subprocess.DEVNULL
    )
    assert re.search(r"codeloop-jupyter.*enabled.*OK", run(programs / "jupyter", "labextension", "list"))
    assert re.search(r"codeloop_jupyter.*OK", run(programs / "jupyter", "server", "extension", "list"))
    run(programs / "python", "-c", "import codeloop_jupyter.ui.widget")
    assert "notebook_edit" in run(programs / "codeloop", "tools")
