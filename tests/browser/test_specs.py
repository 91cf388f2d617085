"""From a description to a ticked task, by slash commands in the chat."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Turn

pytestmark = pytest.mark.browser

FOLDER = "specs/001-export-report-as-csv"
TASKS = "# Tasks\n- [ ] T001 Add out.py\n- [ ] T002 Test it\n"


def test_spec_plan_tasks_and_start_task(lab, model):
    lab.open("1")
    for line, path, content, notice in (
        ('/spec Export the "report" as CSV?\n- don\'t be slow', f"{FOLDER}/spec.md", "# Spec\n", "Next: /plan 001"),
        ("/plan without pandas, please", f"{FOLDER}/plan.md", "# Plan\n", "Next: /tasks 001"),
        ("/tasks", f"{FOLDER}/tasks.md", TASKS, "Next: /start-task 001"),
        ("/start-task", "out.py", "x = 1\n", "Ticked T001: 1 of 2 done"),
    ):
        model.script(Turn(calls=[("file_write", {"path": path, "content": content})]), "FINAL: Written.")
        lab.say(line)
        lab.press("Approve")
        expect(lab.chat).to_contain_text(notice)
        lab.wait_for_runs()
    assert "CSV?\n- don't be slow" in model.requests[0]["messages"][-1]["content"]
    assert (lab.folder / FOLDER / "tasks.md").read_text() == TASKS.replace("[ ] T001", "[x] T001")
