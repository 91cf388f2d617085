"""The real downloader, converter and llama-server, on a tiny model from a stand-in hub."""

import json
import subprocess
import sys
from dataclasses import replace

import httpx
import psutil
import pytest

from codeloop_jupyter.errors import ProviderError, StoppedError
from codeloop_jupyter.events import Answer, Progress
from codeloop_jupyter.providers import Capabilities, choose, diagnose
from codeloop_jupyter.providers.embedded import server as embedded_server
from codeloop_jupyter.providers.embedded.jobs import convert
from codeloop_jupyter.providers.embedded.names import HubName
from codeloop_jupyter.settings import Settings
from codeloop_jupyter.text import byte_size
from tests.providers.helpers import HELLO, User, eventually, when
from tests.support.hub_server import TOOLS_TEMPLATE, HubServer, tiny_llama

SHORT = replace(HELLO, tools=(), max_output_tokens=5, code_block_only=True)
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 256,
}


@pytest.fixture(autouse=True)
def hub(monkeypatch, tmp_path):
    with HubServer() as running:
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hf"))
        for name in ("HF_TOKEN", "HF_HUB_OFFLINE"):
            monkeypatch.delenv(name, raising=False)
        yield running


def converted(folder, **options):
    for name, content in tiny_llama(**options).items():
        (folder / name).write_bytes(content)
    convert.run("own/tiny", str(folder), "tiny.gguf", "Q8_0")
    return folder / "tiny.gguf"


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return converted(tmp_path_factory.mktemp("tiny"))


def settings(model):
    return Settings(provider="embedded", model=str(model))


def opened(model, user):
    provider = choose(settings(model))
    return provider, provider.open(user)


def workers(parent=None):
    children = psutil.Process(parent).children()
    return [child for child in children if is_running(child) and "embedded.jobs" in " ".join(child.cmdline())]


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stored(home):
    return [path.name for path in (home / "models").rglob("*") if path.is_file()]


def test_a_repository_is_downloaded_with_consent_converted_and_then_works_offline(hub, home, capfd):
    files = hub.repos["own/tiny"] = tiny_llama()
    user = User(Answer(True))
    assert diagnose(settings("own/tiny"))[-1].status == "warning"
    provider, capabilities = opened("own/tiny", user)

    (question,) = user.questions
    assert (question.kind, question.approve_label) == ("confirm", "Download")
    assert byte_size(sum(map(len, files.values()))) in question.title
    last = {event.label: event for event in user.events if isinstance(event, Progress)}
    assert list(last) == ["Downloading own/tiny", "Converting own/tiny"]
    assert all(event.done == event.total > 0 for event in last.values())
    assert stored(home) == ["tiny-Q8_0.gguf"]
    assert (capabilities, provider.remote_host) == (Capabilities(tool_calling=False, weak=True, small=True), None)
    assert provider.reply(SHORT, len, user).message.text.startswith("```")

    hub.repos.clear()
    embedded_server.unload()
    assert opened("own/tiny", user)[1] == capabilities
    assert len(user.questions) == 1
    assert [check.status for check in diagnose(settings("own/tiny"))] == ["ok", "ok", "ok", "warning"]
    assert capfd.readouterr() == ("", "")


def test_only_the_named_quant_is_downloaded(hub, tiny):
    hub.repos["own/t-GGUF"] = {"t-Q4_K_M.gguf": b"other", "t-Q8_0.gguf": tiny.read_bytes()}
    opened("own/t-GGUF:q8_0", User(Answer(True)))
    assert hub.downloaded == ["t-Q8_0.gguf"]


@pytest.mark.parametrize("answers", [[Answer(False)], []], ids=["declined", "nobody there"])
def test_nothing_is_downloaded_without_consent(hub, answers):
    hub.repos["own/tiny"] = tiny_llama()
    with pytest.raises(ProviderError, match=r"was not downloaded.*ANTHROPIC_API_KEY.*Ollama"):
        opened("own/tiny", User(*answers))
    assert hub.downloaded == []


@pytest.mark.parametrize(
    ("model", "cure"),
    [
        ("own/absent", "has no model named own/absent"),
        ("own/other", "only the llama and smollm3 architectures, not qwen3. Name a GGUF build"),
        ("own/t-GGUF:Q2_K", "Name one of its files: t-Q8_0.gguf"),
        ("missing/file.gguf", "neither a file nor a Hugging Face name"),
    ],
)
def test_a_name_that_cannot_work_fails_before_any_question(hub, user, model, cure):
    hub.repos = {"own/other": tiny_llama(model_type="qwen3"), "own/t-GGUF": {"t-Q8_0.gguf": b"x"}}
    with pytest.raises(ProviderError, match=cure):
        opened(model, user)
    assert user.questions == []


def test_a_hub_that_cannot_be_reached(monkeypatch, dead_url, user):
    monkeypatch.setenv("HF_ENDPOINT", dead_url)
    with pytest.raises(ProviderError, match="Check your network"):
        opened("own/tiny", user)


def test_stop_ends_a_download_and_leaves_nothing(hub, home):
    hub.repos["own/tiny"], hub.stall = tiny_llama(), True
    user = User(Answer(True))
    when(lambda: hub.downloaded, user.press_stop)
    with pytest.raises(StoppedError):
        opened("own/tiny", user)
    assert hub.disconnected.wait(1)
    assert user.stopped_within_a_second()
    assert stored(home) == workers() == []


def test_stop_ends_a_load(tiny, user):
    user.show = user.press_stop
    with pytest.raises(StoppedError):
        opened(tiny, user)
    assert user.stopped_within_a_second()
    assert workers() == []


def test_doctor_notices_a_truncated_file_or_shard(tiny, tmp_path):
    whole = tiny.read_bytes()
    first = tmp_path / "m-00001-of-00002.gguf"
    second = tmp_path / "m-00002-of-00002.gguf"
    first.write_bytes(whole)
    assert "00002.gguf cannot be read" in diagnose(settings(first))[-1].detail
    for length in (5, 200, len(whole) // 2, len(whole) - 32):
        second.write_bytes(whole[:length])
        for model in (first, second):
            check = diagnose(settings(model))[-1]
            assert check.status == "error"
            assert "truncated" in check.detail
            assert "download it again" in check.detail
    second.write_bytes(whole)
    assert "error" not in [check.status for check in diagnose(settings(first))]


@pytest.mark.parametrize(("length", "cure"), [(0, "is not a GGUF file"), (9000, "could not be loaded")])
def test_a_damaged_file(tiny, tmp_path, user, length, cure):
    damaged = tmp_path / "damaged.gguf"
    damaged.write_bytes(tiny.read_bytes()[:length])
    with pytest.raises(ProviderError, match=cure):
        opened(damaged, user)


def test_a_missing_extra_names_the_install_command(monkeypatch, user):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ProviderError, match=r'pip install .*"xllamacpp>='):
        opened("own/tiny", user)
    assert diagnose(settings("own/tiny"))[-1].status == "error"


def test_the_model_stays_loaded_and_comes_back_after_a_crash(tiny, user):
    opened(tiny, user)
    (worker,) = workers()
    provider, _ = opened(tiny, user)
    assert workers() == [worker]
    worker.kill()
    worker.wait(10)
    with pytest.raises(ProviderError, match="Run again"):
        provider.reply(SHORT, len, user)
    assert opened(tiny, user)[0].reply(SHORT, len, user).usage.output_tokens > 0


def test_the_server_is_closed_to_others(tiny, user):
    url = opened(tiny, user)[0].endpoint.url
    response = httpx.post(f"{url}/v1/chat/completions", headers={"Origin": "http://page.test"}, trust_env=False)
    assert response.status_code == 401
    assert response.headers.get("access-control-allow-origin") not in ("*", "http://page.test")
    assert {connection.laddr.ip for connection in workers()[0].net_connections()} == {"127.0.0.1"}


def test_the_server_ends_when_its_parent_is_killed(tiny):
    code = (
        "import sys; from codeloop_jupyter.providers import background, choose;"
        "from codeloop_jupyter.settings import Settings;"
        "choose(Settings(model=sys.argv[1])).open(background.Unattended()); print(flush=True); input()"
    )
    command = [sys.executable, "-c", code, tiny]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        (worker,) = workers(parent.pid)
        parent.kill()
        assert eventually(lambda: not is_running(worker))


def test_a_workspace_file_cannot_stand_in_for_a_module(tiny, tmp_path, monkeypatch, user):
    (tmp_path / "xllamacpp.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    assert opened(tiny, user)[1].weak


def test_tool_calling_is_read_from_the_chat_template(tmp_path, user):
    model = converted(tmp_path, template=TOOLS_TEMPLATE)
    provider, capabilities = opened(model, user)
    assert capabilities.tool_calling
    assert diagnose(settings(model))[-1].status == "ok"
    with_tools, without = (replace(HELLO, tools=tools, max_output_tokens=1) for tools in (HELLO.tools, ()))
    grew = provider.reply(with_tools, len, user).usage.input_tokens
    assert grew - provider.reply(without, len, user).usage.input_tokens > len(json.dumps(HELLO.tools[0].parameters))


@pytest.mark.parametrize("options", [{"sentencepiece": True}, {"rope_scaling": LLAMA_3_ROPE}], ids=["2", "3"])
def test_the_variants_of_llama_convert_and_run(tmp_path, user, options):
    provider, _ = opened(converted(tmp_path, **options), user)
    assert provider.reply(SHORT, len, user).message.text.lstrip().startswith("```")


def test_a_variant_that_cannot_be_converted_names_the_cure(tmp_path):
    with pytest.raises(ProviderError, match=r"rope scaling is yarn.*Name a GGUF build"):
        converted(tmp_path, rope_scaling={"rope_type": "yarn"})


SHARDS = ["BF16/m-BF16-00001-of-00002.gguf", "BF16/m-BF16-00002-of-00002.gguf"]
LISTING = ["mmproj-F16.gguf", "m-Q4_K_M.gguf", "m-UD-Q4_K_M.gguf", "../m-Q2_K.gguf", "m-Q6_K-00001-of-00002.gguf"]


@pytest.mark.parametrize(
    ("model", "files"),
    [
        ("o/r", ["m-Q4_K_M.gguf"]),
        ("hf.co/o/r:ud-q4_k_m", ["m-UD-Q4_K_M.gguf"]),
        ("https://huggingface.co/o/r/blob/main/m-UD-Q4_K_M.gguf", ["m-UD-Q4_K_M.gguf"]),
        ("o/r:BF16", SHARDS),
        (f"o/r/{SHARDS[0]}", SHARDS),
        ("o/r:F16", []),
        ("o/r:Q4_K", []),
        ("o/r:Q2_K", []),
        ("o/r:Q6_K", []),
    ],
)
def test_the_files_that_a_name_picks(model, files):
    assert HubName.parse(model).gguf_files(LISTING + SHARDS) == files


@pytest.mark.parametrize("through_the_sdk", [False, True])
def test_requests_in_quick_succession(tiny, user, monkeypatch, through_the_sdk):
    # llama-server closes a connection just after a streamed reply, which a reused one runs into.
    provider, _ = opened(tiny, user)
    if through_the_sdk:
        running = embedded_server.serving(tiny, Settings().context_window, user)
        monkeypatch.setenv("OPENAI_API_KEY", running.key)
        provider = choose(Settings(base_url=f"{running.url}/v1"))
        provider.open(user)
    assert all(provider.reply(SHORT, len, user).usage.output_tokens for _ in range(100))
