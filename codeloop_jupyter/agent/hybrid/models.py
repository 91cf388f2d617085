"""Finds and opens the two models."""

from dataclasses import replace

from ... import providers
from ... import settings as config
from ...errors import ProviderError, RefusedError, UsageError
from ...events import Notice
from ...providers import Capabilities, Provider
from ...settings import Settings
from ...tools import ToolContext
from ..opening import open_provider
from ..run import Run

_NONE = ("none", "off", "false")
_EXAMPLES = {"primary": "claude, or openai:MODEL", "local": "ollama:qwen3.5:4b"}


def _named(settings: Settings, role: str) -> tuple[str, str | None] | None:
    """The provider and model that the setting names. Only the first colon divides them."""
    value: str | None = getattr(settings, role)
    if not value or (role == "local" and value.lower() in _NONE):
        return None
    name, _, model = value.partition(":")
    try:
        return config.validated({"provider": name}, role)["provider"], model.strip() or None
    except (UsageError, KeyError):
        raise UsageError(
            f"--{role} takes provider:model, such as {_EXAMPLES[role]}. There is no provider named {name!r}."
        ) from None


def _owner_of_base_url(context: ToolContext) -> str:
    """An address means something to one provider only, and must never get another's key."""
    settings = context.settings
    if settings.provider:
        return settings.provider
    choices = [_named(settings, "primary"), _named(settings, "local")]
    named = [choice[0] for choice in choices if choice]
    is_for_primary = context.setting_sources.get("base_url") == "flag" and settings.primary and "openai" not in named
    return named[0] if is_for_primary else "openai"


def _owner_of_headers(context: ToolContext) -> str | None:
    """They go where the address does. Without one, they go to PRIMARY, unless a workspace's file chose that."""
    if context.settings.provider or context.settings.base_url:
        return _owner_of_base_url(context)
    primary = _named(context.settings, "primary")
    if primary and context.setting_sources["primary"] != "workspace file":
        return primary[0]
    return None


def _settings_for(
    context: ToolContext, provider: str, model: str | None, source: str
) -> tuple[Settings, dict[str, str]]:
    settings = context.settings
    sources = {"provider": source, "model": source}
    base_url = None
    if provider == _owner_of_base_url(context) and settings.base_url:
        base_url = settings.base_url
        sources["base_url"] = context.setting_sources["base_url"]
    update: dict[str, object] = {"provider": provider, "model": model, "base_url": base_url}
    if provider != _owner_of_headers(context):
        update |= {"headers": {}, "api": None}
    return settings.model_copy(update=update), sources


def open_primary(context: ToolContext) -> tuple[Provider, Capabilities]:
    settings = context.settings
    if settings.mode == "ask":
        raise UsageError("hybrid changes files, and ask mode cannot. Use --mode agent, or ask with `codeloop run`.")
    _named(settings, "local")  # A misspelt flag is reported before anything is asked or loaded.
    # No model is offered tools here, so no MCP server need start.
    context.gate.settings = settings.model_copy(update={"mcp_servers": {}})
    choice = _named(settings, "primary")
    if choice:
        return open_provider(context, *_settings_for(context, *choice, context.setting_sources["primary"]))
    return open_provider(context, settings, context.setting_sources)


def _at_hand(context: ToolContext) -> str | None:
    """A provider with a model ready on this machine. Nothing is downloaded for a LOCAL that nobody named."""
    for name in ("ollama", "lmstudio", "embedded"):
        settings, _ = _settings_for(context, name, None, "default")
        provider = providers.choose(settings)
        if name == "embedded":
            is_ready = any(check.name == "model" and check.status == "ok" for check in provider.checks(False))
        else:
            is_ready = provider.remote_host is None and bool(provider.detect(settings))
        if is_ready:
            return name
    return None


def _open_local(run: Run, context: ToolContext) -> Run:
    setting = context.settings.local
    choice = _named(context.settings, "local")
    if setting and not choice:
        raise RefusedError(f"the `local` setting is {setting}.")
    name, model = choice or (_at_hand(context), None)
    if name is None:
        raise RefusedError("no Ollama or LM Studio has one ready. Name one with --local provider:model.")
    if name == run.provider.name == "embedded":
        raise RefusedError("the embedded provider holds one model at a time, and that is PRIMARY.")
    source = context.setting_sources["local"] if choice else "workspace file"  # Nobody chose it, so a remote host asks.
    provider, capabilities = open_provider(context, *_settings_for(context, name, model, source))
    if (provider.name, provider.model) == (run.provider.name, run.provider.model):
        provider.close()
        raise RefusedError(f"{provider.model} is PRIMARY already. Name a stronger one with --primary.")
    return replace(run, provider=provider, capabilities=capabilities)


def open_local(run: Run, context: ToolContext) -> Run | None:
    """The same run, with the local model in PRIMARY's place. None, with a notice, where there is none."""
    try:
        return _open_local(run, context)
    except (ProviderError, RefusedError) as error:
        run.trace.show(Notice(f"No local model, so PRIMARY writes every step: {error}", "warning"))
        return None


def label(run: Run) -> str:
    return f"{run.provider.name}:{run.provider.model}"
