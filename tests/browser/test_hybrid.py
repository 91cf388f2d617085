"""%%hybrid in JupyterLab, through every branch."""

import pytest
from playwright.sync_api import expect

from tests.support.hybrid import CALC, FIX, FIXED, GREET, HELLO, block, fenced, plan, review, told
from tests.support.model_server import ModelServer, Turn

pytestmark = pytest.mark.browser

TASK = "%%hybrid --local ollama:small\nFix add in calc.py, and greet"
BY_PRIMARY = block("    return a - b", "    return a + b")


@pytest.fixture
def local(server):
    with ModelServer() as local:
        yield local


@pytest.fixture
def calc(lab):
    (lab.folder / "calc.py").write_text(CALC)
    return lab.folder / "calc.py"


def start(lab, local, *sources):
    lab.open(f"%env OLLAMA_HOST={local.url}", *sources)
    lab.run(0)
    lab.run(1)


def answer(lab, title, label):
    expect(lab.card).to_contain_text(title)
    lab.press(label)


def test_a_plan_is_rejected_and_then_one_is_carried_out(lab, model, local, calc):
    (lab.folder / "test_calc.py").write_text("from calc import add\n\ndef test_add():\n    assert add(1, 2) == 3\n")
    model.script(plan(FIX), plan(FIX, GREET | {"path": "login.py"}), fenced(HELLO), review())
    local.script(fenced(FIXED))
    start(lab, local, TASK, TASK)
    answer(lab, "plan of 1 step", "Reject")
    expect(lab.finished(1)).to_contain_text("The plan was rejected. Nothing was written.")
    assert (calc.read_text(), local.requests) == (CALC, [])

    lab.run(2)
    expect(lab.card).to_contain_text("small and low-risk")
    expect(lab.card).to_contain_text('security impact: its path says "login"')
    expect(lab.card.get_by_label("Route of step 1")).to_have_value("local")
    expect(lab.card.get_by_label("Route of step 2")).to_have_value("primary")
    lab.press("Proceed")
    expect(lab.card).to_contain_text("return a + b")
    assert calc.read_text() == CALC
    colours = {
        actor: lab.output(2).locator(f".cl-badge.cl-{actor}").first.evaluate("b => getComputedStyle(b).backgroundColor")
        for actor in ("primary", "local", "deterministic", "user")
    }
    assert len(set(colours.values())) == 4
    lab.press("Approve")
    answer(lab, "Create login.py", "Approve")
    answer(lab, "python -B -m pytest", "Approve")

    transcript = lab.finished(2)
    for text in ("Tests passed", "Approved.", "ollama:small", "Estimated saving against PRIMARY alone"):
        expect(transcript).to_contain_text(text)
    assert " ".join(transcript.locator("p > small[style]").all_inner_texts()).lower() == (
        "deterministic primary deterministic user local user primary user deterministic primary deterministic"
    )
    assert (calc.read_text(), (lab.folder / "login.py").read_text()) == (FIXED, HELLO)


def test_steps_are_dropped_reworded_rerouted_rejected_retried_and_escalated(lab, model, local, calc):
    steps = (FIX, GREET, GREET | {"path": "third.py"}, GREET | {"path": "third.py", "instruction": "Unwanted."})
    model.script(plan(*steps), BY_PRIMARY, fenced(HELLO), review())
    local.script(fenced("def hello(:\n"), fenced(HELLO), Turn(fenced(HELLO), cut_off=True), fenced("def (\n"))
    start(lab, local, TASK)
    lab.card.get_by_label("Route of step 1").select_option("primary")
    lab.card.get_by_role("textbox", name="Step 2", exact=True).fill("Write hello() <b>plainly</b>")
    lab.card.get_by_label("Include step 4").uncheck()
    lab.press("Proceed")
    answer(lab, "Change calc.py", "Reject")
    answer(lab, "Create greet.py", "Approve")
    expect(lab.output(1)).to_contain_text("Step 3 is escalated")
    answer(lab, "Create third.py", "Approve")

    transcript = lab.finished(1)
    expect(transcript).to_contain_text("Write hello() <b>plainly</b>")
    expect(transcript).to_contain_text("Approved, but step 1 was not done.")
    expect(transcript).not_to_contain_text("def hello(:")
    assert (calc.read_text(), (lab.folder / "third.py").read_text()) == (CALC, HELLO)
    assert "Write hello() <b>plainly</b>\n\nReply" in told(local, 0)
    for request in (told(local, 0), told(model)):
        assert "REJECTED" in request
        assert "Unwanted. [DROPPED" in request


def test_blocking_issues_with_no_local_model(lab, model, local, calc):
    (lab.folder / "test_calc.py").write_text("def test_it():\n    assert False\n")
    model.script(*(plan(FIX), BY_PRIMARY, review("It overflows.")) * 2)
    lab.open(*["%%hybrid --local none\nFix add in calc.py"] * 2)

    def up_to_the_review(cell, about_tests):
        lab.run(cell)
        expect(lab.output(cell)).to_contain_text("No local model, so PRIMARY writes every step")
        answer(lab, "there is no local model", "Proceed")
        answer(lab, "Change calc.py", "Approve")
        answer(lab, "python -B -m pytest", about_tests)
        expect(lab.output(cell)).to_contain_text("It overflows.")
        assert calc.read_text() == FIXED

    up_to_the_review(0, "Approve")
    answer(lab, "Revert all of", "Revert all")
    expect(lab.finished(0)).to_contain_text("All of its changes were reverted.")
    assert "Tests: failed" in told(model)
    assert calc.read_text() == CALC

    up_to_the_review(1, "Reject")
    lab.output(1).get_by_role("button", name="Fix in chat").click()
    lab.page.wait_for_function(
        "[...document.querySelectorAll('textarea')].some(t => t.value.includes('It overflows.'))"
    )
    answer(lab, "Revert all of", "Keep the changes")
    expect(lab.finished(1)).to_contain_text("The review found 1 blocking issue.")
    assert "Tests: not run" in told(model)
    assert calc.read_text() == FIXED


def test_an_unusable_plan_and_stop(lab, model, local, calc):
    model.script("No.", "No.", "No.", plan(FIX))
    local.script(Turn("```python\n", stall=True))
    start(lab, local, TASK, TASK)
    expect(lab.finished(1)).to_contain_text("PRIMARY gave no usable plan")
    lab.run(2)
    answer(lab, "plan of 1 step", "Proceed")
    expect(lab.output(2)).to_contain_text("Step 1 of 1")
    lab.output(2).get_by_role("button", name="Stop").click()
    expect(lab.finished(2)).to_contain_text("Stopped.")
    assert calc.read_text() == CALC
