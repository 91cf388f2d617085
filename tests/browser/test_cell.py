import json
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.browser.scripts import BUGGY, EDIT, FIXED, TASK, write
from tests.support.lab import layered_environment, wait_until
from tests.support.model_server import Turn

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def ipykernel6(server, tmp_path_factory):
    python, packages = layered_environment(tmp_path_factory.mktemp("ipykernel6"))
    install = ["pip", "install", "-q", "--no-deps", "--target", packages, "ipykernel==6.29.*", "nest-asyncio"]
    subprocess.run([sys.executable, "-m", *install], check=True)
    server.add_kernel("six", python)


@pytest.mark.parametrize(("kernel", "major"), [("python3", 7), ("six", 6)])
def test_approve_then_revert(lab, model, calc, ipykernel6, kernel, major):
    model.script(Turn("The **sign** is wrong.", [EDIT]), "FINAL: Fixed.")
    lab.open(
        "%load_ext codeloop_jupyter\nimport ipykernel; ipykernel.version_info[0]",
        TASK,
        "%codeloop revert",
        kernel=kernel,
    )
    lab.run(0)
    expect(lab.output(0)).to_contain_text(f"[1]:{major}")
    lab.run(1)
    expect(lab.card.locator(".cl-added")).to_have_text("+    return a + b")
    expect(lab.output(1).locator("strong")).to_have_text("sign")
    assert calc.read_bytes() == BUGGY
    # The widget has used the control channel by now, which must not make the kernel look idle.
    lab.wait_for_kernel("busy")
    lab.press("Approve")
    expect(lab.finished(1)).to_contain_text("%codeloop revert r")
    assert calc.read_bytes() == FIXED
    lab.run(2)
    expect(lab.finished(2)).to_contain_text("Reverted calc.py")
    assert calc.read_bytes() == BUGGY


def test_reject_with_a_reason_and_approve_from_the_keyboard(lab, model, calc):
    model.script(Turn(calls=[EDIT]), Turn(calls=[write("b.py")]), "FINAL: ok")
    lab.open(TASK)
    lab.run(0)
    keyboard = lab.page.keyboard
    for title, keys in [
        ("Change calc.py", ["Tab"] * 4 + list("add") + ["Enter"]),
        ("Create b.py", ["Tab", "Tab", "Enter"]),
    ]:
        expect(lab.card).to_contain_text(title)
        expect(lab.card.get_by_role("button", name="Approve")).to_be_enabled()
        keyboard.press("Alt+Shift+Q")
        for key in keys:
            keyboard.press(key)
    lab.finished(0)
    assert model.requests[1]["messages"][-1]["content"].endswith("Their reason: add")
    assert (calc.read_bytes(), (lab.folder / "b.py").exists(), lab.sources()) == (BUGGY, True, [TASK])


def test_a_batch_has_a_tick_for_each_file_and_can_stop_asking(lab, model, calc):
    model.script(Turn(calls=[EDIT, write("b.py")]), Turn(calls=[write("c.py")]), "FINAL: ok")
    lab.open(TASK)
    lab.run(0)
    lab.card.get_by_label("Include b.py").uncheck()
    lab.card.get_by_label("Don't ask again this session").check()
    lab.press("Approve")
    lab.finished(0)
    assert sorted(file.name for file in lab.folder.glob("*.py")) == ["c.py", "calc.py"]
    assert calc.read_bytes() == FIXED


def test_run_all_keeps_its_order_and_a_reload_is_offered(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: ok")
    lab.open("from calc import add", TASK, "print('sum', add(1, 2))")
    lab.command("notebook:run-all-cells")
    lab.press("Approve")
    expect(lab.card).to_contain_text("Reload calc?")
    expect(lab.output(2)).to_be_empty()
    lab.press("Reload")
    expect(lab.output(2)).to_contain_text("sum 3")


@pytest.mark.parametrize("how", ["stop", "interrupt"])
def test_stopping_a_stream_a_card_and_a_command(lab, model, calc, how):
    def stop():
        if how == "stop":
            lab.output(0).get_by_role("button", name="Stop").click()
        else:
            lab.command("notebook:interrupt-kernel")
        expect(lab.finished(0, timeout=10_000)).to_contain_text("Stopped.")
        lab.wait_for_kernel()

    command = ("bash", {"command": "touch begun; sleep 99"})
    model.script(Turn("Thinking hard ", stall=True), Turn(calls=[EDIT]), Turn(calls=[command]), "FINAL: Still here.")
    lab.open(TASK, "print('next')")
    lab.command("notebook:run-all-cells")
    expect(lab.output(0)).to_contain_text("Thinking hard")
    stop()
    assert model.disconnected.is_set()
    expect(lab.output(1)).to_be_empty()
    lab.run(0)
    expect(lab.card).to_be_visible()
    stop()
    lab.run(0)
    lab.press("Approve")
    wait_until((lab.folder / "begun").exists)
    stop()
    lab.run(0)
    expect(lab.output(0)).to_contain_text("Still here.")
    assert calc.read_bytes() == BUGGY


def test_after_a_reload_the_question_is_offered_again(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: Fixed after all.")
    lab.open(TASK)
    lab.run(0)
    expect(lab.card).to_be_visible()
    lab.save()
    lab.page.reload()
    dialog = lab.page.get_by_role("dialog", name="Change calc.py")
    expect(dialog).to_be_visible(timeout=60_000)
    box = dialog.bounding_box()
    assert (round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)) == (700, 500)
    lab.page.keyboard.press("Enter")
    lab.page.keyboard.press("Escape")
    expect(dialog).to_be_hidden()
    assert calc.read_bytes() == BUGGY
    lab.page.keyboard.press("Alt+Shift+Q")
    lab.press("Approve")
    expect(lab.finished(0)).to_contain_text("Fixed after all.")
    assert calc.read_bytes() == FIXED
    assert [set(output.data) for output in lab.save().cells[0].outputs] == [{"text/html", "text/plain"}]


def test_a_card_in_another_tab_can_be_summoned(lab, model, calc):
    model.script(Turn(calls=[EDIT]), "FINAL: ok")
    lab.open(TASK)
    lab.run(0)
    expect(lab.card).to_be_visible()
    lab.command("launcher:create")
    expect(lab.card).to_have_count(0)
    lab.page.keyboard.press("Alt+Shift+Q")
    lab.press("Approve")
    wait_until(lambda: calc.read_bytes() == FIXED)


def test_a_restart_leaves_no_dead_widget(lab, model, calc):
    model.script(Turn(calls=[EDIT]))
    lab.open(TASK)
    lab.run(0)
    expect(lab.card).to_be_visible()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    (output,) = lab.save().cells[0].outputs
    assert "stopped" in output.data["text/plain"].lower()
    assert "widget" not in json.dumps(output)


def test_hostile_text_stays_text_live_and_after_save_and_reopen(lab, model):
    markup = "<img src=x onerror=window.hit=1>"
    (lab.folder / "page.txt").write_text(markup)
    reply = f"{markup} ![a]({model.url}/a.png) [b](javascript:window.hit=1) costs $5 or $6"
    model.script(Turn(reply, [("file_read", {"path": "page.txt"}), write(markup)]), "FINAL: ok")

    def assert_is_text():
        expect(lab.output(0)).to_contain_text("costs $5 or $6")
        assert lab.output(0).text_content().count(markup) >= 3
        assert lab.output(0).locator("img, a[href^=javascript], mjx-container").count() == 0
        assert lab.page.evaluate("window.hit") is None

    lab.open(TASK)
    lab.run(0)
    expect(lab.card).to_be_visible()
    assert_is_text()
    lab.press("Approve")
    lab.finished(0)
    assert "widget" not in json.dumps(lab.save())
    lab.server.end_kernels()
    lab.visit("work.ipynb")
    expect(lab.finished(0)).to_contain_text("+x = 1")
    assert_is_text()


def test_a_typed_key_reaches_the_server_and_nothing_else(lab, model):
    model.key = "typedKey0123456789"
    model.script(f"FINAL: Your key is {model.key}")
    lab.server.configure(provider="claude", model="scripted", base_url=model.url)
    lab.open(TASK)
    lab.run(0)
    lab.card.locator("input[type=password]").fill(model.key)
    expect(lab.card.locator(".cl-primary")).to_be_enabled()
    lab.page.keyboard.press("Enter")
    expect(lab.finished(0)).to_contain_text("Your key is [REDACTED]")
    assert model.key not in json.dumps(lab.save()) + lab.server.log


def test_a_save_during_a_command_is_not_claimed(lab, model):
    command = "touch begun; until [ -e ../go ]; do sleep 0.1; done; rm ../go"
    lab.open(f'%codeloop tool bash {{"command": "{command}"}}', "%codeloop journal")
    lab.run(0)
    lab.press("Approve")
    wait_until((lab.folder / "begun").exists)
    assert lab.save().cells[0].outputs
    (lab.server.root / "go").touch()
    expect(lab.finished(0)).to_contain_text("1 file changed")
    lab.run(1)
    expect(lab.finished(1).locator("tbody tr")).to_have_count(1)
