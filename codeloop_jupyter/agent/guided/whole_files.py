"""Has short files that the task names, and new ones, written out whole. Then the tests run, with one retry."""

from pathlib import PurePosixPath

from ...redaction import redact
from ..context.workspace_map import Project
from ..prompts import prompt
from ..run import Ending, Run
from ..single_shot.edit import SingleShot
from ..testing import command_for_tests, why_tests_cannot_run
from . import failures

_MAX_BYTES_A_FILE = 5000


def fit_in_a_reply(run: Run, paths: list[str]) -> bool:
    root = run.context.workspace.root
    return all((root / path).stat().st_size <= _MAX_BYTES_A_FILE and not path.endswith(".ipynb") for path in paths)


def write_whole_files(run: Run, task: str, existing: list[str], new: list[str], project: Project) -> Ending:
    command = ""
    if not why_tests_cannot_run(run.context):
        command = command_for_tests(run.context, project.files, [*existing, *new])
    edit = SingleShot(run, task, whole_files=True, test_command=command)
    ending = edit.execute(existing, new)
    # Tests that fail elsewhere are no reason to write these files again.
    is_implicated = any(PurePosixPath(path).stem in edit.test_output for path in edit.written)
    if is_implicated and _tests_failed(run):
        task = prompt("guided_failing", task=task, failures=failures.digest(redact(edit.test_output)))
        ending = SingleShot(run, task, whole_files=True, test_command=command).execute(edit.written, [])
    if _tests_failed(run):
        return Ending("failed", ending.report, "Some tests still fail.")
    return ending


def _tests_failed(run: Run) -> bool:
    return run.last_test is not None and run.last_test.verdict == "failed"
