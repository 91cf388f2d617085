import pytest

from codeloop_jupyter.events import Answer
from codeloop_jupyter.safety import policy
from codeloop_jupyter.settings import Settings
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES, User

ALWAYS_ASKS = ("shell", "kernel-code", "mcp", "org-write", "destructive")
SHARED = "Change 2 files, then run a shell command"
# Cards for one read, two writes and one command in a single turn.
TABLE = [
    ("manual", False, ["Read a.txt", "Create b.txt", "Create c.txt", "Run a shell command"]),
    ("manual", True, ["Read a.txt", "Create b.txt", "Create c.txt", "Run a shell command"]),
    ("per-call", False, ["Create b.txt", "Create c.txt", "Run a shell command"]),
    ("per-call", True, ["Create b.txt", "Create c.txt", "Run a shell command"]),
    ("auto-reads-batched-writes", False, [SHARED]),
    ("auto-reads-batched-writes", True, [SHARED]),
    ("auto-all", False, ["Run a shell command"]),
    ("autonomous", False, ["Run a shell command"]),
    ("auto-all", True, [SHARED]),
]


def write(path):
    return "file_write", {"path": path, "content": "x\n"}


@pytest.mark.parametrize("answer", [YES, NO])
@pytest.mark.parametrize(("approval", "forced", "cards"), TABLE)
def test_the_approval_table(root, user, model, monkeypatch, approval, forced, cards, answer):
    (root / "a.txt").write_text("a")
    monkeypatch.setenv("CODELOOP_FORCE_APPROVALS", str(forced))
    calls = [("file_read", {"path": "a.txt"}), write("b.txt"), write("c.txt"), ("bash", {"command": "touch ran"})]
    model.script(Turn(calls=calls), "FINAL: done")

    result = user.will(*[answer] * len(cards)).run("go", "--approval", approval)

    assert [question.title for question in user.questions] == cards
    assert (root / "ran").exists() == result["ok"] == answer.approved
    assert (
        (root / "b.txt").exists() == (root / "c.txt").exists() == (answer.approved or cards == ["Run a shell command"])
    )
    assert len(user.decisions()) == 4


@pytest.mark.parametrize("risk", ALWAYS_ASKS)
@pytest.mark.parametrize("approval", ["manual", "per-call", "auto-reads-batched-writes", "auto-all"])
def test_nothing_turns_the_last_column_off(risk, approval):
    assert policy.must_ask(risk, Settings(approval=approval), remembered=True)


def test_dont_ask_again_covers_local_writes_for_this_session_only(root, user):
    user.will(Answer(True, remember=True)).tool("file_write", path="a", content="1")
    assert user.tool("file_write", path="b", content="1")["status"] == "ok"
    assert user.will(NO).tool("bash", command="true")["status"] == "denied"
    assert user.will(NO).tool("file_write", path=".git/hooks/pre-commit", content="1")["status"] == "denied"
    assert User().will(NO).tool("file_write", path="c", content="1")["status"] == "denied"
    user.do("reset")
    assert user.will(NO).tool("file_write", path="d", content="1")["status"] == "denied"


def test_remember_is_ignored_where_it_was_not_offered(root, user, monkeypatch):
    user.will(Answer(True, remember=True)).tool("bash", command="true")
    monkeypatch.setenv("CODELOOP_FORCE_APPROVALS", "true")
    user.will(Answer(True, remember=True)).tool("file_write", path="a", content="1")
    monkeypatch.delenv("CODELOOP_FORCE_APPROVALS")
    user.will(NO).tool("file_write", path="b", content="1")
    assert [question.can_remember for question in user.questions] == [False, False, True]


@pytest.mark.parametrize(
    "path",
    [
        *(".git/config", ".GIT/hooks/x", "codeloop.toml", "sub/CodeLoop.toml", ".bashrc", ".zshrc", ".env"),
        *(".ipython/profile_default/startup/a.py", ".github/workflows/ci.yml", ".ci/run", "x.pth", "yaml.py"),
        "regex/__init__.py",
    ],
)
def test_a_write_that_could_run_later_always_asks(root, user, path):
    assert user.will(NO).tool("file_write", *AUTO, path=path, content="a = 1")["status"] == "denied"
    assert user.questions[0].warnings
    assert not (root / path).exists()


@pytest.mark.parametrize("path", [".env", ".env.local", "keys/server.key", ".sf/a.json", ".sfdx/a.json", "id_rsa"])
def test_a_likely_secret_is_read_only_with_approval(root, user, path):
    (root / path).parent.mkdir(exist_ok=True)
    (root / path).write_text("hidden value\n")
    (root / "innocent.txt").symlink_to(path)
    for name in (path, "innocent.txt"):
        assert user.will(NO).tool("file_read", *AUTO, path=name)["status"] == "denied"
        assert (
            "hidden value" not in user.tool("file_edit", *AUTO, path=name, search="hidden valve", replace="")["content"]
        )
        assert user.tool("grep", pattern="hidden", path=name)["status"] == "error"
    assert user.tool("grep", pattern="hidden")["content"] == ""
    assert user.will(YES).tool("file_read", path=path)["content"] == "hidden value"


def test_a_file_that_changed_since_the_preview_is_left_alone(root, user):
    file = root / "a.py"
    file.write_text("x = 1\n")

    def edit_meanwhile(_question):
        file.write_text("x = 1\ny = 2\n")
        return YES

    result = user.will(edit_meanwhile).tool("file_edit", path="a.py", search="1", replace="3")
    assert "changed after the preview" in result["summary"]
    assert file.read_text() == "x = 1\ny = 2\n"
    assert user.decisions() == [("file_edit", "approved"), ("file_edit", "refused")]


def test_a_card_shows_hidden_characters_and_the_whole_command(root, user):
    command = "echo safe \u202e\x1b[2K\r" + "x" * 5000 + "; echo end"
    user.will(NO).tool("bash", command=command)
    assert user.questions[0].literal == "echo safe ⟨U+202E⟩⟨U+001B⟩[2K⟨U+000D⟩" + "x" * 5000 + "; echo end"
    user.will(NO).tool("file_write", path="a.txt", content="a\u2066b\n")
    assert user.questions[1].diffs[0].hunks == ("@@ -0,0 +1,1 @@\n+a⟨U+2066⟩b",)


def test_a_turns_writes_are_one_diff_a_file_and_later_calls_wait(root, user, model):
    (root / "a.py").write_text("x = 1\n")
    edits = [("file_edit", {"path": "a.py", "search": old, "replace": new}) for old, new in ("12", "23")]
    model.script(Turn(calls=[edits[0], write("b.txt"), edits[1], ("file_read", {"path": "a.py"})]), "FINAL: ok")

    user.will(Answer(True, skipped=("b.txt",))).run("go")

    assert [diff.hunks[0] for diff in user.questions[0].diffs] == [
        "@@ -1,1 +1,1 @@\n-x = 1\n+x = 3",
        "@@ -0,0 +1,1 @@\n+x",
    ]
    results = [message["content"] for message in model.requests[1]["messages"][-4:]]
    assert [result.split(":")[0] for result in results] == ["ok", "denied", "ok", "ok"]
    assert results[3].endswith("x = 3")
    assert not (root / "b.txt").exists()
