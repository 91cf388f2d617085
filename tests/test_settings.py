import pytest

from codeloop_jupyter.errors import ProviderError, RefusedError, UsageError
from tests.support.user import NO, YES


def values(user, *flags):
    return user.do("config", *flags).data["settings"]


def test_flag_beats_environment_beats_workspace_beats_user(root, user, monkeypatch):
    assert values(user)["max_iterations"] == 15
    user.do("config", "set", "max-iterations", "4")
    assert values(user)["max_iterations"] == 4
    (root / "codeloop.toml").write_text("max_iterations = 5")
    assert values(user)["max_iterations"] == 5
    monkeypatch.setenv("CODELOOP_MAX_ITERATIONS", "6")
    assert values(user)["max_iterations"] == 6
    assert values(user, "--max-iterations", "7")["max_iterations"] == 7


@pytest.mark.parametrize(("name", "strict"), [("force_approvals", True), ("bash", False), ("share_data", False)])
def test_no_source_undoes_a_tightening(root, user, monkeypatch, name, strict):
    user.do("config", "set", name, strict)
    (root / "codeloop.toml").write_text(f"{name} = {str(not strict).lower()}")
    monkeypatch.setenv(f"CODELOOP_{name.upper()}", str(not strict))
    assert values(user)[name] is strict


def test_another_provider_does_not_inherit_a_model_or_an_address(root, user, model):
    assert values(user, "--provider", "openai")["model"] == "scripted"
    assert [values(user, "--provider", "claude")[name] for name in ("model", "base_url")] == [None, None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_people_save_it(root, user, encoding):
    (root / "codeloop.toml").write_bytes(
        '# Café\r\n\r\nApproval = " Per Call"\r\nmax-iterations = "9"\r\n'.encode(encoding)
    )
    assert (values(user)["approval"], values(user)["max_iterations"]) == ("per-call", 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("force_aprovals = true", "Did you mean force_approvals"),
        ("max_iterations = 2", "greater than or equal to 3"),
        ("max_iterations = 51", "less than or equal to 50"),
        ("approval = 'never'", "'manual'"),
        ("base_url = 'localhost:1'", "http://"),
        ("approval = manual", "line 1"),
        ("bash = false\nBash = true", "twice"),
        ("version = 2", "Upgrade"),
        ("workspace = '/'", "cannot move the workspace"),
        ("a = " + "[" * 9000, "cannot be read"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_names_its_fault(root, user, text, message):
    (root / "codeloop.toml").write_text(text)
    with pytest.raises(UsageError, match=message):
        values(user)


def test_set_keeps_the_users_comments(root, user, home):
    home.mkdir()
    (home / "codeloop.toml").write_text('# Mine\nMode = "ask"\nbash = false\n')
    user.do("config", "set", "mode", "agent")
    user.do("config", "unset", "bash")
    assert (home / "codeloop.toml").read_text() == '# Mine\nmode = "agent"\n'


def test_a_strangers_file_loosens_nothing_until_that_exact_content_is_trusted(root, user):
    file = root / "codeloop.toml"
    file.write_text('approval = "auto-all"\nbase_url = "http://127.0.0.1:9/v1"\nmax_iterations = 4\n')
    assert [values(user)[name] for name in ("approval", "base_url", "max_iterations")] == [
        "auto-reads-batched-writes",
        None,
        4,
    ]
    assert user.will(NO, NO).tool("file_write", path="a", content="x")["status"] == "denied"
    assert user.questions[0].literal == file.read_text()
    assert user.will(YES).tool("file_write", path="a", content="x")["status"] == "ok"
    assert user.tool("file_write", path="b", content="x")["status"] == "ok"
    file.write_text(file.read_text() + "# changed\n")
    assert user.will(NO, NO).tool("file_write", path="c", content="x")["status"] == "denied"


def test_a_remote_host_that_the_user_did_not_choose_is_named_first(root, user, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key-12345")
    with pytest.raises(RefusedError, match=r"Nothing was sent to api\.anthropic\.com"):
        user.will(NO).run("go")
    assert "ANTHROPIC_API_KEY" in user.questions[0].explanation


def test_a_remote_host_is_asked_about_once(root, user):
    # With no key, each run ends at the key prompt, before anything is sent.
    (root / "codeloop.toml").write_text('provider = "claude"')
    for answers in ([YES, NO], [NO]):
        with pytest.raises(ProviderError):
            user.will(*answers).run("go")
    assert [question.kind for question in user.questions] == ["confirm", "secret", "secret"]


def test_a_workspace_that_is_no_folder_is_not_stored(user):
    with pytest.raises(UsageError, match="not a folder"):
        user.do("config", "set", "workspace", "nowhere")
    assert user.do("config").data["sources"] == {}
