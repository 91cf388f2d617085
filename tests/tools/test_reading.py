import os
import re
import shutil

import pytest

from codeloop_jupyter.safety.files import MAX_FILE_BYTES
from tests.support.user import git


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture(params=["ripgrep", "python"])
def grep(request, user, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(shutil, "which", lambda name: None)
    elif not shutil.which("rg"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("ripgrep is not installed")
    return lambda pattern, **more: user.tool("grep", pattern=pattern, **more)


def test_a_long_file_is_cut_and_can_be_read_on(root, user):
    lines = [f"line {number} " + "é" * 20 for number in range(3000)]
    make(root, {"a.txt": "\n".join(lines)})
    read, start = [], 1
    while start:
        content = user.tool("file_read", path="a.txt", start_line=start)["content"]
        assert len(content.encode()) < 50_100
        more = re.search(r"\n\[Cut at 50 KB. Read on with start_line=(\d+)\.]$", content)
        read += content[: more.start() if more else None].split("\n")
        start = more and int(more[1])
    assert read == lines


def test_read_ranges_and_refusals(root, user):
    make(root, {"app.py": "a\r\nb\r\nc\r\n", "empty": "", "wide": "x" * 99_000, "bin": b"\0\1", "d/x": ""})
    os.mkfifo(root / "pipe")
    with (root / "huge").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert user.tool("file_read", path="app.py")["summary"] == "app.py (9 B, 3 lines)"
    assert user.tool("file_read", path="app.py", start_line=2, end_line=99)["content"] == "b\nc"
    assert user.tool("file_read", path="empty")["status"] == "ok"
    assert user.tool("file_read", path="wide")["content"].endswith("x\n[Line 1 is cut at 50 KB.]")
    assert "has 3 lines" in user.tool("file_read", path="app.py", start_line=9)["summary"]
    refusals = {"ap.py": "Did you mean app.py?", "bin": "binary", "d": "folder", "pipe": "regular", "huge": "limit"}
    for path, message in refusals.items():
        assert message in user.tool("file_read", path=path)["summary"]


def test_list_dir_and_glob(root, user):
    make(root, dict.fromkeys(["b.py", "a.md", "src/c.py", "src/d/e.ts", "node_modules/m/x.py", "x\ny.txt"], ""))
    assert user.tool("list_dir")["content"].split("\n") == ["a.md", "b.py", "node_modules/", "src/", "x⏎y.txt"]
    patterns = {
        "**/*.{py,ts}": ["b.py", "src/c.py", "src/d/e.ts"],
        "*.py": ["b.py"],
        "./src/*": ["src/c.py"],
        "node_modules/**/*.py": ["node_modules/m/x.py"],
    }
    for pattern, names in patterns.items():
        assert user.tool("glob", pattern=pattern)["content"].split("\n") == names
    assert user.tool("glob", pattern="{a,b}" * 30)["status"] == "error"


@pytest.mark.parametrize("in_git", [True, False])
def test_grep_skips_what_a_developer_would(root, grep, in_git):
    skipped = [
        "node_modules/a",
        "dist/a",
        ".ipynb_checkpoints/a",
        "a.log",
        "sub/own.tmp",
        "sub/deep/b.log",
        ".env",
        "k.pem",
    ]
    make(root, dict.fromkeys([*skipped, ".hidden", "own.tmp", "sub/keep.log"], "needle\n"))
    make(root, {".gitignore": "*.log\n", "sub/.gitignore": "*.tmp\n!keep.log\n", "binary": b"needle\0"})
    if in_git:
        git(root, "init", "-q")
        make(root, {".git/note": "needle"})
    assert grep("needle")["content"].split("\n") == [".hidden:1:needle", "own.tmp:1:needle", "sub/keep.log:1:needle"]
    assert grep("needle", path="sub")["content"] == "sub/keep.log:1:needle"
    assert grep("needle", glob="*.{tmp,py}")["content"] == "own.tmp:1:needle"
    assert grep("needle", path="a.log")["content"] == "a.log:1:needle"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_grep_reads_files_as_people_save_them(root, grep, encoding, end):
    make(root, {"a.txt": f"first{end}café x{end}".encode(encoding)})
    for pattern in ("x$", "café", "(?<=caf)."):
        assert grep(pattern)["content"] == "a.txt:2:café x"
    assert grep("^first")["content"] == "a.txt:1:first"
    assert grep(r"first\s+caf")["content"] == ""


def test_grep_stops_at_100_rows(root, grep):
    make(root, {"a": "x\n" * 60, "b": "x\n" * 60})
    result = grep("x")
    assert result["summary"] == "/x/ → more than 100 matches"
    assert result["content"].split("\n")[99] == "b:40:x"


def test_no_pattern_hangs_grep_or_passes_for_a_flag(root, grep):
    make(root, {"a": "a" * 5000 + "!\n", "-v": "--files\n"})
    assert grep(r"^(a|aa)+\1$")["summary"].startswith("the search takes too long")
    assert "not a valid regular expression" in grep("(")["summary"]
    assert grep("--files", path="-v")["content"] == "-v:1:--files"


def test_grep_with_context_and_in_any_case(root, grep):
    make(root, {"a": "Hit\n2\nhit\n4\n5\n6\nHIT\n", "b": "1\nhit"})
    result = grep("hit", context=1, ignore_case=True)
    assert result["summary"] == "/hit/ → 4 matches"
    assert result["content"] == "a:1:Hit\na-2-2\na:3:hit\na-4-4\n--\na-6-6\na:7:HIT\n--\nb-1-1\nb:2:hit"
    assert grep("hit")["content"] == "a:3:hit\nb:2:hit"


def test_greps_context_is_bounded_and_holds_no_key(root, grep):
    body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQCmadeup"
    make(root, {"conf.py": f'K = """-----BEGIN PRIVATE KEY-----\n{body}\n{body}\n-----END PRIVATE KEY-----"""\n'})
    for pattern in ("BEGIN", "END", "[A-Za-z0-9]{40}"):
        assert "[REDACTED]" in grep(pattern, context=1)["content"]
        assert body not in grep(pattern, context=1)["content"]
    make(root, {"wide": ("hit\n" + ("x" * 400 + "\n") * 50) * 99})
    result = grep("hit", context=9999)
    assert "more than" in result["summary"]
    assert len(result["content"]) < 65_000
