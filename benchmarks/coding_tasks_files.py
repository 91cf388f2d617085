"""Reads a file of tasks, lays a task out in a folder, and judges what a tool left there."""

import importlib.util
import os
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

TEST_SECONDS = 60
VISIBLE_TESTS = "python -m pytest -q"
# The project's tests run on this Python, without its pytest plugins.
PROJECT_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
}


class SetUpError(Exception):
    """A fault of the set-up, which must not count as a failed task."""


@dataclass(frozen=True)
class Task:
    """A prompt, the files that come with it, and the hidden test that judges the outcome."""

    name: str
    prompt: str
    test: str
    solution: dict[str, str]
    files: dict[str, str] = field(default_factory=dict)
    names_files: bool = True
    # What the project's own tests do at first: "fail", "pass", or "none" if it has none.
    visible_tests: str = "none"


def load_tasks(path: Path) -> list[Task]:
    tables = tomllib.loads(path.read_text("utf-8"))
    tables.pop("version", None)
    projects = tables.pop("projects", {})
    tasks = []
    for name, table in tables.items():
        if "project" in table:
            tasks.append(_planted(name, table, projects[table["project"]]))
        else:
            tasks.append(Task(name, **table))
    return tasks


def _planted(name: str, table: dict[str, Any], project: dict[str, Any]) -> Task:
    """A sound project with the task's fault put into it."""
    sound = dict(project["files"])
    test = table["test"] + project["neighbours"]
    package = project.get("package")
    if package:
        sound |= _installed_files(package)
        # With the copy deleted, the installed package would pass in its place.
        test += f"\nimport os, {package}\nassert os.path.samefile({package}.__path__[0], {package!r})"
    if table["visible_tests"] == "none":
        sound = {path: text for path, text in sound.items() if not path.startswith(("tests/", "pytest.ini"))}

    faulty = dict(sound)
    for fault in table["faults"]:
        path = fault["path"]
        if faulty.get(path, "").count(fault["search"]) != 1:
            raise SetUpError(
                f"{name} needs {fault['search']!r} exactly once in {path}. "
                f"It was written for {project.get('written_for', table['project'])}."
            )
        faulty[path] = faulty[path].replace(fault["search"], fault["replace"])
    solution = {path: text for path, text in sound.items() if text != faulty[path]}
    return Task(name, table["prompt"].strip(), test, solution, faulty, False, table["visible_tests"])


def _installed_files(package: str) -> dict[str, str]:
    spec = importlib.util.find_spec(package)
    if spec is None or spec.origin is None:
        raise SetUpError(f"These tasks need the package {package}, which is not installed.")
    folder = Path(spec.origin).parent
    return {path.relative_to(folder.parent).as_posix(): path.read_text("utf-8") for path in folder.rglob("*.py")}


def write_files(folder: Path, files: dict[str, str]) -> None:
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")


def lay_out(task: Task, folder: Path) -> None:
    write_files(folder, task.files)
    if task.names_files:
        return
    # Aider maps only what git tracks.
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.com"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull}
    for words in (["init", "-b", "main"], ["add", "-A"], ["commit", "-m", "Start"]):
        subprocess.run([*git, *words], cwd=folder, env=environment, capture_output=True, check=True)
    write_files(folder, {".git/info/exclude": "__pycache__/\n.aider*\n"})


def passes(task: Task, folder: Path) -> bool:
    # Python takes bytecode for current after an edit that keeps a file's size and second.
    for bytecode in list(folder.rglob("*.pyc")):
        bytecode.unlink()
    # The last line shows that the model's code did not end the test early with status 0.
    command = [sys.executable, "-E", "-B", "-c", f"{task.test}\nprint('\\nall passed')"]
    try:
        ran = subprocess.run(command, cwd=folder, input=b"", capture_output=True, timeout=TEST_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return False
    return ran.stdout.splitlines()[-1:] == [b"all passed"]


def visible_tests_pass(folder: Path) -> bool:
    environment = os.environ | PROJECT_ENVIRONMENT | {"PYTHONDONTWRITEBYTECODE": "1"}
    ran = subprocess.run(VISIBLE_TESTS.split(), cwd=folder, env=environment, capture_output=True, check=False)
    return ran.returncode == 0


def check_task(task: Task) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_files(folder, task.files)
        if passes(task, folder):
            raise SetUpError(f"The test of {task.name} must fail at first.")
        if task.visible_tests != "none" and visible_tests_pass(folder) != (task.visible_tests == "pass"):
            raise SetUpError(f"The visible tests of {task.name} must {task.visible_tests} at first.")
        write_files(folder, task.solution)
        if not passes(task, folder):
            raise SetUpError(f"The test of {task.name} must pass with its solution.")
        if task.visible_tests == "fail" and not visible_tests_pass(folder):
            raise SetUpError(f"The visible tests of {task.name} must pass with its solution.")
