"""Anthropic's Claude."""

import os
from urllib.parse import quote

from ..events import FrontEnd
from ..settings import Settings
from . import keys
from .base import Capabilities
from .dialects import Dialect
from .dialects.anthropic_messages import AnthropicMessages
from .endpoint import Endpoint, checked_url
from .served import ServedProvider

OFFICIAL_URL = "https://api.anthropic.com"
DEFAULT_MODEL = "claude-sonnet-5-6"
KEY_VARIABLE = "ANTHROPIC_API_KEY"
URL_VARIABLE = "ANTHROPIC_BASE_URL"


class Claude(ServedProvider):
    name = "claude"
    transport = "anthropic_sdk"
    own_models = r"claude-[\w.-]+"
    surely_fits = 100_000
    has_grammars = False

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.model = self.model or DEFAULT_MODEL
        url = settings.base_url or os.environ.get(URL_VARIABLE, "").strip() or OFFICIAL_URL
        self.endpoint = Endpoint(
            "Anthropic",
            checked_url(url, "base_url" if settings.base_url else URL_VARIABLE).removesuffix("/v1"),
            KEY_VARIABLE,
            key_required=True,
            if_unreachable=f"Check your network and proxy, and base_url or {URL_VARIABLE} if you set one.",
            if_no_model="Name one that your key may use with --model.",
        )

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        if settings.model and not os.environ.get(URL_VARIABLE):
            return None  # Only a gateway serves a model that own_models did not match.
        return f"{KEY_VARIABLE} is set" if keys.from_environment(KEY_VARIABLE) else None

    def _inspect(self, front_end: FrontEnd) -> Capabilities:
        return Capabilities(images=True)

    def _verify(self, front_end: FrontEnd) -> Capabilities:
        self._ask_window(front_end)
        return self._inspect(front_end)

    def _ask_window(self, front_end: FrontEnd) -> int | None:
        path = f"/v1/models/{quote(self.model, safe='')}"
        return self._look_up(path, lambda model: int(model.get("max_input_tokens") or 0), front_end)

    def _dialect(self) -> Dialect:
        return AnthropicMessages(self.model)
