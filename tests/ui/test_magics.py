"""The magics in a real kernel: results in variables, and a process left as it was found."""

import pytest
from jupyter_client.manager import start_new_kernel

from codeloop_jupyter import analysis, commands, migration
from tests.support.lab import wait_until
from tests.support.model_server import Turn
from tests.support.user import User
from tests.ui.test_kernel import execute


def shown(cell):
    return "".join(output.get("text") or output.get("evalue") or output.data["text/plain"] for output in cell.outputs)


def test_a_result_goes_to_a_variable(root, model):
    model.script("Four.", "Five.")
    cells = execute(
        "%%codeloop -o first --mode ask\nTwo and two?",
        "%codeloop -o second and one more?",
        "%codeloop journal -o journal",
        "print(type(first).__name__, first.report, second.report, journal['runs'])",
        "%codeloop -o first journal --limit 0",
        "%codeloop -o 2x hello",
        "%codeloop --once -o first hello",
        "print(first.report)",
    ).cells
    assert [[output.output_type for output in cell.outputs] for cell in cells[:3]] == [["display_data"]] * 3
    assert shown(cells[3]) == "Result Four. Five. []\n"
    assert "'2x' is not one" in shown(cells[5])
    assert "do not go together" in shown(cells[6])
    assert shown(cells[7]) == "Four.\n"
    assert len(model.requests) == 2


@pytest.fixture
def kernel(root, model):
    manager, client = start_new_kernel()
    client.execute("%load_ext codeloop_jupyter", reply=True, timeout=60)
    yield manager, client
    client.stop_channels()
    if manager.is_alive():
        manager.shutdown_kernel(now=True)


def from_page(client, **request):
    client.control_channel.send(client.session.msg("codeloop_request", request))


def to_page(client, is_wanted):
    while True:
        message = client.get_iopub_msg(timeout=60)
        if message["msg_type"] == "codeloop_event" and is_wanted(message["content"]):
            return message["content"]


def chat(client, text):
    from_page(client, op="chat", id="1", method="send", arguments={"text": text, "pickers": {}, "conversation": None})


def test_the_chat_leaves_no_thread_behind(kernel):
    _, client = kernel
    for _ in range(3):
        chat(client, "/journal")
        assert "error" not in to_page(client, lambda message: "result" in message)["result"]
    names = "[thread.name for thread in __import__('threading').enumerate() if 'codeloop' in thread.name]"
    reply = client.execute("", user_expressions={"names": names}, reply=True, timeout=60)
    assert reply["content"]["user_expressions"]["names"]["data"]["text/plain"] == "[]"


def test_a_shutdown_stops_the_chats_command_and_journals_it(kernel, root, model):
    manager, client = kernel
    model.script(Turn(calls=[("bash", {"command": "touch a; sleep 100", "timeout": 120})]))
    chat(client, "go")
    update = to_page(client, lambda message: message.get("update", {}).get("question"))["update"]
    from_page(client, op="answer", stream=update["id"], question=update["question"]["id"], answer={"approved": True})
    wait_until((root / "a").exists)
    client.shutdown()
    wait_until(lambda: not manager.is_alive())
    assert [entry["path"] for entry in User().entries()] == ["a"]
    model.script("ok")
    User().run("and now?", "--continue")
    assert "the session ended before" not in str(model.requests[-1])


def test_a_command_gives_what_its_python_function_returns(root, user):
    (root / "A.cls").write_text("public class A {}")
    (root / "a.csv").write_text("Name\nAcme\n")
    variables = {}
    for line in ("review A.cls -o review", "-o profile migrate profile a.csv"):
        commands.execute(commands.line_argv(line), user.session, user, variables)
    assert isinstance(variables["review"], analysis.Review)
    assert isinstance(variables["profile"], migration.Profile)
