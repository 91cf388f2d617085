import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from codeloop_jupyter.host import Host
from tests.support.guided import fenced, kind, place
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES, User

TASK = "Fix the TypeError in @cell:2"
BROKEN = '#> Not output.\nprint("Total: " + total)'
FIXED = '#> Not output.\nprint("Total:", total)'


@pytest.fixture
def notebook(root):
    error = new_output("error", ename="TypeError", evalue="", traceback=["TypeError: can only concatenate str"])
    nbformat.write(new_notebook(cells=[new_code_cell("total = 7"), new_code_cell(BROKEN, outputs=[error])]), "a.ipynb")
    return root / "a.ipynb"


@pytest.fixture
def user(notebook):
    class InNotebook(Host):
        def notebook(self):
            return str(notebook)

    return User(InNotebook())


def sources(notebook):
    return [cell.source for cell in nbformat.read(notebook, 4).cells]


def fix_after(change, notebook):
    def reply(request):
        content = nbformat.read(notebook, 4)
        change(content.cells)
        nbformat.write(content, notebook)
        return Turn(fenced(FIXED))

    return reply


def test_the_cell_is_rewritten_from_its_source_and_its_error(user, small, notebook):
    small.script(kind("fix_bug"), fenced(FIXED))
    assert user.will(YES).run(TASK, "--tools", "notebook")["ok"]
    assert sources(notebook) == ["total = 7", FIXED]
    asked = small.requests[1]["messages"][1]["content"]
    assert f"{BROKEN}\n```" in asked
    assert "can only concatenate" in asked
    assert "has not been run" in user.screen


def test_trying_again_goes_back_to_the_cell(user, small, notebook):
    small.script(*[kind("fix_bug"), fenced(FIXED)] * 2)
    user.will(NO).run(TASK, "--tools", "notebook")
    user.will(YES).run("Try again", "--tools", "notebook")
    assert sources(notebook) == ["total = 7", FIXED]


def test_a_cell_that_moves_meanwhile_is_followed(user, small, notebook):
    small.script(kind("fix_bug"))
    small.improvise = fix_after(lambda cells: cells.insert(0, new_code_cell("new")), notebook)
    user.run(TASK, "--tools", "notebook", *AUTO)
    assert sources(notebook) == ["new", "total = 7", FIXED]


def test_a_cell_that_is_edited_meanwhile_is_left_alone(user, small, notebook):
    small.script(kind("fix_bug"))
    small.improvise = fix_after(lambda cells: cells[1].update(source="mine"), notebook)
    assert user.run(TASK, "--tools", "notebook", *AUTO)["status"] == "failed"
    assert sources(notebook) == ["total = 7", "mine"]


def test_a_traceback_may_lead_into_the_project(root, user, small, notebook):
    (root / "labels.py").write_text('def label(total):\n    return "Total: " + total\n')
    content = nbformat.read(notebook, 4)
    content.cells[1].outputs[0].traceback.insert(0, "File ~/project/labels.py:2, in label(total)")
    nbformat.write(content, notebook)
    small.script(kind("fix_bug"), place("labels.py"), place("label in labels.py"))
    small.script(fenced('def label(total):\n    return f"Total: {total}"'))
    assert user.run(TASK, "--tools", "notebook", *AUTO)["changed"] == ("labels.py",)
