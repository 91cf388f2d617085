"""The settings `headers` and `api`, and a query in base_url."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from codeloop_jupyter.errors import ProviderError, UsageError
from codeloop_jupyter.providers import choose, diagnose
from codeloop_jupyter.settings import Settings
from tests.providers.helpers import KEY, only
from tests.support.hybrid import CALC, FIX, FIXED, fenced, plan, review
from tests.support.model_server import Model, ModelServer, Turn
from tests.support.user import NO, YES, User

SECRET = "open sesame, please"


@pytest.fixture
def person(root):
    return User()


def headers_of(person, *flags):
    return person.do("config", *flags).data["settings"]["headers"]


def test_headers_and_a_query_go_with_every_request(api, server, monkeypatch):
    api.values["headers"] = {"X-Gateway": SECRET}
    if api.name == "responses":
        api.values |= {"base_url": f"{server.url}/v1", "api": "responses"}
    api.values["base_url"] += "/?tenant=a%2Fb&next=/v1/"
    server.script("ok")
    assert api.reply().message.text == "ok"
    assert {check.status for check in diagnose(api.settings)} == {"ok"}
    paths = [path for path in server.paths if path != "/token"]
    assert len(paths) > 1
    for path, headers in zip(paths, server.headers, strict=True):
        query = parse_qs(urlsplit(path).query)
        assert (query["tenant"], query["next"], headers["x-gateway"]) == (["a/b"], ["/v1/"], SECRET)


@only("compatible", "responses", "claude", "ollama", "lmstudio", "azure", "vertex")
@pytest.mark.parametrize("name", ["Authorization", "authorization"])
def test_a_header_can_take_the_place_of_a_key(api, server, user, monkeypatch, name):
    monkeypatch.delenv(api.key_variable or "GOOGLE_APPLICATION_CREDENTIALS", raising=False)
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", "absent")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "test-project")
    api.values["headers"] = {name: "Bearer wrong"}
    server.key = KEY
    line = str(api.failure())
    assert "Check the setting headers" in line
    assert "provided: wrong" not in line
    api.values["headers"] = {name: f"Bearer {KEY}"}
    server.script("ok")
    assert api.reply().message.text == "ok"
    assert not {"api-key", "x-api-key"} & set(server.headers[-1])
    assert not user.questions


@only("compatible", "claude", "azure")
def test_a_header_replaces_the_one_that_carries_the_key(api, server, monkeypatch):
    monkeypatch.setenv(api.key_variable, KEY)
    name = {"compatible": "AUTHORIZATION", "claude": "x-api-key", "azure": "Api-Key"}[api.name]
    api.values["headers"] = {name: "mine"}
    server.script("ok")
    api.reply()
    assert server.headers[-1][name.lower()] == "mine"


def test_a_value_that_a_server_quotes_is_not_repeated(api, server):
    api.values["headers"] = {"X-Team": "a", "X-Gateway": SECRET}
    server.script(Turn(status=500, error=f"team a may not say {SECRET}"))
    assert "team [REDACTED] may not say [REDACTED]" in str(api.failure())


def test_values_are_shown_and_logged_nowhere(person, model, root, home):
    assert person.do("config", "set", "headers", "X-Gateway:", *SECRET.split()).exit_status == 0
    person.do("config", "set", "headers", json.dumps({"X-Gateway": SECRET, "X-Team": "zq"}))
    assert headers_of(person) == {"X-Gateway": "[REDACTED]", "X-Team": "[REDACTED]"}
    (root / "notes.txt").write_text(SECRET)
    model.script(Turn(calls=[("file_read", {"path": "notes.txt"})]), f"FINAL: it is {SECRET}")
    person.run("go")
    assert model.headers[-1]["x-gateway"] == SECRET
    seen = json.dumps([person.do("audit").data, person.do("doctor").data, model.requests]) + person.screen
    assert "sesame" not in seen
    assert "X-Team: [REDACTED]" in seen
    assert "zq" not in json.dumps(person.do("audit").data)
    assert (home / "codeloop.toml").stat().st_mode & 0o077 == 0


def test_a_key_in_the_query_is_not_shown(person):
    shown = person.do("config", "--base-url", "http://127.0.0.1:9/v1?api-version=1&code=AbCdEfGhIj==").data
    assert shown["settings"]["base_url"] == "http://127.0.0.1:9/v1?api-version=1&code=[REDACTED]"


@pytest.mark.parametrize(
    ("given", "fault"),
    [
        ({"X-A": "sesame\r\nX-B: 1"}, "one line of printable ASCII"),
        ({"X-A": "sesame\0"}, "one line of printable ASCII"),
        ({"X-A": "sesamé"}, "one line of printable ASCII"),
        ({"X-A: sesame\r\nX-B": "1"}, "a name may hold only"),
        ({"Host": "sesame"}, "sets Host itself"),
        ({"Transfer-Encoding": "sesame"}, "sets Transfer-Encoding itself"),
        ({"X-A": "sesame", "x-a": "2"}, "x-a is given twice"),
        ({"X-A": ["sesame"]}, "text in quotes"),
        ({"X-A": "sesame" * 2000}, "1 to 8,192 characters"),
        ({f"X-{number}": "sesame" for number in range(33)}, "at most 32"),
        ("sesame", "should look like"),
        ('{"X-A": "sesame"', "should look like"),
        ("X-A: sesame\rX-B: 1", "one line of printable ASCII"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_header_is_refused_without_its_value(person, monkeypatch, given, fault):
    monkeypatch.setenv("CODELOOP_HEADERS", given if isinstance(given, str) else json.dumps(given))
    with pytest.raises(UsageError, match=fault) as raised:
        person.do("config")
    assert "sesam" not in str(raised.value)


def test_a_workspaces_headers_need_trust(person, model, root):
    (root / "codeloop.toml").write_text('[headers]\nX-Team = "the whole answer"\n')
    model.script("FINAL: the whole answer", "FINAL: ok")
    assert person.will(NO).run("go")["report"].endswith("the whole answer")
    assert "x-team" not in model.headers[-1]
    person.will(YES).run("go")
    assert model.headers[-1]["x-team"] == "the whole answer"


def test_headers_stay_with_their_provider_and_server(person, root):
    person.do("config", "set", "headers", "X-Team: data")
    assert "headers go to whichever one a run uses" in person.screen
    (root / "codeloop.toml").write_text('provider = "ollama"')
    assert not headers_of(person)
    (root / "codeloop.toml").unlink()
    for name, value in {"provider": "openai", "base_url": "http://127.0.0.1:9/v1", "api": "responses"}.items():
        person.do("config", "set", name, value)
    assert headers_of(person, "--provider", "openai", "--base-url", "http://127.0.0.1:9/v2")
    assert not headers_of(person, "--base-url", "http://127.0.0.1:10/v1")
    other = person.do("config", "--provider", "claude").data["settings"]
    assert (other["headers"], other["api"]) == ({}, None)


def test_looking_for_a_local_server_sends_it_no_headers(server, monkeypatch):
    monkeypatch.setattr("codeloop_jupyter.providers.installed.PROBE_SECONDS", 60)
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    server.models = []
    assert choose(Settings(headers={"X-Team": "data"})).name == "embedded"
    assert server.headers
    assert not any("x-team" in headers for headers in server.headers)


@pytest.mark.parametrize("names_the_provider", [True, False])
def test_hybrids_other_provider_gets_no_headers(person, server, root, monkeypatch, names_the_provider):
    (root / "calc.py").write_text(CALC)
    monkeypatch.setenv("CODELOOP_HEADERS", "X-Team: data")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    if names_the_provider:
        monkeypatch.setenv("CODELOOP_PROVIDER", "openai")
    with ModelServer() as local:
        monkeypatch.setenv("OLLAMA_HOST", local.url)
        server.script(plan(FIX), review())
        local.script(fenced(FIXED))
        roles = ("--primary", "openai:scripted", "--local", "ollama:scripted")
        assert person.will(YES, YES).do("hybrid", *roles, "--", "Fix add in calc.py").data["changed"] == ("calc.py",)
    assert server.requests
    assert local.requests
    assert all(headers["x-team"] == "data" for headers in server.headers)
    assert not any("x-team" in headers for headers in local.headers)


@only("compatible", "responses")
@pytest.mark.parametrize(("setting", "path"), [("responses", "/v1/responses"), ("Chat", "/v1/chat/completions")])
def test_api_chooses_the_wire_format(api, server, setting, path):
    api.values["api"] = setting
    server.script("ok")
    api.reply()
    assert server.paths[-1] == path


@only("compatible")
def test_openais_own_host_gets_responses_also_as_a_base_url(api, server, monkeypatch):
    monkeypatch.setattr("codeloop_jupyter.providers.openai.OpenAI.remote_host", "eu.api.openai.com")
    server.script("ok")
    api.reply()
    assert server.paths == ["/v1/responses"]


@only("compatible")
def test_a_model_that_wants_responses_names_the_setting(api, server):
    complaint = "Function tools are not supported for this model in /v1/chat/completions. Please use /v1/responses."
    server.script(Turn(status=400, error=complaint))
    error = api.failure()
    assert type(error) is ProviderError
    assert "config set api responses" in str(error)


@only("compatible", "claude")
def test_doctor_accepts_a_name_that_a_gateway_does_not_list(api, server):
    server.models = [Model("a"), Model("b")]
    api.values["model"] = "team/alias"
    assert {check.status for check in diagnose(api.settings)} == {"ok"}
    assert not server.requests
