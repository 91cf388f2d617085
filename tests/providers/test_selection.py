import subprocess
import sys
from dataclasses import replace
from typing import get_args

import pytest

from codeloop_jupyter.errors import ProviderError
from codeloop_jupyter.providers import Capabilities, choose, diagnose, model_names, provider_class
from codeloop_jupyter.settings import ProviderName, Settings
from tests.providers.helpers import CLOUDS, HELLO, KEY, only
from tests.support.model_server import Model, Turn


def chosen(**values):
    provider = choose(Settings(**values))
    return provider.name, provider.chosen_because


def statuses(settings, **options):
    return {check.name: check.status for check in diagnose(settings, **options)}


def test_importing_loads_no_sdk():
    heavy = {"openai", "anthropic", "httpx", "httpx2", "xllamacpp", "huggingface_hub", "numpy", "boto3", "google.auth"}
    code = f"""
import sys
from codeloop_jupyter.providers import provider_class
for name in {get_args(ProviderName)}:
    provider_class(name)
print(sorted({heavy} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_name_in_the_settings_is_a_provider():
    assert [provider_class(name).name for name in get_args(ProviderName)] == list(get_args(ProviderName))


def test_only_a_server_on_this_machine_is_asked_for_its_models(api, server, monkeypatch, dead_url):
    server.models.append(Model("other"))
    is_hosted = api.name in ("claude", "responses", *CLOUDS)
    assert model_names(api.settings) == ["scripted", "other"][: 2 - is_hosted]
    api.point_at(dead_url)
    assert model_names(api.settings) == ["scripted"] * is_hosted
    monkeypatch.setattr("codeloop_jupyter.providers.endpoint.Endpoint.remote_host", "gateway.example")
    assert model_names(api.settings) == ["scripted"]


def test_the_order_of_preference(server, monkeypatch):
    assert chosen()[0] == "embedded"
    for variable, value, expected in [
        ("LMSTUDIO_BASE_URL", server.url, ("lmstudio", "LM Studio is running")),
        ("OLLAMA_HOST", server.url, ("ollama", "Ollama is running")),
        ("OPENAI_API_KEY", KEY, ("openai", "OPENAI_API_KEY is set")),
        ("ANTHROPIC_API_KEY", KEY, ("claude", "ANTHROPIC_API_KEY is set")),
    ]:
        monkeypatch.setenv(variable, value)
        assert chosen() == expected
    assert chosen(base_url=server.url) == ("openai", "base_url is set")
    assert chosen(provider="ollama") == ("ollama", "")


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("claude-haiku-5-5", "claude"),
        ("gpt-5.5", "openai"),
        ("o3", "openai"),
        ("gpt-oss:20b", "ollama"),
        ("models/mine.gguf", "embedded"),
        ("owner/repo", "embedded"),
    ],
)
def test_a_model_alone_goes_where_it_can_be_served(server, monkeypatch, model, expected):
    for variable, value in {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "OLLAMA_HOST": server.url}.items():
        monkeypatch.setenv(variable, value)
    assert chosen(model=model)[0] == expected


def test_a_server_with_no_local_chat_model_is_passed_over(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models = [Model("vectors", embedding=True), Model("big:cloud", remote_host="https://ollama.com")]
    assert chosen()[0] == "embedded"


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8080", "http://127.0.0.1:8080"),
        ("[::1]", "http://[::1]:11434"),
        ("https://gpu.invalid/ollama/v1/", "https://gpu.invalid/ollama"),
    ],
)
def test_the_forms_of_ollama_host(monkeypatch, address, url):
    monkeypatch.setenv("OLLAMA_HOST", address)
    assert choose(Settings(provider="ollama")).endpoint.url == url


def test_an_address_that_is_not_one(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "localhost:8000")
    with pytest.raises(ProviderError, match="OPENAI_BASE_URL is not an address"):
        choose(Settings())
    assert statuses(Settings()) == {"provider": "error"}


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("http://localhost:1/v1", None),
        ("http://[::1]:1/v1", None),
        ("http://user:pw@localhost.invalid/v1", "localhost.invalid"),
    ],
)
def test_only_loopback_is_not_remote(url, host):
    assert choose(Settings(base_url=url)).remote_host == host


@only("ollama")
@pytest.mark.parametrize(("model", "host"), [("scripted", None), ("a:1b-cloud", "ollama.com"), ("copy", "far.invalid")])
def test_an_ollama_cloud_model_is_remote(api, server, model, host):
    server.models.append(Model("copy", remote_host="https://far.invalid:443"))
    api.values["model"] = model
    assert choose(api.settings).remote_host == host


@only("compatible")
def test_a_compatible_servers_only_model_is_used(api, server):
    del api.values["model"]
    api.open()
    assert api.provider.model == "scripted"
    server.models.append(Model("second"))
    assert "serves scripted, second. Name one with --model" in str(api.failure())


@only("ollama", "lmstudio")
def test_the_best_installed_model_is_picked(api, server):
    del api.values["model"]
    server.models = [Model("vectors", embedding=True), Model("tiny", 0.5, tools=False)]
    assert api.open() == Capabilities(tool_calling=False, weak=True, small=True)
    server.models += [Model("plain", tools=False), Model("small", 1), Model("able", vision=True)]
    assert api.open() == Capabilities(images=True)
    assert api.provider.model == "able"


@only("lmstudio")
def test_lm_studios_loaded_model_comes_first(api, server):
    del api.values["model"]
    server.models.append(Model("open", 1, loaded=True))
    api.open()
    assert api.provider.model == "open"


@only("ollama")
def test_ollama_gets_the_context_window_and_may_not_truncate(api, server):
    api.values["context_window"] = 9000
    server.script("ok")
    api.reply()
    assert (server.requests[0]["options"]["num_ctx"], server.requests[0]["truncate"]) == (9000, False)


@only("ollama")
@pytest.mark.parametrize(
    ("turn", "text"),
    [
        (Turn("py\nx = 1"), "```py\nx = 1\n```"),
        (Turn("```py\nx = 1\n", chunk_size=2), "```py\nx = 1\n```"),
        (Turn("py\nx =", cut_off=True), "```py\nx ="),
    ],
)
def test_ollama_is_started_inside_a_code_block(api, server, turn, text):
    server.script(turn)
    assert api.reply(replace(HELLO, tools=(), code_block_only=True)).message.text == text
    assert server.requests[0]["messages"][-1] == {"role": "assistant", "content": "```"}
    assert server.requests[0]["options"]["temperature"] == 0


def test_doctor_passes_a_sound_set_up_without_generating(api, server):
    found = statuses(api.settings)
    assert set(found.values()) == {"ok"}
    assert {"provider", "server", "model", "tool calling"} <= set(found)
    assert server.headers
    assert not server.requests


def test_doctor_finds_each_fault(api, server, monkeypatch, dead_url):
    server.any_model, server.models = False, [Model("a"), Model("b")]
    assert statuses(api.settings)["model"] == "error"
    server.key = "another"
    if api.key_variable:
        monkeypatch.setenv(api.key_variable, KEY)
    assert statuses(api.settings)["key"] == "error"
    api.point_at(dead_url)
    assert statuses(api.settings)["server"] == "error"


def test_doctor_names_a_missing_key():
    assert "ANTHROPIC_API_KEY" in diagnose(Settings(provider="claude"))[-1].detail


@only("ollama")
def test_doctor_can_leave_a_remote_host_alone(api, server):
    api.values["model"] = "big:cloud"
    assert statuses(api.settings, contact_remote=False) == {"provider": "ok", "server": "warning"}
    assert not server.headers


@only("compatible")
@pytest.mark.parametrize(("is_llama_cpp", "small"), [(True, True), (False, False)])
def test_llama_cpp_gives_its_models_size_and_is_asked_for_progress(api, server, is_llama_cpp, small):
    server.models = [Model("scripted", 3.1, llama_cpp=is_llama_cpp)]
    assert api.open() == Capabilities(images=True, small=small)
    server.script("ok")
    api.reply()
    assert server.requests[0].get("return_progress", False) == is_llama_cpp
