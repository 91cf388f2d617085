"""Anthropic's Claude."""

from urllib.parse import quote

from ..events import FrontEnd
from ..settings import Settings
from .dialects import Dialect
from .dialects.anthropic_messages import AnthropicMessages
from .endpoint import Endpoint, configured_url, from_environment
from .http_provider import HttpProvider
from .transports import Json, Transport

OFFICIAL_URL = "https://api.anthropic.com"
DEFAULT_MODEL = "claude-sonnet-5-6"
KEY_VARIABLE = "ANTHROPIC_API_KEY"
URL_VARIABLE = "ANTHROPIC_BASE_URL"


class Claude(HttpProvider):
    """Anthropic's own API, or a gateway in front of it."""

    name = "claude"
    default_model = DEFAULT_MODEL
    price_list = "anthropic"
    own_models = r"claude-[\w.-]+"
    surely_fits = 100_000
    has_grammars = False

    def __init__(self, settings: Settings) -> None:
        endpoint = Endpoint(
            "Anthropic",
            configured_url(settings, URL_VARIABLE, "/v1") or OFFICIAL_URL,
            KEY_VARIABLE,
            key_required=True,
            if_unreachable=f"Check your network and proxy, and base_url or {URL_VARIABLE} if you set one.",
        )
        super().__init__(settings, endpoint)

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        if settings.model and not from_environment(URL_VARIABLE):
            return None  # Only a gateway has a model that own_models did not match.
        if from_environment(KEY_VARIABLE):
            return f"{KEY_VARIABLE} is set"
        return None

    def list_models(self, front_end: FrontEnd) -> list[str]:
        self._require_key(front_end)
        return self._look_up("/v1/models?limit=1000", _names, front_end)

    def _connect(self, key: str) -> Transport:
        import anthropic

        from .transports.sdk import NO_KEY, SdkTransport, client_options

        client = anthropic.AsyncAnthropic(api_key=key or NO_KEY, **client_options(self.endpoint))
        if key:
            return SdkTransport(anthropic, client, self.endpoint)
        return SdkTransport(anthropic, client, self.endpoint, omit=("X-Api-Key", "Authorization"))

    def _verify(self, front_end: FrontEnd) -> None:
        if self.endpoint.url == OFFICIAL_URL:
            self._context_window(front_end)
        else:
            super()._verify(front_end)

    def _context_window(self, front_end: FrontEnd) -> int | None:
        path = f"/v1/models/{quote(self.model, safe='')}"
        return self._look_up(path, lambda model: int(model.get("max_input_tokens") or 0), front_end)

    def _dialect(self) -> Dialect:
        return AnthropicMessages(self.model)


def _names(listing: Json) -> list[str]:
    return [str(model["id"]) for model in listing["data"]]


PROVIDER = Claude
