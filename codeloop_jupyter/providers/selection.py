"""Which provider a run uses. Each is the module here that settings.ProviderName names, with a class `PROVIDER`."""

import importlib
import re
from typing import get_args

from ..errors import ProviderError
from ..settings import ProviderName, Settings
from .base import Check, Provider

NAMES: tuple[str, ...] = get_args(ProviderName)


def provider_class(name: str) -> type[Provider]:
    """A name that only stored records still hold gets the base class, and so its defaults."""
    if name not in NAMES:
        return Provider
    found: type[Provider] = importlib.import_module(f"{__package__}.{name}").PROVIDER
    return found


def choose(settings: Settings) -> Provider:
    """The provider that the settings name, or the best one at hand. Contacts no remote host."""
    name, reason = _pick(settings)
    provider = provider_class(name)(settings)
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


def _pick(settings: Settings) -> tuple[str, str]:
    if settings.provider:
        return settings.provider, ""
    if settings.base_url:
        return "openai", "base_url is set"
    for name in NAMES:
        if settings.model and re.fullmatch(provider_class(name).own_models, settings.model):
            return name, f"the model is {settings.model}"
    # Looking for a server sends it requests, and the headers are only for the one that is chosen.
    without_headers = settings.model_copy(update={"headers": {}})
    for name in NAMES:
        reason = provider_class(name).detect(without_headers)
        if reason:
            return name, reason
    if settings.model:
        return "embedded", f"no other provider has {settings.model}"
    return "embedded", "no API key is set, and no Ollama or LM Studio has a model ready"
