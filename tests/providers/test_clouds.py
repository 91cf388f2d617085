"""Azure, Bedrock and Vertex AI through their real SDKs and credential libraries, against the scripted server."""

import json
import os
import sys
from dataclasses import replace

import pytest

from codeloop_jupyter.agent.cost.prices import price
from codeloop_jupyter.errors import ProviderError, RefusedError, TransientError, UsageError
from codeloop_jupyter.events import Answer
from codeloop_jupyter.messages import Usage
from codeloop_jupyter.providers import azure, bedrock, choose, diagnose, vertex
from codeloop_jupyter.redaction import redact
from codeloop_jupyter.settings import Settings
from tests.providers.helpers import CLOUDS, HELLO, KEY, only, service_account
from tests.support import model_clouds
from tests.support.model_server import Model, Turn
from tests.support.user import NO, YES, User

EXTRAS = {"azure": azure, "bedrock": bedrock, "vertex": vertex}


def uninstall(monkeypatch, name):
    module = EXTRAS[name]
    monkeypatch.setattr(module, "EXTRA", replace(module.EXTRA, modules=("absent.module",)))


def works(api, server):
    server.script("ok")
    return api.reply().message.text == "ok"


@only("azure")
@pytest.mark.parametrize(
    ("address", "version", "setting", "path"),
    [
        ("/", "", None, "/openai/v1/responses?api-version=v1"),
        ("/openai/v1/", "2024-10-21", "chat", "/openai/v1/chat/completions?api-version=v1"),
        ("", "2025-04-01-preview", None, "/openai/responses?api-version=2025-04-01-preview"),
        ("", "2024-10-21", None, "/openai/deployments/my%20model/chat/completions?api-version=2024-10-21"),
        (
            "/openai/responses?api-version=2025-04-01-preview",
            "x",
            None,
            "/openai/responses?api-version=2025-04-01-preview",
        ),
    ],
)
def test_azure_takes_each_form_of_its_address(api, server, monkeypatch, address, version, setting, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url + address)
    monkeypatch.setenv("OPENAI_API_VERSION", version)
    api.values |= {"base_url": None, "api": setting, "model": "my model"}
    assert works(api, server)
    assert (server.paths, server.requests[0]["model"]) == ([path], "my model")


@only("azure")
def test_azures_target_uri_names_the_deployment(api, server):
    path = "/openai/deployments/prod/chat/completions?api-version=2025-04-01-preview"
    api.values |= {"base_url": server.url + path, "model": None}
    assert works(api, server)
    assert (server.paths, api.provider.model) == ([path], "prod")


@only("azure")
def test_azure_gets_its_own_credential_and_no_other(api, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "openai-key-0123456789")
    assert works(api, server)
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "entra-token-0123456789")
    assert works(api, server)
    sent = [(headers.get("api-key"), headers.get("authorization")) for headers in server.headers]
    assert sent == [(KEY, None), (None, "Bearer entra-token-0123456789")]


@only("azure")
def test_azure_signs_in_through_its_cli(api, server, monkeypatch, tmp_path):
    monkeypatch.delenv(api.key_variable)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    program = tmp_path / "az"
    program.write_text("#!/bin/sh\necho \"ERROR: Please run 'az login' to setup account.\" >&2; exit 1")
    program.chmod(0o700)
    assert "Run `az login` as" in str(api.failure())
    assert not server.paths

    server.key = "from.the.cli.0123456789"
    token = json.dumps({"accessToken": server.key, "expires_on": 2**32})
    program.write_text(f"#!/bin/sh\ncase \"$*\" in *cognitiveservices.azure.com*) echo '{token}';; esac")
    assert works(api, server)
    assert redact(server.key) == "[REDACTED]"


@only("azure")
def test_azure_without_its_extra_asks_for_a_key(api, server, user, monkeypatch):
    uninstall(monkeypatch, "azure")
    monkeypatch.delenv(api.key_variable)
    line = str(api.failure())
    assert "Set AZURE_OPENAI_API_KEY" in line
    assert 'pip install "azure-identity>=' in line
    server.key = KEY
    user.answers = [Answer(True, secret=KEY)]
    assert works(api, server)


@only("azure")
def test_azures_own_complaints(api, server):
    server.script(Turn(status=400, error="The response was filtered due to the content management policy."))
    assert "declined to answer" in str(api.failure())
    api.values["base_url"] += "?api-version=2024-10-21"
    api.values["api"] = "responses"
    assert "OPENAI_API_VERSION" in str(api.failure())
    api.values["model"] = None
    assert "--model the name of one of the resource's deployments" in str(api.failure())


@only("bedrock")
@pytest.mark.parametrize(
    "name",
    [
        "eu.anthropic.claude-sonnet-4-5-20250929-v1:0",
        "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/abc123",
    ],
)
def test_bedrock_signs_a_request_for_any_form_of_name(api, server, name):
    server.any_model = False
    server.models = [Model(name)]
    api.values["model"] = name
    assert works(api, server)
    assert server.paths[0].endswith("/invoke-with-response-stream")
    assert [check.status for check in diagnose(api.settings)] == ["ok"] * 4


@only("bedrock")
def test_bedrock_uses_new_credentials_without_a_restart(api, server, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "lapsed-0123456789")
    assert "aws sso login" in str(api.failure())
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", model_clouds.AWS_SECRET)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "session-0123456789")
    assert works(api, server)
    assert server.headers[-1]["x-amz-security-token"] == "session-0123456789"


@only("bedrock")
def test_bedrock_reads_a_profile(api, server, monkeypatch, tmp_path):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name)
    assert "no AWS credentials were found" in str(api.failure())
    monkeypatch.delenv("AWS_REGION")
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert "Your AWS profile cannot be read" in str(api.failure())
    (tmp_path / "config").write_text(
        f"[profile work]\nregion = {model_clouds.AWS_REGION}\n"
        f"aws_access_key_id = {model_clouds.AWS_KEY_ID}\naws_secret_access_key = {model_clouds.AWS_SECRET}\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    assert works(api, server)
    assert redact(model_clouds.AWS_SECRET) == "[REDACTED]"


@only("bedrock")
def test_bedrock_takes_an_api_key(api, server, monkeypatch):
    server.key = KEY
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", KEY)
    assert works(api, server)


@only("bedrock")
def test_bedrocks_own_complaints(api, server):
    on_demand = "Invocation of model ID x with on-demand throughput isn’t supported."
    server.script(Turn(status=400, error=on_demand), Turn(raw="<html>Sign in to the proxy first</html>"))
    assert "aws bedrock list-inference-profiles" in str(api.failure())
    assert "does not speak the expected API" in str(api.failure())
    denied = {"x-amzn-ErrorType": "AccessDeniedException:"}
    server.script(Turn(status=403, error="User: x is not authorized to perform this", headers=denied))
    assert "bedrock:InvokeModelWithResponseStream" in str(api.failure())
    server.script(Turn("so far", error="The model stopped"))
    assert isinstance(api.failure(), TransientError)


@only("vertex")
def test_vertex_fetches_one_token_for_a_run(api, server):
    api.values["model"] = "claude-haiku-4-5@20251001"
    server.script("one", "two")
    api.reply()
    api.provider.reply(HELLO, api.shown.append, api.user)
    assert [path.rpartition(":")[2] for path in server.paths] == ["/token", "streamRawPredict", "streamRawPredict"]
    assert server.requests[0]["model"] == "claude-haiku-4-5@20251001"
    assert redact(model_clouds.GOOGLE_TOKEN) == "[REDACTED]"


@only("vertex")
def test_vertex_says_what_is_wrong_with_a_sign_in(api, server, monkeypatch, tmp_path):
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "another")
    assert "Check ANTHROPIC_VERTEX_PROJECT_ID" in str(api.failure())
    for file, fault in [(service_account(tmp_path, server, "deleted"), "account not found"), ("absent", "not found")]:
        monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(file))
        line = str(api.failure())
        assert fault in line
        assert "gcloud auth application-default login" in line


@only("bedrock", "vertex")
def test_a_missing_extra_comes_with_its_command(api, monkeypatch):
    uninstall(monkeypatch, api.name)
    line = str(api.failure())
    assert sys.executable in line
    assert EXTRAS[api.name].EXTRA.requirements[0] in line


@pytest.mark.parametrize(
    ("name", "variable", "value", "host", "default_model"),
    [
        ("azure", "AZURE_OPENAI_ENDPOINT", "https://mine.openai.azure.com/", "mine.openai.azure.com", ""),
        ("bedrock", "AWS_REGION", "eu-west-1", "bedrock-runtime.eu-west-1.amazonaws.com", "eu.anthropic.claude"),
        ("bedrock", "AWS_DEFAULT_REGION", "sa-east-1", "bedrock-runtime.sa-east-1.amazonaws.com", ""),
        ("vertex", "CLOUD_ML_REGION", "us-east5", "us-east5-aiplatform.googleapis.com", "claude"),
        ("vertex", "CLOUD_ML_REGION", "global", "aiplatform.googleapis.com", "claude"),
        ("vertex", "CLOUD_ML_REGION", "eu", "aiplatform.eu.rep.googleapis.com", "claude"),
    ],
)
def test_a_workspaces_choice_is_confirmed_before_any_sign_in(
    root, monkeypatch, name, variable, value, host, default_model
):
    for unusable in ("", "elsewhere.invalid/"):
        monkeypatch.setenv(variable, unusable)
        with pytest.raises(ProviderError, match=variable.replace("_DEFAULT", "")):
            choose(Settings(provider=name))
    monkeypatch.setenv(variable, value)
    assert choose(Settings(provider=name)).model.partition("-")[0] == default_model
    (root / "codeloop.toml").write_text(f'provider = "{name}"')
    with pytest.raises(RefusedError, match=f"Nothing was sent to {host}"):
        User().will(NO).run("go")
    assert f"{host} was not contacted" in User().do("doctor").data["checks"][-1]["detail"]
    assert f"{host} was not contacted" in User().do("models").data["note"]


@pytest.fixture
def flags(api, root):
    """The server is on loopback, as a tunnel to the cloud would be."""
    return ("--provider", api.name, "--base-url", api.values["base_url"], "--model")


@only(*CLOUDS)
def test_share_data_holds_whatever_the_address_and_name(flags, server, monkeypatch):
    monkeypatch.setenv("CODELOOP_SHARE_DATA", "false")
    server.script(Turn(calls=[("bash", {"command": "echo $((7000 + 31))"})]), "FINAL: ok")
    User().will(YES).run("go", *flags, "prod")
    assert len(server.requests) == 2
    assert "7031" not in json.dumps(server.requests)


@only(*CLOUDS)
def test_budget_holds(api, flags, server):
    with pytest.raises(UsageError, match="No price is known for prod"):
        User().run("go", *flags, "prod", "--budget", "0.1")
    name = {"azure": "gpt-5", "bedrock": "eu.anthropic.claude-sonnet-5-6", "vertex": "claude-sonnet-5-6"}[api.name]
    server.script(Turn(calls=[("list_dir", {"path": "."})], tokens=(150_000, 10)), "FINAL: unused")
    assert User().run("go", *flags, name, "--budget", "0.1")["status"] == "budget"
    assert len(server.requests) == 1
    assert User().do("usage").data["cost"] > 0.1


@pytest.mark.parametrize("host", [None, "gateway.example", "bedrock-runtime.eu-west-1.amazonaws.com"])
def test_bedrocks_own_prices_count(host):
    regional, everywhere = (
        price("bedrock", f"{geography}.anthropic.claude-sonnet-5-6", host, Usage(1000, 100))
        for geography in ("eu", "global")
    )
    assert regional.dollars > everywhere.dollars > 0
    assert regional.priced_as == everywhere.priced_as == ""
