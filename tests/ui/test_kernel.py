"""Front ends other than JupyterLab, against a real kernel."""

import queue
import subprocess
import sys

import nbformat
import pytest
from jupyter_client.manager import start_new_kernel
from nbclient import NotebookClient
from nbconvert import HTMLExporter

from tests.support.model_server import Turn

SECRET = "sk-" + "live0123456789abcdefXYZ"


def execute(*sources):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    return NotebookClient(notebook, timeout=60, allow_errors=True).execute()


@pytest.fixture
def kernel(root, model):
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_nbclient_denies_at_once_and_saves_a_safe_static_transcript(root, model):
    hostile = f"<script>alert(1)</script> ![x](https://example.com/x.png) [a](javascript:alert(1)) {SECRET} **bold**"
    model.script(Turn(calls=[("file_write", {"path": "<img src=x>.py", "content": "x"})]), f"FINAL: {hostile}")
    notebook = execute("%%codeloop\nWrite it", "%codeloop jurnal")
    assert list(root.iterdir()) == []
    (output,), (error,) = (cell.outputs for cell in notebook.cells)
    assert set(output.data) == {"text/html", "text/plain"}
    assert "Denied, because nobody can answer here" in output.data["text/plain"]
    html = output.data["text/html"]
    assert not any(fragment in html for fragment in ("<script", "<img", 'href="javascript', SECRET))
    assert "<strong>bold</strong>" in HTMLExporter().from_notebook_node(notebook)[0]
    assert "widgets" not in notebook.metadata
    assert len(error.traceback) == 1


@pytest.mark.parametrize("metadata", [{}, {"cellId": "a-front-end-that-shows-no-widget"}])
def test_other_front_ends_get_a_text_prompt(root, model, kernel, metadata):
    model.script(Turn(calls=[("bash", {"command": f"echo {SECRET} > a"})]), "FINAL: ok")
    content = {"code": "%%codeloop\ngo", "silent": False, "allow_stdin": True}
    kernel.shell_channel.send(kernel.session.msg("execute_request", content, metadata=metadata))
    assert kernel.get_stdin_msg(timeout=60)["content"]["prompt"] == "[y] Approve  [n] Reject: "
    kernel.input("y")
    # A slow start leaves spare kernel_info replies in the channel.
    while (reply := kernel.get_shell_msg(timeout=60))["msg_type"] != "execute_reply":
        pass
    assert reply["content"]["status"] == "ok"
    assert (root / "a").exists()

    outputs = {}
    with pytest.raises(queue.Empty):  # noqa: PT012
        while message := kernel.get_iopub_msg(timeout=1):
            if message["msg_type"] in ("stream", "display_data", "update_display_data"):
                outputs[message["content"].get("transient", {}).get("display_id", message["msg_id"])] = message[
                    "content"
                ]
    assert "bash exit 0" in str(outputs)
    assert SECRET not in str(outputs)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("%codeloop jou", "journal"),
        ("%%codeloop --max-it", "--max-iterations"),
        ("%codeloop audit --ver", "--verify"),
        ("%codeloop --approval auto-a", "auto-all"),
    ],
)
def test_tab_completion(kernel, code, expected):
    kernel.execute("%load_ext codeloop_jupyter", reply=True, timeout=60)
    reply = kernel.complete(code, reply=True, timeout=60)["content"]
    assert (code[: reply["cursor_start"]] + reply["matches"][0]).endswith(f" {expected}")


def test_loading_the_magics_imports_nothing_heavy():
    script = """
import sys, IPython
shell = IPython.InteractiveShell.instance()
before = set(sys.modules)
shell.run_line_magic("load_ext", "codeloop_jupyter")
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - {"IPython"})
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["codeloop_jupyter"]
