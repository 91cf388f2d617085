"""models."""

from .. import providers
from ..events import Listing, Notice
from ..providers.base import Provider, not_contacted
from ..text import one_line
from ..tools import ToolContext
from .base import Call, Command, Done
from .doctor import workspace_chose_provider


def _names_and_note(provider: Provider, context: ToolContext) -> tuple[list[str], str]:
    """The note says why the list may not be whole."""
    if provider.remote_host and workspace_chose_provider(context.setting_sources):
        return provider.model_names(), not_contacted(provider).detail
    try:
        names = provider.list_models(context.front_end)
    finally:
        provider.close()
    if names is None:
        return provider.model_names(), provider.how_to_find_models
    if not names:
        return [], f"{provider.name} lists no model. `codeloop doctor` says what to do."
    return names, ""


def _models(call: Call) -> Done:
    with call.session.work("models", call.flags, call.front_end, access="look") as context:
        provider = providers.choose(context.settings)
        names, note = _names_and_note(provider, context)
        if names:
            rows = tuple((one_line(name), "in use" if name == provider.model else "") for name in names)
            context.front_end.show(Listing(f"Models of {provider.name}. Name one with --model.", ("Model", ""), rows))
        if note:
            context.front_end.show(Notice(note))
    return Done({"provider": provider.name, "model": provider.model or None, "models": names, "note": note})


MODELS = Command("models", "List the provider's models", _models)
