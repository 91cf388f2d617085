"""OpenAI itself, and any server that speaks its Chat Completions."""

import os
import re
from typing import Any
from urllib.parse import quote

from ..errors import ProviderError
from ..events import FrontEnd
from ..settings import Settings
from . import keys
from .background import Unattended
from .base import Capabilities
from .dialects import Dialect
from .dialects.chat_completions import LOCAL_QUIRKS, ChatCompletions, Quirks
from .dialects.responses import Responses
from .endpoint import Endpoint, checked_url
from .installed import PROBE_SECONDS
from .served import ServedProvider, some_names
from .transports import Json

OFFICIAL_URL = "https://api.openai.com/v1"
DEFAULT_MODEL = "gpt-6.2-sol"
KEY_VARIABLE = "OPENAI_API_KEY"
URL_VARIABLE = "OPENAI_BASE_URL"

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
_QUIRKS_BY_DOMAIN = {
    "openai.com": Quirks(token_limit_field="max_completion_tokens"),
    "azure.com": Quirks(token_limit_field="max_completion_tokens"),
}


class OpenAI(ServedProvider):
    name = "openai"
    transport = "openai_sdk"
    own_models = r"gpt-\d[\w.-]*"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        url = settings.base_url or os.environ.get(URL_VARIABLE, "").strip()
        self._official = not url
        self.cuts_silently = not self._official
        self.surely_fits = 100_000 if self._official else self.surely_fits
        if url:
            source = "base_url" if settings.base_url else URL_VARIABLE
            self.endpoint = Endpoint("The OpenAI-compatible server", checked_url(url, source), KEY_VARIABLE)
        else:
            self.model = self.model or DEFAULT_MODEL
            self.endpoint = Endpoint(
                "OpenAI",
                OFFICIAL_URL,
                KEY_VARIABLE,
                key_required=True,
                if_unreachable="Check your network and proxy.",
                if_no_model="Name one that your key may use with --model.",
            )

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        if os.environ.get(URL_VARIABLE, "").strip():
            return f"{URL_VARIABLE} is set"
        if settings.model and _LOCAL_MODEL_NAME.fullmatch(settings.model):
            return None
        return f"{KEY_VARIABLE} is set" if keys.from_environment(KEY_VARIABLE) else None

    def model_names(self) -> list[str]:
        if self._official or self.remote_host:
            return super().model_names()
        return self._look_up("/models", _names, Unattended(), seconds=PROBE_SECONDS)

    def _inspect(self, front_end: FrontEnd) -> Capabilities:
        self.model = self.model or self._only_model(front_end)
        # This API does not say what a model can do; a refusal of tools or images shows it.
        return Capabilities(images=True)

    def _verify(self, front_end: FrontEnd) -> Capabilities:
        if self._official:
            self._look_up(f"/models/{quote(self.model, safe='')}", dict, front_end)
        elif self.model:
            served = self._look_up("/models", _names, front_end)
            # A server with one model, such as llama-server, often answers to any name.
            if len(served) > 1 and self.model not in served:
                raise self._no_such_model(served)
        return self._inspect(front_end)

    def _ask_window(self, front_end: FrontEnd) -> int | None:
        if self._official:
            return None  # Its listing does not say.
        windows = self._look_up("/models", _windows, front_end)
        return windows.get(self.model) if len(windows) != 1 else next(iter(windows.values()))

    def _only_model(self, front_end: FrontEnd) -> str:
        served = self._look_up("/models", _names, front_end)
        if len(served) != 1:
            offer = f"serves {some_names(served)}" if served else "lists no model"
            raise ProviderError(f"{self.endpoint.address} {offer}. Name one with --model.")
        return served[0]

    def _dialect(self) -> Dialect:
        if self._official:
            return Responses(self.model)
        if self.remote_host is None:
            return ChatCompletions(self.model, LOCAL_QUIRKS)
        domain = ".".join(self.remote_host.split(".")[-2:])
        return ChatCompletions(self.model, _QUIRKS_BY_DOMAIN.get(domain, Quirks()))


def _names(listing: Any) -> list[str]:
    return list(_windows(listing))


def _windows(listing: Any) -> dict[str, int | None]:
    def window(model: Json) -> int | None:
        sizes = (place.get(name) for place in (model, model.get("meta") or {}) for name in _WINDOW_FIELDS)
        return next((size for size in sizes if isinstance(size, int) and size > 0), None)

    return {
        str(model["id"]): window(model) for model in (listing if isinstance(listing, list) else listing["data"] or ())
    }
