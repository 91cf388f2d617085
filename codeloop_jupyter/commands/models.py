"""models."""

from .. import providers
from ..events import Listing, Notice
from ..providers.base import not_contacted
from ..text import one_line
from .base import Call, Command, Done
from .doctor import workspace_chose_provider


def _models(call: Call) -> Done:
    with call.session.work("models", call.flags, call.front_end, access="look") as context:
        provider = providers.choose(context.settings)
        note = provider.how_to_find_models
        if provider.remote_host and workspace_chose_provider(context.setting_sources):
            names = provider.model_names()
            note = not_contacted(provider).detail
        else:
            try:
                names = provider.list_models(context.front_end)
            finally:
                provider.close()
        if names:
            rows = tuple((one_line(name), "in use" if name == provider.model else "") for name in names)
            context.front_end.show(Listing(f"Models of {provider.name}. Name one with --model.", ("Model", ""), rows))
        elif not note:
            note = f"{provider.name} lists no model. `codeloop doctor` says what to do."
        if note:
            context.front_end.show(Notice(note))
    return Done({"provider": provider.name, "model": provider.model or None, "models": names, "note": note})


MODELS = Command("models", "List the provider's models", _models)
