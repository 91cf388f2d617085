import pytest

from codeloop_jupyter.errors import UsageError
from tests.support.model_server import Model, Turn
from tests.support.user import AUTO, NO, YES

BUGGY, FIXED = "def add(a, b):\r\n    return a - b\r\n", "def add(a, b):\r\n    return a + b\r\n"


def block(search, replace, path="src/calc.py"):
    return f"{path}\n```python\n<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n```\n"


FIX = block("    return a - b\n", "    return a + b\n")
WHOLE = f"```python\n{FIXED}```"


@pytest.fixture(autouse=True)
def calc(root, monkeypatch, model):
    monkeypatch.setenv("CODELOOP_USE_AGENT_LOOP", "false")
    (root / "src").mkdir()
    (root / "src/calc.py").write_bytes(BUGGY.encode())
    return root / "src/calc.py"


@pytest.fixture
def weak(model, monkeypatch):
    monkeypatch.delenv("CODELOOP_USE_AGENT_LOOP")
    monkeypatch.setenv("CODELOOP_PROVIDER", "ollama")
    monkeypatch.setenv("CODELOOP_BASE_URL", model.url)
    model.models = [Model("scripted", billions=0.4, tools=False)]
    return model


@pytest.mark.parametrize("task", ["Fix src/calc.py.", "fix `calc.py`", "fix Calc.py, please", r"fix src\calc.py"])
def test_search_replace_takes_the_gate_and_the_journal(user, model, calc, task):
    model.script(FIX)
    assert user.will(YES).run(task)["changed"] == ("src/calc.py",)
    assert calc.read_bytes() == FIXED.encode()
    assert "return a - b" in str(model.requests[0])
    assert "tools" not in model.requests[0]
    user.do("revert")
    assert calc.read_bytes() == BUGGY.encode()


def test_the_notice_says_how_to_silence_it(user, model):
    model.script(FIX, FIX)
    user.will(NO).run("Fix calc.py")
    (notice,) = [event.text for event in user.events if event.type == "notice"]
    assert notice.startswith("↪ openai (capabilities=[streaming")
    user.type(notice.split("`")[1].removeprefix("codeloop "))
    user.will(NO).run("Fix it")
    assert user.screen.count("↪") == 1


def test_a_weak_model_writes_the_whole_file(user, weak, calc):
    weak.script(WHOLE)
    user.will(YES).run("Fix calc.py")
    assert "cannot call tools: single-shot edit, whole file" in user.screen
    assert calc.read_bytes() == FIXED.encode()


@pytest.mark.parametrize(
    "bad",
    [FIX + block("absent\n", "x\n"), FIX[:-22], Turn(FIX, cut_off=True), block("", "x\n", "../out.py")],
)
def test_an_unusable_reply_applies_nothing_and_is_asked_for_twice_more(user, model, calc, bad):
    model.script(bad, bad, bad, bad, FIX)
    assert user.run("Fix calc.py", *AUTO)["status"] == "failed"
    assert calc.read_bytes() == BUGGY.encode()
    assert user.run("Try again", *AUTO)["ok"]
    assert calc.read_bytes() == FIXED.encode()


def test_a_new_file(root, user, weak):
    weak.script("```python\nprint(1)\n```")
    user.will(YES).run("Write hello.py that prints 1")
    assert (root / "hello.py").read_text() == "print(1)\n"


def test_ask_mode_only_answers(user, model, calc):
    model.script(FIX)
    assert user.run("Explain calc.py", "--mode", "ask", *AUTO)["status"] == "answered"
    assert calc.read_bytes() == BUGGY.encode()


def test_a_file_that_was_cut_is_never_rewritten(root, user, weak):
    (root / "long.py").write_text("x = 1\n" * 20_000)
    assert user.run("Fix long.py", *AUTO)["status"] == "failed"
    assert weak.requests == []


def test_an_ambiguous_name_is_not_guessed(root, user):
    (root / "old").mkdir()
    (root / "old/calc.py").write_text("")
    with pytest.raises(UsageError, match=r"Several files are named calc\.py"):
        user.run("Fix calc.py")
