import json
import os

import pytest

from codeloop_jupyter.agent.specs.checklist import read_tasks
from codeloop_jupyter.errors import UsageError
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES, tree

TASKS = "# Tasks: CSV\n\n## Phase 1\n\n- [x] T001 Old\n- [ ] T002 [P] Add out.py\n- [ ] T003 Test it\n"


def writes(path, content="x = 1\n"):
    return Turn(calls=[("file_write", {"path": path, "content": content, "overwrite": True})])


def feature(root, name="001-csv", time=1000, **documents):
    folder = root / "specs" / name
    folder.mkdir(parents=True)
    for kind, text in documents.items():
        (folder / f"{kind}.md").write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(folder / f"{kind}.md", (time, time))
    return folder


def sent(model, number):
    return json.dumps(model.requests[number]["messages"])


def test_from_a_description_to_a_tick(user, root, model):
    (root / "report.py").write_text("def rows(): ...\n")
    feature(root, "007-earlier", spec="# Old")
    folder = "specs/008-export-report-as-csv"
    model.script(
        Turn(calls=[("file_read", {"path": "report.py"})]), writes(f"{folder}/spec.md", "# Spec\n"), "FINAL: a"
    )
    done = user.will(YES).type("spec Export the report as CSV, won't you?")
    assert (done.exit_status, done.data["path"]) == (0, f"{folder}/spec.md")
    assert "won't you?" in sent(model, 0)
    assert "def rows" in sent(model, 1)

    model.script(writes(f"{folder}/plan.md", "# Plan\n"), "FINAL: b", writes(f"{folder}/tasks.md", TASKS), "FINAL: c")
    user.will(YES).type("plan use the csv module")
    assert "The user adds: use the csv module" in sent(model, 3)
    assert f"First read {folder}/spec.md," in sent(model, 3)
    user.will(YES).type("tasks 8")

    before = tree(root)
    model.script(writes("out.py"), "FINAL: d")
    done = user.will(YES).type("start-task")
    assert (done.exit_status, done.data["task"], done.data["ticked"]) == (0, "T002", True)
    assert (root / folder / "tasks.md").read_text() == TASKS.replace("[ ] T002", "[x] T002")
    assert "2 of 3 done. Next: T003 Test it" in user.screen
    user.do("revert")
    assert tree(root) == before


def test_a_document_run_writes_only_its_document_and_only_a_real_checklist(user, root, model):
    folder = feature(root, spec="# Spec", plan="# Plan")
    path = "specs/001-csv/tasks.md"
    bad = [writes("app.py"), writes(path, "1. Do it\n"), writes(path, "- [ ] T001 a\n- [ ] T1 b\n")]
    model.script(*bad, "FINAL: Written.")
    assert user.do("tasks", *AUTO).exit_status == 1
    for refusal in (f"this run writes {path} only", "it holds no task", "the same number", "was not written"):
        assert refusal in user.screen
    assert sorted(file.name for file in root.rglob("*.*")) == ["plan.md", "spec.md"]
    assert not (folder / "tasks.md").exists()


def test_a_model_without_the_loop_gets_the_material_and_writes_in_one_reply(user, root, model, monkeypatch):
    monkeypatch.setenv("CODELOOP_USE_AGENT_LOOP", "false")
    (root / "report.py").write_text("def export_rows(): ...\n")
    folder = feature(root, spec="# Export the rows")
    model.script("Here it is:\n```markdown\n# Plan\n```python\nx\n```\n```\nShall I go on?")
    assert user.will(YES).do("plan").exit_status == 0
    assert "def export_rows()" in sent(model, 0)
    assert "# Export the rows" in sent(model, 0)
    assert (folder / "plan.md").read_text() == "# Plan\n```python\nx\n```\n"


@pytest.mark.parametrize(
    ("turns", "answers", "is_ticked"),
    [
        ([writes("out.py"), "FINAL: I could not."], [NO], False),
        (["Which encoding?"], [], False),
        (["FINAL: It was there already."], [NO], False),
        (["FINAL: It was there already."], [YES], True),
        ([writes("out.py"), Turn(calls=[("bash", {"command": "true"})]), "FINAL: ok"], [YES, NO, NO], False),
        ([writes("out.py"), "I made a start, but the parser is missing."], [YES, NO], False),
        ([writes("out.py"), "Shall I go on?"], [YES, NO], False),
        ([writes("specs/001-csv/tasks.md", TASKS.replace("[ ]", "[x]")), "Ticked."], [], False),
    ],
)
def test_a_task_is_ticked_only_when_it_was_done(user, root, model, turns, answers, is_ticked):
    folder = feature(root, tasks=TASKS)
    model.script(*turns)
    done = user.will(*answers).do("start-task", "csv", "t2")
    assert (done.data["ticked"], done.exit_status) == (is_ticked, int(not is_ticked))
    assert (folder / "tasks.md").read_text() == (TASKS.replace("[ ] T002", "[x] T002") if is_ticked else TASKS)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_tick_keeps_every_other_byte_and_follows_a_moved_line(user, root, model, encoding):
    text = TASKS.replace("Old", "Café").replace("\n", "\r\n")
    file = feature(root, tasks=text.encode(encoding)) / "tasks.md"
    moved = f"A note\r\n{text}"
    model.script(writes("out.py"), "FINAL: ok")
    user.will(lambda question: file.write_bytes(moved.encode(encoding)) and YES).do("start-task", "3")
    assert file.read_bytes() == moved.replace("[ ] T003", "[x] T003").encode(encoding)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("* [X] t001 a\n+ [] **T002** b\n1. [ ] [T003] c\n\t-[ x ] T4: d", [(1, 1), (2, 0), (3, 0), (4, 1)]),
        ("- [x] [P] T001 a\n- [ ] Added by hand\n- [ ] Task T002: b", [(1, 1), (3, 0), (2, 0)]),
        ("- [ ] a\n\n\n- [x] b\n- [x](link) c", [(1, 0), (2, 1)]),
        ("- [ ] T005 a\n  - [ ] a note\n```\n- [ ] T006 example\n```\n<!--\n- [ ] T007 b\n-->", [(5, 0)]),
    ],
)
def test_checklists_as_people_write_them(text, expected):
    assert [(task.number, task.done) for task in read_tasks(text)] == expected


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("spec", "Describe the feature"),
        ("spec --name ../up a thing", "A feature's name has"),
        ("spec --mode ask a thing", "ask mode cannot"),
        ("plan 001-cvs", "Did you mean 001-csv"),
        ("plan new --approval manual", "Flags come before"),
        ("plan csv", "no specs/001-csv/spec.md yet"),
        ("tasks", "no specs/002-new/plan.md yet. `codeloop plan 002-new`"),
        ("start-task", "no specs/002-new/tasks.md yet"),
        ("start-task csv T9", "Its tasks run from T001 to T003"),
        ("start-task specs/001-csv/tasks.md 1", "ticked already"),
        ("start-task csv soon", "not a task's id"),
        ("start-task twice 1", "more than once, on lines 1 and 2"),
        ("start-task empty", "has no tasks"),
        ("start-task binary", "cannot be read as text"),
    ],
)
def test_bad_input_is_one_line_and_asks_no_model(user, root, model, line, message):
    feature(root, tasks=TASKS)
    feature(root, "002-new", 2000, spec="# New")
    for name, text in {"twice": "- [ ] T1 a\n- [ ] T1 b", "empty": "# None", "binary": b"\0\1\2"}.items():
        feature(root, name, tasks=text)
    with pytest.raises(UsageError, match=message):
        user.type(line)
    assert not model.requests


def test_with_nothing_to_do(user, root):
    with pytest.raises(UsageError, match="no feature in specs/ yet"):
        user.type("plan the move to Spark")
    feature(root, tasks="- [x] T001 a\n")
    assert user.do("start-task").data["task"] is None
