import json
import threading

import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.scripts import BUGGY, EDIT, FIXED, MARKUP, python, results, write
from tests.support.lab import layered_environment, wait_until, write_notebook
from tests.support.model_server import Turn

pytestmark = pytest.mark.browser

BUSY = "import os, time\nwhile not os.path.exists('go'): time.sleep(0.05)\nopen('own.txt', 'w').close(); n = 41"


def said(model):
    texts = [message["content"] for message in model.requests[-1]["messages"] if message["role"] == "user"]
    return [text.rpartition("</workspace_map>\n\n")[2] for text in texts]


def test_the_chat_shares_the_cells_conversation_and_asks_in_a_dialog(lab, model, calc):
    model.script("Which file?", Turn(f"The **sign**. {MARKUP}", [EDIT, write(MARKUP)]), "FINAL: Fixed.")
    lab.open("%%codeloop\nFix add")
    lab.run(0)
    lab.finished(0)
    lab.say("calc.py")
    dialog = lab.page.get_by_role("dialog", name="Change 2 files")
    dialog.get_by_role("button", name="Later").click()
    expect(lab.page.locator(".cl-status")).to_contain_text("waiting for you")
    lab.chat.get_by_role("button", name="Show").click()
    lab.press("Approve")
    expect(lab.chat).to_contain_text("2 files changed; /revert r")
    expect(lab.chat.locator(".cl-task")).to_have_text(["Fix add", "calc.py"])
    expect(lab.chat.locator("strong")).to_have_text("sign")
    assert (said(model), calc.read_bytes()) == (["Fix add", "calc.py"], FIXED)
    assert (lab.chat.locator("img").count(), lab.page.evaluate("window.hit")) == (0, None)
    expect(lab.page.locator(".cl-status")).to_be_hidden()

    lab.command("codeloop:revert-last-run")
    expect(lab.chat).to_contain_text("Reverted")
    assert calc.read_bytes() == BUGGY


def test_it_answers_while_a_cell_is_busy_and_its_python_waits_its_turn(lab, model):
    model.script(Turn("Looking.", [python("open('made.txt', 'w').close(); n + 1")]), "FINAL: It is 42.")
    lab.open(BUSY)
    lab.run(0)
    lab.wait_for_kernel("busy")
    lab.say("What is n + 1?")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Waiting for the running cell")
    (lab.folder / "go").touch()
    expect(lab.chat).to_contain_text("It is 42.")
    assert results(model) == ["ok: → 1 output, 1 file changed\n42"]
    expect(lab.output(0)).to_be_empty()


def test_stop_withdraws_waiting_python_and_interrupts_running_python(lab, model):
    sleeper = "open('begun', 'w').close(); time.sleep(99)"
    model.script(Turn(calls=[python("open('ran', 'w').close()")]), Turn(calls=[python(sleeper)]))
    lab.open(BUSY)
    lab.run(0)
    lab.say("One")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Waiting for the running cell")
    lab.page.get_by_label("Stop CodeLoop").click()
    expect(lab.chat.locator(".cl-ended")).to_have_count(1)
    (lab.folder / "go").touch()
    lab.say("Two")
    lab.press("Approve")
    wait_until((lab.folder / "begun").exists)
    lab.command("codeloop:stop")
    expect(lab.chat.locator(".cl-ended").nth(1)).to_contain_text("Stopped. 1 file changed")
    assert sorted(file.name for file in lab.folder.glob("[!.]*")) == ["begun", "go", "own.txt", "work.ipynb"]


@pytest.mark.parametrize("keys", [["Enter", "Tab", "Space"], ["Tab", "Enter"]])
def test_keys_meant_for_a_cell_approve_nothing(lab, model, keys):
    release = threading.Event()
    model.script(Turn(calls=[("bash", {"command": "touch ran"})], wait_for=release), "FINAL: ok")
    lab.open("x")
    lab.say("Go")
    lab.cell(0).locator(".cm-content").click()
    release.set()
    expect(lab.card.get_by_role("button", name="Approve")).to_be_enabled()
    for key in keys:
        lab.page.keyboard.press(key)
    expect(lab.card).to_have_count(0)
    lab.page.locator(".cl-status").get_by_text("waiting for you").click()
    lab.press("Reject")
    lab.wait_for_runs()
    assert not (lab.folder / "ran").exists()


def test_a_restart_ends_the_chats_command_and_journals_it(lab, model):
    model.script(Turn(calls=[("bash", {"command": "echo $$ > pid; exec sleep 99"})]))
    lab.open("1")
    lab.say("Sleep")
    lab.press("Approve")
    pid = int(wait_until(lambda: (lab.folder / "pid").exists() and (lab.folder / "pid").read_text()))
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    assert not psutil.pid_exists(pid)
    expect(lab.tab("Journal").locator(".cl-journal-run", has_text=lab.name)).to_contain_text("pid")


def test_a_second_run_says_what_it_waits_for_and_lets_the_first_use_the_kernel(lab, model):
    release = threading.Event()
    model.script(Turn("Hm.", [python("6 * 7")], wait_for=release), "FINAL: First done.", "FINAL: Second done.")
    lab.open("%%codeloop\nSecond")
    lab.say("First")
    wait_until(lambda: model.requests)
    lab.run(0)
    expect(lab.output(0)).to_contain_text("Waiting for the run in progress: First")
    release.set()
    lab.press("Approve")
    expect(lab.finished(0)).to_contain_text("Second done.")
    assert results(model) == ["ok: → 1 output\n42"]


def test_notebooks_that_share_a_kernel_ask_once(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: Fixed.")
    write_notebook(lab.folder / "other.ipynb", "2")
    lab.open("1")
    kernel = lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.session.kernel.id")
    lab.command("docmanager:open", path=f"{lab.name}/other.ipynb", kernel={"id": kernel})
    expect(lab.tab()).to_contain_text("other.ipynb")
    lab.say("Fix it")
    expect(lab.card.get_by_role("button", name="Approve")).to_be_enabled()
    assert (lab.page.locator(".cl-dialog").count(), len(lab.server.http.get("/api/kernels").json())) == (1, 1)
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Fixed.")


def test_a_run_stays_with_its_notebook(lab, model):
    release = threading.Event()
    model.script(Turn(calls=[("notebook_read", {})], wait_for=release), "FINAL: Read.")
    write_notebook(lab.folder / "other.ipynb", "'other'")
    lab.open("'first'")
    lab.say("Read it")
    wait_until(lambda: model.requests)
    lab.command("docmanager:open", path=f"{lab.name}/other.ipynb")
    expect(lab.chat).to_contain_text("other.ipynb")
    expect(lab.chat).not_to_contain_text("Read it")
    release.set()
    wait_until(lambda: len(model.requests) == 2)
    assert "'first'" in results(model)[0]
    lab.command("docmanager:open", path=f"{lab.name}/work.ipynb")
    expect(lab.chat).to_contain_text("Read.")


def test_conversations_survive_a_reload_and_a_restart_and_can_be_resumed_and_deleted(lab, model):
    model.script("Answer one.", "Answer two.", "Answer three.", "Answer four.")
    lab.open("1")
    lab.say("Apples")
    expect(lab.chat).to_contain_text("Answer one.")
    lab.wait_for_runs()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    lab.page.reload()
    lab.wait_for_kernel()
    expect(lab.tab()).to_contain_text("Answer one.")
    lab.say("More")
    expect(lab.chat).to_contain_text("Answer two.")
    assert said(model) == ["Apples", "More"]

    lab.wait_for_runs()
    lab.chat.get_by_role("button", name="New").click()
    expect(lab.chat.locator(".cl-chat-log")).to_be_empty()
    lab.say("Pears")
    expect(lab.chat).to_contain_text("Answer three.")
    lab.wait_for_runs()
    lab.chat.get_by_role("button", name="History").click()
    rows = lab.chat.locator(".cl-conversation")
    rows.filter(has_text="Pears").get_by_role("button", name="Delete").click()
    lab.page.locator(".jp-Dialog").get_by_role("button", name="Delete").click()
    expect(rows).to_have_count(1)
    rows.get_by_role("button", name="Resume").click()
    expect(lab.chat).to_contain_text("Answer two.")
    lab.say("Again")
    expect(lab.chat).to_contain_text("Answer four.")
    assert said(model) == ["Apples", "More", "Again"]


def test_completion_slash_commands_and_pickers(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: Picked.")
    lab.open("revenue = 3", "'plot it'")
    lab.run(0)
    lab.wait_for_kernel()
    box = lab.tab().get_by_label("Message to CodeLoop")
    for typed, completed in [("@cal", "@file:calc.py"), ("@reve", "@variable:revenue"), ("@cell:plot", "@cell:2")]:
        box.press_sequentially(typed)
        expect(lab.chat.locator("[role=option]").first).to_contain_text(completed)
        box.press("Tab")
    lab.chat.get_by_label("Model").fill("another")
    expect(lab.chat.locator("datalist option")).to_have_text(["scripted"])
    lab.chat.get_by_label("Approval").select_option("auto-all")
    box.press("Enter")
    expect(lab.chat).to_contain_text("Picked.")
    assert said(model) == ["@file:calc.py @variable:revenue @cell:2"]
    assert (model.requests[0]["model"], calc.read_bytes()) == ("another", FIXED)

    box.press_sequentially("/jour")
    expect(lab.chat.locator("[role=option]")).to_have_count(1)
    box.press("Enter")
    box.press("Enter")
    expect(lab.chat.locator("table")).to_contain_text("file_edit")
    lab.say("/nonsense")
    expect(lab.chat).to_contain_text("There is no command /nonsense")
    saved = lab.server.folder / "config/lab/user-settings/codeloop-jupyter/plugin.jupyterlab-settings"
    assert json.loads(saved.read_text())["approval"] == "auto-all"
    saved.unlink()


def test_with_no_notebook_the_chat_has_a_kernel_of_its_own(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: Fixed.")
    lab.visit()
    expect(lab.page.locator(".jp-DirListing")).to_contain_text("calc.py")
    assert lab.server.http.get("/api/kernels").json() == []
    lab.command("codeloop:run-task")
    lab.page.locator(".jp-Dialog input").fill("Fix calc.py")
    lab.page.keyboard.press("Enter")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Fixed.")
    assert calc.read_bytes() == FIXED


@pytest.mark.parametrize(
    ("startup", "language", "message"),
    [
        ("import sys; sys.modules['codeloop_jupyter'] = None", "python", "does not have CodeLoop"),
        ("import codeloop_jupyter.version as v; v.__version__ = '0.0.1'", "python", "has CodeLoop 0.0.1"),
        ("", "R", "CodeLoop runs in Python"),
    ],
    ids=["missing", "other-version", "not-python"],
)
def test_a_kernel_that_cannot_serve(lab, model, tmp_path, startup, language, message):
    interpreter, packages = layered_environment(tmp_path / "environment")
    (packages / "zz.pth").write_text(startup)
    lab.server.add_kernel(tmp_path.name, interpreter, language)
    model.script("Hello from elsewhere.")
    lab.open("1", kernel=tmp_path.name)
    expect(lab.tab()).to_contain_text(message)
    assert ("%pip install" in lab.chat.text_content()) == (language == "python")
    lab.chat.get_by_role("button", name="Use a kernel of CodeLoop's own").click()
    lab.say("Hello")
    expect(lab.chat).to_contain_text("Hello from elsewhere.")


def test_a_failed_cell_offers_a_fix(lab, model):
    fix = ("notebook_edit", {"action": "replace", "cell": 2, "source": "1 / 1"})
    model.script(Turn(calls=[("last_error", {}), fix]), "FINAL: Mended.")
    lab.open("%codeloop revert 999999", "1 / 0")
    for index in (0, 1):
        lab.run(index)
        expect(lab.output(index)).to_contain_text(["no changes", "ZeroDivisionError"][index])
    lab.page.get_by_role("button", name="Fix with CodeLoop").click()
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Mended.")
    assert said(model) == ["Fix the ZeroDivisionError in @cell:2"]
    assert "1 / 0" in results(model)[0]
    assert "IPython" not in results(model)[0]
    assert lab.sources()[1] == "1 / 1"


def test_notebook_7(lab, model, calc):
    model.script(Turn(calls=[EDIT, ("notebook_edit", {"action": "insert", "source": "2"})]), "FINAL: Fixed.")
    write_notebook(lab.folder / "work.ipynb", "1")
    lab.page.goto(f"{lab.server.url}/notebooks/{lab.name}/work.ipynb?token={lab.server.token}")
    lab.wait_for_kernel()
    lab.say("Fix it")
    lab.press("Approve")
    expect(lab.chat).to_contain_text("Fixed.")
    assert (calc.read_bytes(), lab.sources()) == (FIXED, ["1", "2"])
    expect(lab.tab("Journal")).to_contain_text("calc.py")
