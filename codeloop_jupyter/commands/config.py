"""config."""

import os
from argparse import ArgumentParser
from pathlib import Path

from .. import settings
from ..agent.session import Configuration, ask_trust
from ..errors import UsageError
from ..events import FrontEnd, Listing, Notice
from ..redaction import MARKER, redact
from ..safety.files import FileState, read_state, write_state
from ..safety.store import open_store
from ..text import decode
from .base import Call, Command, Done


def _config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        type=str.lower,
        choices=("set", "unset", "trust"),
        help="change your own settings file, or trust this workspace's",
    )
    parser.add_argument("key", metavar="KEY", nargs="?")
    parser.add_argument("value", metavar="VALUE", nargs="*")


def _change_user_file(name: str, value: str | None) -> None:
    import tomlkit

    parsed = settings.validated({name: value}, "config").get(name)
    if name == "workspace" and parsed:
        parsed = os.path.realpath(os.path.expanduser(parsed))  # noqa: PTH111 - never raises
        if not Path(parsed).is_dir():
            raise UsageError(f"The workspace {value} is not a folder.")
    path = (settings.home() / settings.FILE_NAME).resolve()
    with open_store().write_lock:
        state = read_state(path)
        if state is None:
            state = FileState(f"version = {settings.FORMAT_VERSION}\n".encode(), 0o600)
        try:
            document = tomlkit.parse(decode(state.data).text)
        except ValueError as error:
            raise UsageError(f"{path} cannot be read: {error}") from None
        for spelling in [written for written in document if written.lower().replace("-", "_") == name]:
            del document[spelling]
        if parsed is not None:
            document[name] = parsed
        # Headers are secrets, which other users must not read.
        mode = 0o600 if "headers" in document else state.mode
        write_state(path, FileState(document.as_string().encode(), mode), path.with_suffix(".tmp"))


def _change(call: Call) -> tuple[str | None, str | None]:
    """The setting to change, if any, and its new value."""
    match call.arguments.action, call.arguments.key, call.arguments.value:
        case None | "trust", None, []:
            return None, None
        case "unset", str(key), []:
            return settings.canonical_name(key, "config"), None
        case "set", str(key), [value]:
            return settings.canonical_name(key, "config"), value
        case "set", "headers", [_, *_] as words:  # `Name: value`, typed without quotes.
            return "headers", " ".join(words)
    raise UsageError("Use `config`, `config set KEY VALUE`, `config unset KEY` or `config trust`.")


def _config(call: Call) -> Done:
    action = call.arguments.action
    changed, value = _change(call)
    if changed:
        _change_user_file(changed, value)
    with call.session.work("config", call.flags, call.front_end, access="look") as context:
        if changed:
            logged = MARKER if changed == "headers" and value else value
            context.gate.log("config", f"{action} {call.arguments.key} {logged or ''}".strip(), "consent", "ordered")
        setup = call.session.configure(call.flags)
        if action == "trust" and setup.untrusted and ask_trust(context.gate, setup):
            setup = call.session.configure(call.flags)
        values = _without_secrets(setup)
        _show_settings(context.front_end, setup, values, changed)
    data = {
        "settings": values,
        "sources": setup.sources,
        "untrusted": setup.untrusted,
        "user_file": str(settings.home() / settings.FILE_NAME),
    }
    if action == "trust" and setup.untrusted:
        return Done(data, 1)
    return Done(data)


def _without_secrets(setup: Configuration) -> dict[str, object]:
    values = setup.settings.model_dump()
    values["workspace"] = str(setup.workspace.root)
    values["headers"] = dict.fromkeys(setup.settings.headers, MARKER)
    values["mcp_servers"] = list(setup.settings.mcp_servers)  # Their headers and environments hold keys.
    for name, value in values.items():
        if isinstance(value, str):
            values[name] = redact(value)
    return values


def _show_settings(front_end: FrontEnd, setup: Configuration, values: dict[str, object], only: str | None) -> None:
    rows = tuple(
        (name, _as_text(value), setup.sources.get(name, "default"))
        for name, value in values.items()
        if only in (None, name)
    )
    user_file = settings.home() / settings.FILE_NAME
    front_end.show(Listing("", ("Setting", "Value", "From"), rows, f"User file: {user_file}"))
    for warning in settings_warnings(setup):
        front_end.show(Notice(warning, "warning"))


def _as_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, tuple | list):
        return ",".join(value)
    if isinstance(value, dict):
        return ", ".join(f"{name}: {item}" for name, item in value.items())
    return str(value)


def settings_warnings(setup: Configuration) -> list[str]:
    warnings = []
    if setup.untrusted:
        names = ", ".join(setup.untrusted)
        warnings.append(f"This {settings.FILE_NAME} sets {names}, ignored until `codeloop config trust`.")
    if setup.settings.headers and not (setup.settings.provider or setup.settings.base_url):
        advice = "`codeloop config set provider NAME` ties them to one."
        warnings.append(f"No provider is set, so headers go to whichever one a run uses. {advice}")
    return warnings


CONFIG = Command(
    "config",
    "Show the settings and their sources, or change one",
    _config,
    _config_arguments,
    lambda: ["set", "unset", "trust", *settings.Settings.model_fields],
)
