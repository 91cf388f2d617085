import json

import nbformat
import pytest
from playwright.sync_api import expect

from tests.browser.scripts import EDIT, MARKUP, TASK, cell_edit, python, results
from tests.support.lab import wait_until
from tests.support.model_server import Turn

pytestmark = pytest.mark.browser

EDITOR = "jupyterapp.shell.currentWidget.context.model"


def test_variables_unsaved_cells_and_plots_reach_the_model(lab, model):
    calls = [("variables", {"variable": "df"}), ("notebook_read", {}), ("grep", {"pattern": '^x = "un'})]
    model.script(Turn(calls=[*calls, ("notebook_read", {"cell": 1})]), "FINAL: Seen.")
    lab.server.configure(provider="claude", model="scripted", base_url=model.url)
    lab.open("import pandas as pd\ndf = pd.DataFrame({'n': [3, 4]})\ndf.plot();", "saved", "%%codeloop\nLook")
    lab.page.evaluate(f"""{EDITOR}.sharedModel.cells[1].setSource('x = "unsaved"')""")
    lab.run(0)
    lab.run(2)
    lab.card.locator("input[type=password]").fill("typedKey0123456789", timeout=90_000)
    expect(lab.card.locator(".cl-primary")).to_be_enabled()
    lab.page.keyboard.press("Enter")
    lab.finished(2)
    variable, cells, found, plot = map(json.dumps, model.requests[1]["messages"][-1]["content"])
    assert "'n': int64, 0 null, from 3 to 4" in variable
    assert "unsaved" in cells
    assert "iVBOR" not in cells
    assert "1 match" in found
    assert '"data": "iVBOR' in plot


def test_python_shows_rich_output_as_text_and_pictures_and_is_journalled(lab, model):
    code = f"""import matplotlib.pyplot as plt, pandas as pd, IPython.display as d
import os; os.system('echo sk-ant-api03-{"a1B2" * 12}'); open('out.txt', 'w').write('x'); plt.plot([1, 2]); made = 5
d.display(d.HTML('{MARKUP}<script>window.hit=1</script><img src="{model.url}/leak.png">'))
pd.DataFrame({{'name': ['{MARKUP}']}})"""
    model.script(Turn(calls=[python(code), python("1 / 0")]), "FINAL: ok")
    lab.open(TASK, "%codeloop revert\nmade")
    lab.run(0)
    expect(lab.card.locator(".cl-literal")).to_have_text(code)
    lab.press("Approve")
    expect(lab.card).to_contain_text("1 / 0", timeout=90_000)
    expect(lab.output(0).locator("td")).to_have_text(MARKUP)
    lab.press("Approve")
    expect(lab.finished(0).locator("img[src]")).to_have_attribute("alt", "Plot")
    assert lab.page.evaluate("window.hit") is None
    assert "a1B2a1B2" not in json.dumps(lab.save().cells[0].outputs) + str(results(model))
    assert results(model)[1].endswith("ZeroDivisionError: division by zero")
    lab.run(1)
    expect(lab.output(1)).to_contain_text("[2]:5")
    assert not (lab.folder / "out.txt").exists()


def test_stop_interrupts_python_in_a_cell(lab, model):
    model.script(Turn(calls=[python("import time; open('begun', 'w').close(); time.sleep(99)")]))
    lab.open(TASK)
    lab.run(0)
    lab.press("Approve")
    wait_until((lab.folder / "begun").exists)
    lab.output(0).get_by_role("button", name="Stop").click()
    expect(lab.finished(0)).to_contain_text("Stopped. 1 file changed")


@pytest.mark.parametrize("revert_from", ["cell", "journal"])
def test_an_open_notebook_changes_live_and_is_reverted_with_its_outputs(lab, model, revert_from):
    edits = [cell_edit("replace", 1, source="a = 2"), cell_edit("delete", 2), cell_edit("delete", 2)]
    edits += [cell_edit("insert", 0, source="# Title", cell_type="markdown"), cell_edit("insert", source="left out")]
    model.script(Turn(calls=edits), "FINAL: ok")
    sources = ["a = 1", "print('kept output')", "c = 3", TASK, "%codeloop revert"]
    lab.open(*sources)
    ids = [cell.id for cell in lab.save().cells]
    lab.run(1)
    on_disk = (lab.folder / "work.ipynb").read_bytes()
    lab.run(3)
    expect(lab.card).to_contain_text("Change 5 cells")
    lab.card.locator(".cl-diff", has_text="left out").get_by_role("checkbox").uncheck()
    lab.press("Approve")
    lab.finished(2)
    assert lab.sources() == ["# Title", "a = 2", TASK, "%codeloop revert"]
    assert (lab.folder / "work.ipynb").read_bytes() == on_disk

    if revert_from == "cell":
        lab.run(3)
    else:
        lab.tab("Journal").get_by_role("button", name="Revert run").first.click()
    wait_until(lambda: lab.sources() == sources)
    expect(lab.output(1)).to_contain_text("kept output")
    lab.wait_for_kernel()
    saved = lab.save()
    nbformat.validate(saved)
    assert [cell.id for cell in saved.cells] == ids
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)


def test_a_revert_finds_its_cells_after_their_ids_and_the_notebooks_name_change(lab, model):
    model.script(
        Turn(calls=[cell_edit("replace", 1, source="a = 100"), cell_edit("insert", source="new")]), "FINAL: ok"
    )
    model.script(Turn(calls=[cell_edit("replace", 1, source="a = 200")]), "FINAL: Again.")
    cell = {"cell_type": "code", "source": "a = 1", "metadata": {}, "outputs": [], "execution_count": None}
    metadata = {"kernelspec": {"name": "python3", "display_name": "python3"}}
    old = {"nbformat": 4, "nbformat_minor": 4, "metadata": metadata, "cells": [cell]}
    (lab.folder / "work.ipynb").write_text(json.dumps(old))
    lab.open()
    lab.say("Change it")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Done.")
    lab.save()
    lab.page.reload()
    lab.wait_for_kernel()
    lab.say("/revert")
    wait_until(lambda: lab.sources() == ["a = 1"])

    lab.say("Once more")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Again.")
    lab.page.evaluate("jupyterapp.shell.currentWidget.context.rename('renamed.ipynb')")
    lab.say("/revert")
    expect(lab.chat).to_contain_text("Reverted")
    wait_until(lambda: lab.sources() == ["a = 1"])
    lab.chat.get_by_role("button", name="History").click()
    expect(lab.chat.locator(".cl-conversation")).to_contain_text("renamed.ipynb")
    assert not (lab.folder / "work.ipynb").exists()


def test_a_cell_edited_after_the_preview_is_left_alone(lab, model):
    model.script(Turn(calls=[cell_edit("replace", 1, source="theirs"), cell_edit("delete", 2)]), "FINAL: ok")
    lab.open("first", TASK)
    lab.run(1)
    expect(lab.card).to_be_visible()
    lab.page.evaluate(f"{EDITOR}.sharedModel.cells[0].setSource('mine')")
    lab.press("Approve")
    expect(lab.finished(1)).to_contain_text("changed after the preview")
    assert lab.sources() == ["mine", TASK]


def test_an_open_text_file_shows_the_change_and_keeps_unsaved_work(lab, model):
    (lab.folder / "calc.py").write_bytes(b"def add(a, b):\r\n    return a - b\r\n")
    model.script(Turn(calls=[("file_read", {"path": "calc.py"}), EDIT]), "FINAL: Fixed.")
    lab.open("1")
    lab.command("docmanager:open", path=f"{lab.name}/calc.py")
    expect(lab.page.locator(".jp-FileEditor")).to_contain_text("a - b")
    lab.page.evaluate(f"{EDITOR}.sharedModel.updateSource(0, 0, '# unsaved\\n')")
    lab.say("Fix it")
    expect(lab.card).to_contain_text("Your unsaved edits in the editor are saved with it.")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Fixed.")
    assert "# unsaved" in results(model)[0]
    assert lab.page.evaluate(f"{EDITOR}.toString()") == "# unsaved\ndef add(a, b):\n    return a + b\n"
    assert (lab.folder / "calc.py").read_bytes() == b"# unsaved\r\ndef add(a, b):\r\n    return a + b\r\n"

    lab.page.evaluate(f"{EDITOR}.sharedModel.updateSource(0, 0, '# later\\n')")
    lab.say("/revert")
    expect(lab.card.locator(".cl-removed").first).to_have_text("-# later")
    lab.press("Revert anyway")
    expect(lab.page.locator(".jp-FileEditor")).to_contain_text("a - b")
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)


def test_unsaved_edits_are_saved_before_a_command_and_never_over_another_change(lab, model):
    file = lab.folder / "a.py"
    file.write_text("a = 1\n")
    edit = ("file_edit", {"path": "a.py", "search": "a = 1", "replace": "a = 2"})
    model.script(Turn(calls=[("bash", {"command": "echo c = 1 >> a.py"})]), "FINAL: Ran.", Turn(calls=[edit]), "Hm.")
    lab.open("1")
    lab.command("docmanager:open", path=f"{lab.name}/a.py")
    expect(lab.page.locator(".jp-FileEditor")).to_contain_text("a = 1")
    lab.page.evaluate(f"{EDITOR}.sharedModel.updateSource(0, 0, 'b = 1\\n')")
    lab.say("Append")
    expect(lab.card).to_contain_text("Your unsaved edits to a.py are saved first.")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Ran.")
    assert lab.page.evaluate(f"{EDITOR}.toString()") == file.read_text() == "b = 1\na = 1\nc = 1\n"

    lab.page.evaluate(f"{EDITOR}.sharedModel.updateSource(0, 0, 'mine = 1\\n')")
    file.write_text("theirs = 1\n")
    lab.say("Edit")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("has also changed on disk")
    assert (file.read_text(), lab.page.locator(".jp-Dialog").count()) == ("theirs = 1\n", 0)


def test_hunks_can_be_left_out_and_a_proposal_edited(lab, model):
    old = "".join(f"v{number} = {number}\n" for number in range(20))
    (lab.folder / "a.py").write_text(old)
    new = old.replace("v0 = 0", "v0 = 100").replace("v19 = 19", "v19 = 119")
    writes = [{"path": "a.py", "content": new, "overwrite": True}, {"path": "b.py", "content": "b = 1\n"}]
    model.script(Turn(calls=[("file_write", arguments) for arguments in writes]), "FINAL: ok")
    lab.open(TASK)
    lab.run(0)
    lab.card.get_by_label("Include hunk 1 of a.py").uncheck()
    lab.card.get_by_role("button", name="Edit").last.click()
    lab.card.get_by_label("New text of b.py").fill("b = 2\n")
    lab.press("Approve")
    lab.finished(0)
    assert (lab.folder / "a.py").read_text() == old.replace("v19 = 19", "v19 = 119")
    assert (lab.folder / "b.py").read_text() == "b = 2\n"
    assert results(model)[1].endswith("The user edited your proposal. Only this was applied:\n@@ -0,0 +1,1 @@\n+b = 2")


def test_once_shows_the_stored_transcript_after_a_restart(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: Fixed for good.")
    lab.open("%%codeloop --once\nFix add in calc.py", "print('after')")
    lab.run(0)
    lab.press("Approve")
    lab.finished(0)
    lab.command("notebook:restart-run-all")
    lab.page.locator(".jp-Dialog .jp-mod-warn").click()
    expect(lab.output(1)).to_contain_text("after", timeout=90_000)
    expect(lab.finished(0)).to_contain_text("Stored transcript")
    expect(lab.finished(0)).to_contain_text("Fixed for good.")
    assert len(model.requests) == 2
