"""OpenAI's models on Microsoft Azure."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit, urlunsplit

from ..errors import ProviderError
from ..installing import Extra
from ..redaction import remember_secret
from ..settings import Settings
from .dialects import Dialect
from .dialects.chat_completions import ChatCompletions
from .dialects.responses import Responses
from .endpoint import Endpoint, configured_url, from_environment, has_credentials
from .failures import WireError
from .http_provider import HttpProvider
from .openai import OPENAI_QUIRKS
from .transports import Transport

EXTRA = Extra(("azure.identity",), ("azure-identity>=1.25",))
KEY_VARIABLE = "AZURE_OPENAI_API_KEY"
TOKEN_VARIABLE = "AZURE_OPENAI_AD_TOKEN"
URL_VARIABLE = "AZURE_OPENAI_ENDPOINT"
VERSION_VARIABLE = "OPENAI_API_VERSION"

_SCOPE = "https://cognitiveservices.azure.com/.default"
_FIRST_VERSION_WITH_RESPONSES = "2025-03"
# The resource's address, and whatever follows it in the "target URI" that Azure's portal offers for copying.
_PATH = re.compile(
    r"(?P<resource>.*?)(/openai(?P<v1>/v1)?(/deployments/(?P<deployment>[^/]+))?"
    r"(?P<route>/chat/completions|/responses)?)?"
)


@dataclass(frozen=True)
class _Target:
    """What an Azure address says."""

    url: str
    version: str
    deployment: str
    route: str

    @property
    def is_dated(self) -> bool:
        """Whether the version is one such as 2024-10-21, from before the v1 API."""
        return self.version[0].isdigit()


class Azure(HttpProvider):
    """A deployment in an Azure OpenAI resource. `model` is the deployment's name."""

    name = "azure"
    hosting = "cloud"
    price_list = "azure"
    has_grammars = False
    how_to_find_models = (
        "Azure lists deployments only in its portal, and with `az cognitiveservices account deployment list`."
    )

    def __init__(self, settings: Settings) -> None:
        url = configured_url(settings, URL_VARIABLE)
        if not url:
            raise ProviderError(f"Set {URL_VARIABLE} or base_url to https://RESOURCE.openai.azure.com.")
        self._target = _read_target(url)
        self.default_model = self._target.deployment
        key_variable = _key_variable(settings)
        endpoint = Endpoint(
            "Azure OpenAI",
            self._target.url,
            key_variable,
            key_required=bool(key_variable),
            if_no_key=f"To sign in with Microsoft Entra ID instead, run `{EXTRA.install_command()}`.",
            if_unreachable=f"Check your network and proxy, and the address in base_url or {URL_VARIABLE}.",
            if_unauthorized=f"Run `az login` as a Cognitive Services OpenAI User, or set {KEY_VARIABLE}.",
            if_forbidden="Check the resource's network rules, and that you are a Cognitive Services OpenAI User.",
            if_no_route=f"Check the address and {VERSION_VARIABLE}, or try the setting api=chat.",
            if_no_model="Give --model the name of one of the resource's deployments.",
        )
        super().__init__(settings, endpoint)

    def _connect(self, key: str) -> Transport:
        import openai

        from .transports.sdk import NO_KEY, SdkTransport, client_options

        options = client_options(self.endpoint)
        options["api_version"] = self._target.version
        omit = []
        if self.endpoint.key_variable == TOKEN_VARIABLE:
            options["azure_ad_token"] = key
        elif key:
            options["api_key"] = key
        elif self.endpoint.key_variable:
            options["api_key"] = NO_KEY
            omit.append("api-key")
        else:
            options["azure_ad_token_provider"] = _entra_tokens()
        return SdkTransport(openai, openai.AsyncAzureOpenAI(**options), self.endpoint, omit)

    def _dialect(self) -> Dialect:
        if (self.settings.api or self._default_api()) == "responses":
            return Responses(self.model)
        if self._target.is_dated:
            return ChatCompletions(self.model, OPENAI_QUIRKS, f"/deployments/{quote(self.model, safe='')}")
        return ChatCompletions(self.model, OPENAI_QUIRKS)

    def _default_api(self) -> str:
        is_too_old = self._target.is_dated and self._target.version < _FIRST_VERSION_WITH_RESPONSES
        if is_too_old or self._target.route == "/chat/completions":
            return "chat"
        return "responses"


def _read_target(url: str) -> _Target:
    parts = urlsplit(url)
    path = _PATH.fullmatch(parts.path)
    assert path  # Every part of the pattern may be empty.
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    version = query.pop("api-version", "")
    if not version and not path["v1"]:
        version = from_environment(VERSION_VARIABLE)
    version = version or "v1"
    base_path = f"{path['resource']}/openai"
    if not version[0].isdigit():
        base_path += "/v1"
    base_url = urlunsplit(parts._replace(path=base_path, query=urlencode(query)))
    return _Target(base_url, version, unquote(path["deployment"] or ""), path["route"] or "")


def _key_variable(settings: Settings) -> str:
    """The variable that holds the credential, in the SDK's order of preference. Empty for a sign-in with Entra ID."""
    if from_environment(TOKEN_VARIABLE):
        return TOKEN_VARIABLE
    if from_environment(KEY_VARIABLE) or has_credentials(settings.headers) or not EXTRA.is_installed():
        return KEY_VARIABLE
    return ""


def _entra_tokens() -> Callable[[], Awaitable[str]]:
    from azure.core.exceptions import AzureError
    from azure.identity import DefaultAzureCredential, get_bearer_token_provider

    current_token = get_bearer_token_provider(DefaultAzureCredential(), _SCOPE)

    async def token() -> str:
        try:
            value = await asyncio.to_thread(current_token)
        except AzureError as error:
            raise WireError("sign_in", str(error)) from None
        remember_secret(value)
        return value

    return token


PROVIDER = Azure
