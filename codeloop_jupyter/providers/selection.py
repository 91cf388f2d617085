"""Which provider serves a run."""

import re

from ..errors import ProviderError
from ..settings import Settings
from .base import Check, Provider
from .claude import Claude
from .copilot import Copilot
from .embedded import Embedded
from .lmstudio import LMStudio
from .ollama import Ollama
from .openai import OpenAI

# With nothing configured, the first that detects a reason to serve is chosen. The last always does.
PROVIDERS: tuple[type[Provider], ...] = (Claude, OpenAI, Ollama, LMStudio, Copilot, Embedded)


def choose(settings: Settings) -> Provider:
    """The provider that the settings name, or the best one at hand. Contacts no remote host."""
    kind, reason = _pick(settings)
    provider = kind(settings)
    provider.chosen_because = reason
    return provider


def diagnose(settings: Settings, *, contact_remote: bool = True) -> list[Check]:
    """Check the provider that a run would use. Never asks, downloads or generates."""
    try:
        provider = choose(settings)
    except ProviderError as error:
        return [Check("provider", "error", str(error))]
    reason = provider.chosen_because or "the settings name it"
    return [Check("provider", "ok", f"{provider.name}, because {reason}"), *provider.checks(contact_remote)]


def model_names(settings: Settings) -> list[str]:
    """The models to offer in a picker. Contacts no remote host."""
    try:
        return choose(settings).model_names()
    except ProviderError:
        return []


def _pick(settings: Settings) -> tuple[type[Provider], str]:
    if settings.provider:
        return {kind.name: kind for kind in PROVIDERS}[settings.provider], ""
    if settings.base_url:
        return OpenAI, "base_url is set"
    for kind in PROVIDERS:
        if settings.model and re.fullmatch(kind.own_models, settings.model):
            return kind, f"the model is {settings.model}"
    return next((kind, reason) for kind in PROVIDERS if (reason := kind.detect(settings)))
