"""Claude on Google Cloud's Vertex AI."""

import re
from functools import partial
from typing import TYPE_CHECKING, Any

from ..errors import ProviderError
from ..installing import Extra
from ..redaction import remember_secret
from ..settings import Settings
from .claude import DEFAULT_MODEL
from .dialects import Dialect
from .dialects.anthropic_messages import AnthropicMessages
from .endpoint import Endpoint, configured_url, from_environment
from .failures import WireError
from .http_provider import HttpProvider
from .transports import Transport

if TYPE_CHECKING:
    from anthropic import AsyncAnthropicVertex

EXTRA = Extra(("google.auth", "requests"), ("google-auth[requests]>=2.36",))
PROJECT_VARIABLE = "ANTHROPIC_VERTEX_PROJECT_ID"
REGION_VARIABLE = "CLOUD_ML_REGION"
URL_VARIABLE = "ANTHROPIC_VERTEX_BASE_URL"

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"


class Vertex(HttpProvider):
    """Anthropic's models in one project and region, with Google's Application Default Credentials."""

    name = "vertex"
    default_model = DEFAULT_MODEL
    hosting = "cloud"
    price_list = "google"
    surely_fits = 100_000
    has_grammars = False
    how_to_find_models = "Vertex AI lists its Claude models in the console's Model Garden."

    def __init__(self, settings: Settings) -> None:
        self._region = from_environment(REGION_VARIABLE)
        # It becomes a part of the host's name.
        if not re.fullmatch(r"[a-z]+(-[a-z]+\d+)?", self._region):
            raise ProviderError(f"Vertex AI needs a region. Set {REGION_VARIABLE} to global, or one such as us-east5.")
        endpoint = Endpoint(
            "Vertex AI",
            configured_url(settings, URL_VARIABLE) or f"https://{_host(self._region)}/v1",
            if_unreachable=f"Check your network and proxy, and {REGION_VARIABLE}.",
            if_unauthorized="Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
            if_forbidden=f"Check {PROJECT_VARIABLE}, and that you are a Vertex AI User in that project.",
            if_no_route=f"Check {REGION_VARIABLE}, and that base_url or {URL_VARIABLE} ends in /v1.",
            if_no_model=f"Enable it in Model Garden, check {REGION_VARIABLE}, or name another with --model.",
        )
        super().__init__(settings, endpoint)

    def _connect(self, key: str) -> Transport:
        import anthropic

        from .transports.sdk import CloudClaudeTransport, client_options

        project = from_environment(PROJECT_VARIABLE)
        credentials = None
        # The SDK would want the project before it reads the credentials, which may name one.
        if "authorization" not in map(str.lower, self.endpoint.headers):
            credentials, own_project = _default_credentials()
            project = project or own_project
        if not project:
            raise ProviderError(f"Vertex AI needs a project. Set {PROJECT_VARIABLE} to its id.")
        options = client_options(self.endpoint)
        client = anthropic.AsyncAnthropicVertex(region=self._region, project_id=project, **options)
        return CloudClaudeTransport(anthropic, client, self.endpoint, partial(_sign_in, client, credentials))

    def _dialect(self) -> Dialect:
        return AnthropicMessages(self.model)


def _host(region: str) -> str:
    if region == "global":
        return "aiplatform.googleapis.com"
    if region in ("us", "eu"):
        return f"aiplatform.{region}.rep.googleapis.com"
    return f"{region}-aiplatform.googleapis.com"


def _default_credentials() -> tuple[Any, str]:
    """The credentials, and the project that they belong to, if any."""
    if not EXTRA.is_installed():
        raise ProviderError(f"Vertex AI needs google-auth. Run `{EXTRA.install_command()}`.")
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        credentials, project = google.auth.default(scopes=[_SCOPE])
    except GoogleAuthError as error:
        raise WireError("sign_in", str(error.args[0])) from None
    return credentials, project or ""


def _sign_in(client: "AsyncAnthropicVertex", credentials: Any) -> None:
    if credentials is None:
        return  # The setting `headers` holds the token.
    from google.auth.exceptions import GoogleAuthError
    from google.auth.transport.requests import Request

    try:
        if not credentials.valid:
            credentials.refresh(Request())
    except GoogleAuthError as error:
        raise WireError("sign_in", str(error.args[0])) from None
    remember_secret(credentials.token)
    client.access_token = credentials.token


PROVIDER = Vertex
