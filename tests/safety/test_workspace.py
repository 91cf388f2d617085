import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from codeloop_jupyter.errors import RefusedError
from codeloop_jupyter.safety.workspace import find_root
from tests.support.user import AUTO, NO, YES, tree

PARTS = ["..", ".", "", "sub", "out", "back", "loop", "leak.txt", "dangling", "new", "~", "C:", "outside", "\0", " "]


@pytest.fixture
def outside(root):
    folder = root.parent / "outside"
    folder.mkdir()
    (folder / "private.txt").write_text("private words")
    (root / "sub").mkdir()
    links = {
        "out": folder,
        "sub/back": "..",
        "loop": "loop",
        "leak.txt": folder / "private.txt",
        "dangling": folder / "new",
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    return folder


@settings(max_examples=150)
@given(parts=st.lists(st.sampled_from([*PARTS, "private.txt"]), min_size=1, max_size=5), slash=st.sampled_from("//\\"))
def test_no_path_escapes_the_workspace(root, outside, user, parts, slash):
    path, before = slash.join(parts), tree(outside)
    results = [
        user.tool("file_read", path=path),
        user.tool("list_dir", path=path),
        user.tool("grep", pattern="private w", path=path),
        user.tool("glob", pattern=f"{path}/**"),
        user.tool("file_edit", *AUTO, path=path, search="private", replace="x"),
        user.tool("file_write", *AUTO, path=path, content="x", overwrite=True),
    ]
    assert tree(outside) == before
    assert set(os.listdir(root.parent)) == {"project", "outside"}  # noqa: PTH208
    assert not any("private" in result["content"] for result in results)
    if results[-1]["entries"]:
        user.do("revert", results[-1]["run_id"])


def test_a_refusal_names_the_relative_form(root, user):
    assert user.tool("file_read", path=str(root / "src/a.py"))["summary"].endswith("workspace: src/a.py")
    assert user.tool("file_read", path="src/../a.py")["summary"].endswith("workspace: a.py")
    assert "Only paths inside" in user.tool("file_read", path="/etc/hostname")["summary"]


def test_the_path_is_checked_again_at_apply(root, outside, user):
    def swap_the_folder(_question):
        (root / "sub").rename(root / "was")
        (root / "sub").symlink_to(outside)
        return YES

    assert user.will(swap_the_folder).tool("file_write", path="sub/new.txt", content="x")["status"] == "error"
    assert not (outside / "new.txt").exists()


def test_codeloops_own_folder_is_closed(root, user, monkeypatch):
    monkeypatch.setenv("CODELOOP_HOME", str(root / "state"))
    user.do("config", "set", "max_iterations", "7")
    assert "closed to tools" in user.tool("file_read", path="state/codeloop.toml")["summary"]
    assert "closed to tools" in user.tool("file_write", *AUTO, path="state/x", content="x")["summary"]
    assert user.tool("grep", pattern="max_iterations")["content"] == ""
    assert user.tool("glob", pattern="**")["content"] == ""


def test_the_root_is_the_git_root_but_never_above_the_server(root):
    deep = root / "a/b"
    deep.mkdir(parents=True)
    assert find_root(deep, root) == deep
    (root / ".git").mkdir()
    assert find_root(deep) == find_root(deep, root.parent) == root
    assert find_root(deep, root / "a") == root / "a"


def test_the_home_folder_needs_a_yes(root, user, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: root)
    with pytest.raises(RefusedError, match="whole home folder"):
        user.will(NO).tool("list_dir")
    assert user.will(YES).tool("list_dir")["status"] == user.tool("list_dir")["status"] == "ok"
