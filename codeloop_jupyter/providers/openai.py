"""OpenAI itself, and any server that speaks one of its APIs."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from ..errors import ProviderError
from ..events import FrontEnd
from ..settings import Settings
from . import failures
from .background import Unattended
from .base import Capabilities, some_names
from .dialects import Dialect
from .dialects.chat_completions import LLAMA_CPP_QUIRKS, LOCAL_QUIRKS, ChatCompletions, Quirks
from .dialects.responses import Responses
from .endpoint import Endpoint, configured_url, from_environment
from .http_provider import HttpProvider
from .installed import PROBE_SECONDS
from .transports import Json, Transport

OFFICIAL_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"
KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"
OPENAI_QUIRKS = Quirks(token_limit_field="max_completion_tokens")

# owner/repo or name:tag, unlike anything of OpenAI's but a fine-tuned model.
_LOCAL_MODEL_NAME = re.compile(r"(?!ft:).*[/:].*")
# As vLLM, llama-server, OpenRouter, Groq, Mistral and LiteLLM name it.
_WINDOW_FIELDS = (
    "max_model_len",
    "n_ctx",
    "context_length",
    "context_window",
    "max_context_length",
    "max_input_tokens",
)


@dataclass(frozen=True)
class _ListedModel:
    """What a server's listing says of a model. Only llama.cpp's gives the number of parameters."""

    window: int | None = None
    parameters: int | None = None


class OpenAI(HttpProvider):
    """OpenAI's own API, or a compatible server where an address is set."""

    name = "openai"
    own_models = r"gpt-\d[\w.-]*"

    def __init__(self, settings: Settings) -> None:
        url = configured_url(settings, URL_VARIABLE)
        self._is_official = not url
        self._is_llama_cpp = False
        if url:
            self.cuts_silently = True
            endpoint = Endpoint("The OpenAI-compatible server", url, KEY_VARIABLE)
        else:
            self.default_model = DEFAULT_MODEL
            self.surely_fits = 100_000
            endpoint = Endpoint(
                "OpenAI", OFFICIAL_URL, KEY_VARIABLE, key_required=True, if_unreachable="Check your network and proxy."
            )
        super().__init__(settings, endpoint)

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        if from_environment(URL_VARIABLE):
            return f"{URL_VARIABLE} is set"
        if settings.model and _LOCAL_MODEL_NAME.fullmatch(settings.model):
            return None
        if from_environment(KEY_VARIABLE):
            return f"{KEY_VARIABLE} is set"
        return None

    def model_names(self) -> list[str]:
        if self._is_official or self.remote_host:
            return super().model_names()
        return list(self._look_up("/models", _models, Unattended(), seconds=PROBE_SECONDS))

    def list_models(self, front_end: FrontEnd) -> list[str]:
        self._require_key(front_end)
        return list(self._look_up("/models", _models, front_end))

    def _connect(self, key: str) -> Transport:
        import openai

        from .transports.sdk import NO_KEY, SdkTransport, client_options

        client = openai.AsyncOpenAI(api_key=key or NO_KEY, **client_options(self.endpoint))
        if key:
            return SdkTransport(openai, client, self.endpoint)
        return SdkTransport(openai, client, self.endpoint, omit=("Authorization",))

    def _inspect(self, front_end: FrontEnd) -> Capabilities:
        if not self.model:
            self.model = self._only_model(front_end)
        capabilities = super()._inspect(front_end)
        if self._is_official or self.remote_host:
            return capabilities
        parameters = None
        with suppress(ProviderError):  # Not every server has a listing, and no key is asked for on its account.
            parameters = self._listed_model(Unattended(front_end.stop)).parameters
        self._is_llama_cpp = parameters is not None
        return capabilities.sized(parameters)

    def _listed_model(self, front_end: FrontEnd) -> _ListedModel:
        listed = self._look_up("/models", _models, front_end)
        if len(listed) == 1:
            return next(iter(listed.values()))
        return listed.get(self.model, _ListedModel())

    def _only_model(self, front_end: FrontEnd) -> str:
        listed = self.list_models(front_end)
        if not listed:
            raise ProviderError(f"{self.endpoint.address} lists no model. Name one with --model.")
        if len(listed) > 1:
            raise ProviderError(f"{self.endpoint.address} serves {some_names(listed)}. Name one with --model.")
        return listed[0]

    def _verify(self, front_end: FrontEnd) -> None:
        if self._is_official:
            self._look_up(f"/models/{quote(self.model, safe='')}", dict, front_end)
            return
        listed = []
        with suppress(failures.NotFoundError, failures.ModelNotFoundError):
            listed = self.list_models(front_end)
        # A server with one model, such as llama-server, often answers to any name.
        if self.model in listed or len(listed) == 1:
            return
        try:
            super()._verify(front_end)
        except failures.ModelNotFoundError:
            raise self._no_such_model(listed) from None

    def _context_window(self, front_end: FrontEnd) -> int | None:
        if self._is_official:
            return None  # Its listing does not say.
        return self._listed_model(front_end).window

    def _dialect(self) -> Dialect:
        host = self.remote_host or ""
        is_openai = self._is_official or host.endswith(".openai.com")
        if self.settings.api == "responses" or (is_openai and self.settings.api is None):
            return Responses(self.model)
        if is_openai or host.endswith(".azure.com"):
            return ChatCompletions(self.model, OPENAI_QUIRKS)
        if host:
            return ChatCompletions(self.model, Quirks())
        if self._is_llama_cpp:
            return ChatCompletions(self.model, LLAMA_CPP_QUIRKS)
        return ChatCompletions(self.model, LOCAL_QUIRKS)


def _models(listing: Any) -> dict[str, _ListedModel]:
    if not isinstance(listing, list):
        listing = listing["data"] or []
    return {
        str(model["id"]): _ListedModel(_count(model, _WINDOW_FIELDS), _count(model, ("n_params",))) for model in listing
    }


def _count(model: Json, names: tuple[str, ...]) -> int | None:
    """The first of these fields that holds a positive number."""
    for place in (model, model.get("meta") or {}):
        for name in names:
            count = place.get(name)
            if isinstance(count, int) and count > 0:
                return count
    return None


PROVIDER = OpenAI
