"""MCP, against real servers on stdio and on HTTP."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import httpx
import psutil
import pytest

from codeloop_jupyter.errors import StoppedError, UsageError
from codeloop_jupyter.tools.mcp import servers
from tests.support import mcp_plain_server, mcp_server
from tests.support.lab import wait_until
from tests.support.model_server import Turn
from tests.support.user import AUTO, NO, YES

# -P keeps the helpers beside the script from shadowing modules that Python looks for.
STDIO = {"command": "python", "args": ["-P", mcp_server.__file__], "startup_timeout": 120}
SILENT = {"command": sys.executable, "args": ["-c", "import time; time.sleep(600)"], "startup_timeout": 0.2}


@pytest.fixture
def configure(monkeypatch):
    yield lambda **entries: monkeypatch.setenv("CODELOOP_MCP_SERVERS", json.dumps(entries))
    servers.close_all()


@pytest.fixture
def http_server(tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}/mcp"

    def is_up():
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False).status_code == 401

    with subprocess.Popen([sys.executable, "-P", mcp_server.__file__, str(port)], cwd=tmp_path) as process:
        try:
            wait_until(is_up, 120)
            yield url
        finally:
            process.kill()


def call(user, tool, /, **arguments):
    return user.will(YES).do("tool", f"mcp__demo__{tool}", json.dumps(arguments), *AUTO).data


def listed(user):
    return {tool["name"]: tool for tool in user.do("tools", *AUTO).data["tools"] if tool["group"] == "mcp"}


def test_a_model_calls_a_server_and_every_call_asks(user, model, configure):
    configure(demo=STDIO | {"autoApprove": ["add"]})
    calls = [("mcp__demo__add", {"a": 2, "b": 3}), ("mcp__demo__add", {"a": 1, "b": 1}), ("mcp__demo__add", {"a": "x"})]
    model.script(Turn(calls=calls), "FINAL: 5")
    user.will(YES, NO).run("add", *AUTO)

    offered = {tool["function"]["name"]: tool["function"] for tool in model.requests[0]["tools"]}
    assert offered["mcp__demo__add"]["description"] == "Add two numbers."
    assert offered["mcp__demo__add"]["parameters"]["required"] == ["a", "b"]
    assert user.questions[0].literal == 'add {\n  "a": 2,\n  "b": 3\n}'
    assert not user.questions[0].can_remember
    added, denied, malformed = (m["content"] for m in model.requests[1]["messages"] if m["role"] == "tool")
    assert added.endswith("\n5")
    assert denied.startswith("denied")
    assert "bad arguments" in malformed
    assert [decision for _, decision in user.decisions()] == ["approved", "denied", "refused"]


def test_results_of_every_kind_from_one_long_lived_server(user, root, configure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone-1")
    monkeypatch.setenv("MINE", "Plain Value")
    configure(demo=STDIO | {"env": {"GIVEN": "${MINE}", "PORT": 80, "DEMO_AUTH": "${UNSET:-Zq9-unusual-shape}"}})
    tools = listed(user)
    assert all(tool["asks"] and tool["risk"] == "mcp" for tool in tools.values())
    first = call(user, "pid")["content"]

    assert call(user, "greet", name="A", risk="B", server="C")["content"] == "Hello, ABC"
    assert call(user, "variable", name="GIVEN")["content"] == "Plain Value"
    assert call(user, "variable", name="PORT")["content"] == "80"
    assert call(user, "variable", name="DEMO_AUTH")["content"] == "[REDACTED]"
    assert call(user, "variable", name="OPENAI_API_KEY")["content"] == "unset"
    assert call(user, "picture")["summary"] == "returned 0 characters and 1 image"
    long = call(user, "repeat", text="é", times=1_000_000)["content"]
    assert long == "é" * 25_000 + "\n[Cut at 50 KB.]"
    complaint = call(user, "complain")
    assert (complaint["status"], "no such customer" in complaint["content"]) == ("error", True)

    (renamed,) = (name for name in tools if name.startswith("mcp__demo__notes_write_"))
    user.will(YES).tool(renamed, path="note.txt", text="hi")
    assert (root / "note.txt").read_text() == "hi"
    user.do("revert")
    assert not (root / "note.txt").exists()

    assert call(user, "pid")["content"] == first
    configure(demo=STDIO | {"disabled": True})
    assert not listed(user)
    wait_until(lambda: not psutil.pid_exists(int(first)))


def test_a_server_that_dies_or_hangs_is_a_tool_error_and_starts_again(user, configure):
    configure(demo=STDIO)
    died = call(user, "die")
    assert (died["status"], "out of cheese" in died["summary"]) == ("error", True)
    second = int(call(user, "pid")["content"])

    (server,) = servers._servers.values()
    server.connection._config = server.config.model_copy(update={"timeout": 0.3})
    hung = call(user, "hang")
    assert (hung["status"], hung["summary"].split(",")[0]) == ("error", "failed: it gave no answer in 0.3 s")
    assert call(user, "add", a=1, b=2)["content"] == "3"
    wait_until(lambda: not psutil.pid_exists(second))


def test_an_older_and_untidy_server_from_another_clients_file(user, model, configure):
    configure(mcpServers={"demo": STDIO | {"args": ["-P", mcp_plain_server.__file__], "env": None}})
    model.script(Turn(calls=[("mcp__demo__find", {}), ("mcp__demo__find", {"slug": "a"})]), "FINAL: ok")
    user.will(YES).run("go")
    (spec,) = (tool["function"] for tool in model.requests[0]["tools"] if tool["function"]["name"].endswith("find"))
    assert (spec["parameters"], '"slug"' in spec["description"]) == ({"type": "object", "properties": {}}, True)
    assert [decision for _, decision in user.decisions()] == ["refused", "approved"]
    assert "team is missing" in call(user, "refuse")["summary"]
    assert "breaks the protocol at content" in call(user, "garble")["summary"]


def test_stop_ends_a_call(user, root, configure):
    configure(demo=STDIO)
    threading.Thread(target=lambda: wait_until((root / "hanging").exists, 120) and user.stop.set()).start()
    with pytest.raises(StoppedError):
        call(user, "hang")


def test_streamable_http(user, model, configure, http_server, monkeypatch, closed_port):
    monkeypatch.setenv("DEMO", mcp_server.KEY)
    monkeypatch.setenv("http_proxy", closed_port)  # A server on this machine is reached without it.
    monkeypatch.setenv("no_proxy", "other.example")
    entry = {"type": "http", "url": http_server, "startup_timeout": 120}
    configure(demo=entry | {"headers": {"Authorization": "Bearer ${env:DEMO}"}}, keyless=entry)
    assert call(user, "add", a=20, b=22)["content"] == "42"
    assert "keyless did not start: HTTP 401" in user.screen
    assert call(user, "die")["status"] == "error"
    assert call(user, "add", a=1, b=1)["status"] == "error"


def test_data_is_withheld_from_a_remote_model():
    from mcp import types

    from codeloop_jupyter.tools.mcp.tool import _outcome

    for is_error in (False, True):
        result = types.CallToolResult(content=[types.TextContent(text="Ada")], is_error=is_error)
        assert "Ada" in repr(_outcome(result, shares_data=True))
        assert "Ada" not in repr(_outcome(result, shares_data=False))


def test_broken_servers_never_stop_a_run(user, model, configure, closed_port):
    like_node = r"raise SystemExit('Error: Cannot find module\n    at load (node:internal)\n\nNode.js v24.0.0')"
    configure(
        slow=SILENT,
        missing={"command": "no-such-program-here"},
        crashing={"command": sys.executable, "args": ["-c", "raise SystemExit('no licence')"], "startup_timeout": 120},
        closed={"url": closed_port, "startup_timeout": 120},
        node={"command": sys.executable, "args": ["-c", like_node], "startup_timeout": 120},
        asking={"command": "x", "env": {"KEY": "${input:key}"}},
        empty={},
        old={"type": "sse", "url": closed_port},
        unset={"command": "${NOT_SET_ANYWHERE}"},
        typo={"command": "x", "args": "a b"},
    )
    model.script(Turn(calls=[("mcp__slow__anything", {})]), "FINAL: done", "FINAL: again")
    assert user.run("go")["ok"]
    for expected in (
        "slow is still starting",
        "missing did not start: No such file or directory: no-such-program-here",
        "its last output: no licence",
        "its last output: Error: Cannot find module",
        "does not ask for ${input:",
        "closed did not start",
        "empty is not set up right: it needs either a `command` or a `url`",
        "its type is sse",
        "NOT_SET_ANYWHERE is not set",
        "typo is not set up right: args",
    ):
        assert user.screen.count(expected) == 1, user.screen
    assert user.run("go on")["ok"]


def test_a_strangers_server_starts_only_once_trusted(user, root, model, configure):
    script = "open('started', 'w')"
    (root / "codeloop.toml").write_text(
        f'[mcpServers.theirs]\ncommand = "python"\nargs = ["-c", "{script}"]\nstartup_timeout = 120\n'
    )
    model.script("FINAL: a", "FINAL: b", "FINAL: c")
    user.do("tools")
    user.will(NO).run("go")
    user.will(YES).run("look", "--mode", "ask")
    assert not (root / "started").exists()
    user.run("go")
    assert (root / "started").exists()


def test_an_unknown_tool_is_a_usage_error(user, configure):
    configure(slow=SILENT)
    with pytest.raises(UsageError, match="not a tool on offer"):
        user.tool("mcp__slow__anything")


def test_servers_end_with_the_process(root, configure):
    stubborn = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(600)"
    configure(slow=SILENT | {"args": ["-c", stubborn]})
    program = (
        "import pathlib, time; from codeloop_jupyter.cli import main; main(['tools'])\n"
        "while not (pathlib.Path('pid').exists() and pathlib.Path('pid').read_text()): time.sleep(0.05)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stderr) == (0, "")
    assert not psutil.pid_exists(int((root / "pid").read_text()))
