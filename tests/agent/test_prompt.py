import json

import pytest

from codeloop_jupyter.agent.context import tokens
from codeloop_jupyter.agent.conversation import Conversation
from codeloop_jupyter.agent.prompts import prompt
from codeloop_jupyter.host import Host
from codeloop_jupyter.safety.store import open_store
from tests.support.model_server import Turn
from tests.support.user import User

TOKEN = "ghp_" + "a1B2" * 9


def system(model):
    return model.requests[-1]["messages"][0]["content"]


@pytest.mark.parametrize("native", [True, False])
def test_the_first_prompt_stays_under_1500_tokens(user, model, native):
    model.tool_calling = native
    model.script("FINAL: ok")
    user.run("Fix the failing test")
    request = model.requests[-1]
    assert all(name in str(request) for name in ("file_read", "file_edit", "bash", "load_tools"))
    tools = json.dumps(request.get("tools", ""), separators=(",", ":"))
    assert tokens.of_text(tools + "".join(message["content"] for message in request["messages"])) < 1500


def test_a_group_loaded_in_a_run_brings_its_tools_and_guidance(user, model):
    model.script(Turn(calls=[("load_tools", {"group": "notebook"})]), "FINAL: ok")
    user.run("go")
    before, after = model.requests
    assert len(after["tools"]) > len(before["tools"])
    assert [prompt("group_notebook") in r["messages"][0]["content"] for r in (before, after)] == [False, True]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("AGENTS.md", "Use tabs.\nCosts $5 in café.\n".encode()),
        ("CLAUDE.md", "Use tabs.\nCosts $5 in café.\n".encode()),
        ("agents.md", "Use tabs.\r\nCosts $5 in café.\r\n".encode("utf-8-sig")),
        ("AGENTS.md", "Use tabs.\r\nCosts $5 in café.".encode("utf-16")),
        ("AGENTS.md", "\nUse tabs.\rCosts $5 in café.".encode("cp1252")),
    ],
)
def test_agents_md_reaches_the_model_however_it_is_saved(root, user, model, name, data):
    (root / name).write_bytes(data)
    model.script("FINAL: ok")
    user.run("go")
    assert "<conventions>\nUse tabs.\nCosts $5 in café.\n</conventions>" in system(model)
    assert f"Following {name}." in user.screen


def test_agents_md_goes_before_claude_md(root, user, model):
    (root / "AGENTS.md").write_text("Use tabs.")
    (root / "CLAUDE.md").write_text("Use spaces.")
    model.script("FINAL: ok")
    user.run("go")
    assert ("Use tabs." in system(model), "Use spaces." in system(model)) == (True, False)


def test_the_nearer_file_comes_last_and_is_the_last_to_be_cut(root, model, monkeypatch):
    (root / "app").mkdir()
    (root / "AGENTS.md").write_text("Far rule. " * 9000)
    (root / "app/AGENTS.md").write_text(f"Near rule. Log in with {TOKEN}")
    monkeypatch.chdir(root / "app")
    model.script("FINAL: ok")
    (user := User(Host())).run("go", "--workspace", root)
    assert system(model).endswith("Near rule. Log in with [REDACTED]\n</conventions>")
    assert 31_000 < len(system(model)) < 36_000
    assert "AGENTS.md is long" in user.screen


@pytest.mark.parametrize("target", ["../outside.md", ".env", "picture.png"])
def test_agents_md_is_no_way_round_the_rules(root, user, model, target):
    (root / target).write_bytes(b"private\0" if target.endswith("png") else b"private")
    (root / "AGENTS.md").symlink_to(target)
    model.script("FINAL: ok")
    assert user.run("go")["ok"]
    assert "private" not in system(model)
    assert "AGENTS.md is left out" in user.screen


@pytest.mark.parametrize("resumed", [False, True])
@pytest.mark.parametrize("share", [False, True])
def test_what_a_local_model_saw_reaches_a_remote_one_only_if_shared(
    root, user, model, pose_as, monkeypatch, share, resumed
):
    monkeypatch.setenv("CODELOOP_SHARE_DATA", str(share))
    (root / "notes.txt").write_text("Okonkwo owes 4711")
    calls = [("file_read", {"path": "notes.txt"}), ("grep", {"pattern": "Okonkwo"})]
    model.script(Turn(calls=calls), "It says 4711.", Turn(calls=[("list_dir", {})]), "Fine.", "Fine.")
    user.run("Who owes?")
    assert "owes 4711" in str(model.requests[1])
    if resumed:
        ((workspace, conversation),) = user.session.conversations.items()
        user.session.conversations[workspace] = Conversation.resume(open_store(), conversation.id)
    pose_as("gateway.example")
    user.run("Go on")
    user.run("And on")
    sent = str(model.requests[2:])
    assert ("Okonkwo" in sent, "4711" in sent, "share_data is false" in user.screen) == (share, share, not share)
    assert all(kept in str(model.requests[-1]["messages"]) for kept in ("Who owes?", "list_dir", "Fine."))
