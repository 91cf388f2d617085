"""A turn's writes and the command that follows them."""

import pytest

from codeloop_jupyter.errors import StoppedError
from codeloop_jupyter.events import NOBODY_CAN_ANSWER, Answer
from codeloop_jupyter.safety.actions import Denial
from codeloop_jupyter.ui.plain_text import question_text
from tests.support.user import NO, YES

EDIT = ("file_edit", {"path": "a.py", "search": "1", "replace": "2"})
NEW = ("file_write", {"path": "b.py", "content": "y = 1\n"})
RUN = ("bash", {"command": "cat a.py; touch ran; exit 3"})


@pytest.fixture(autouse=True)
def a_file(root):
    (root / "a.py").write_text("x = 1\n")


def test_one_click_writes_and_then_runs(root, user):
    edit, new, run = user.will(YES).turn(EDIT, NEW, RUN)

    (card,) = user.questions
    assert ([diff.path for diff in card.diffs], card.literal) == (["a.py", "b.py"], RUN[1]["command"])
    assert not card.can_remember
    assert question_text(card).index("+x = 2") < question_text(card).index("── Then run:\n  │ cat a.py")
    assert (edit.status, new.status, run.exit_status, run.output) == ("ok", "ok", 3, "x = 2")
    assert [(row["tool"], row["risk"], row["decision"]) for row in user.do("audit").data["entries"]] == [
        ("file_edit", "local-write", "approved"),
        ("file_write", "local-write", "approved"),
        ("bash", "shell", "approved"),
    ]
    assert [entry["tool"] for entry in user.entries()] == ["file_edit", "file_write", "bash"]
    user.do("revert", "last")
    assert [(path.name, path.read_text()) for path in root.iterdir()] == [("a.py", "x = 1\n")]


@pytest.mark.parametrize(
    ("answer", "denial"),
    [(Answer(False, "later"), Denial(reason="later")), (NOBODY_CAN_ANSWER, Denial(False, "nobody can answer here"))],
)
def test_a_no_denies_both(root, user, answer, denial):
    assert [outcome.denial for outcome in user.will(answer).turn(EDIT, RUN)] == [denial, denial]
    assert user.decisions() == [("file_edit", "denied"), ("bash", "denied")]
    assert not user.entries()


def test_stop_at_the_card_is_logged_for_both(user):
    def stop(_question):
        raise StoppedError

    with pytest.raises(StoppedError):
        user.will(stop).turn(EDIT, RUN)
    assert user.decisions() == [("file_edit", "denied"), ("bash", "denied")]


def test_the_user_may_take_the_writes_alone(root, user):
    user.will(Answer(True, skip_command=True)).turn(EDIT, RUN)
    assert user.decisions() == [("file_edit", "approved"), ("bash", "denied")]
    assert [entry["path"] for entry in user.entries()] == ["a.py"]


@pytest.mark.parametrize("second", [YES, NO])
@pytest.mark.parametrize("first", [Answer(True, skipped=("b.py",)), Answer(True, edited={"a.py": "x = 5\n"})])
def test_after_the_user_changed_the_writes_the_command_asks_again(root, user, first, second):
    user.will(first, second).turn(EDIT, NEW, RUN)
    assert "You left out or edited a change" in user.questions[1].warnings[0]
    assert (root / "ran").exists() == second.approved
    assert [decision for tool, decision in user.decisions() if tool == "bash"] == [
        "approved" if second.approved else "denied"
    ]


def test_a_write_that_fails_after_the_click_holds_the_command_back(root, user):
    def edit_meanwhile(_question):
        (root / "a.py").write_text("mine\n")
        return YES

    _, run = user.will(edit_meanwhile).turn(EDIT, RUN)
    assert run.summary.startswith("was not run, because file_edit failed")
    assert run.exit_status is None
    assert user.decisions()[1:] == [("bash", "approved"), ("file_edit", "refused"), ("bash", "refused")]
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("change", "why"),
    [({"search": "nowhere"}, "file_edit failed"), ({"replace": "(2"}, "file_edit introduced a syntax error")],
)
def test_no_command_is_offered_after_a_bad_write(root, user, change, why):
    *_, first, second = user.will(YES).turn(("file_edit", EDIT[1] | change), NEW, RUN, RUN)
    assert user.questions[0].literal == ""
    assert why in first.summary
    assert why in second.summary
    assert not (root / "ran").exists()


def test_a_syntax_error_that_the_user_fixes_frees_the_command(root, user):
    user.will(Answer(True, edited={"a.py": "x = 2\n"}), YES).turn(("file_edit", EDIT[1] | {"replace": "(2"}), RUN)
    assert (root / "ran").exists()


def test_an_edit_that_is_already_made_does_not_hold_the_command_back(root, user):
    user.will(YES).turn(("file_write", {"path": "a.py", "content": "x = 1\n", "overwrite": True}), RUN)
    assert (root / "ran").exists()


def test_a_refused_command_leaves_the_writes_their_card(root, user):
    edit, run = user.will(YES).turn(EDIT, ("bash", {"command": "a\0"}))
    assert (edit.status, run.status, user.questions[0].title) == ("ok", "error", "Change a.py")


def test_each_command_has_the_writes_before_it(user):
    user.will(YES, YES, YES).turn(EDIT, RUN, NEW, RUN, RUN)
    assert [len(question.diffs) for question in user.questions] == [1, 1, 0]


def test_the_red_gate_reads_the_script_as_it_has_just_been_written(root, user):
    script = ("file_write", {"path": "ship.sh", "content": "touch ran; exit\nsf project deploy start -o $ORG\n"})
    _, run = user.will(YES, NO).turn(script, ("bash", {"command": "sh ship.sh"}))
    assert user.questions[1].kind == "red"
    assert run.status == "denied"
    assert not (root / "ran").exists()
