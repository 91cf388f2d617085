"""config and doctor."""

import os
import shutil
import sys
from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .. import providers, settings
from ..agent.session import Configuration, ask_trust
from ..errors import CodeLoopError, UsageError
from ..events import Listing, Notice
from ..providers import Check
from ..redaction import redact
from ..safety import stash
from ..safety.audit import AuditLog
from ..safety.files import FileState, read_state, write_state
from ..safety.store import open_store
from ..text import decode, one_line, plural
from ..tools import ToolContext
from ..tools.bash import Bash
from ..version import __version__
from .base import Call, Command, Done

_MARKS = {"ok": "✓", "warning": "⚠", "error": "✗"}


def _config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        type=str.lower,
        choices=("set", "unset", "trust"),
        help="change your own settings file, or trust this workspace's",
    )
    parser.add_argument("key", metavar="KEY", nargs="?")
    parser.add_argument("value", metavar="VALUE", nargs="?")


def _change_user_file(key: str, value: str | None) -> None:
    import tomlkit

    name = settings.canonical_name(key, "config")
    parsed = settings.validated({name: value}, "config").get(name)
    if name == "workspace" and parsed:
        parsed = os.path.realpath(os.path.expanduser(parsed))  # noqa: PTH111 - never raises
        if not Path(parsed).is_dir():
            raise UsageError(f"The workspace {value} is not a folder.")
    path = (settings.home() / settings.FILE_NAME).resolve()
    with open_store().write_lock:
        state = read_state(path)
        try:
            document = tomlkit.parse(decode(state.data).text if state else f"version = {settings.FORMAT_VERSION}\n")
        except ValueError as error:
            raise UsageError(f"{path} cannot be read: {error}") from None
        for spelling in [written for written in document if written.lower().replace("-", "_") == name]:
            del document[spelling]
        if parsed is not None:
            document[name] = parsed
        write_state(
            path,
            FileState(document.as_string().encode(), state.mode if state else 0o600),
            path.with_suffix(".tmp"),
        )


def _shown(value: object) -> str:
    if isinstance(value, tuple | list):
        return ",".join(value)
    return "" if value is None else str(value).lower() if isinstance(value, bool) else redact(str(value))


def _config(call: Call) -> Done:
    action, key, value = call.arguments.action, call.arguments.key, call.arguments.value
    if (key is not None) + (value is not None) != {"set": 2, "unset": 1}.get(action, 0):
        raise UsageError("Use `config`, `config set KEY VALUE`, `config unset KEY` or `config trust`.")
    if key is not None:
        _change_user_file(key, value)
    with call.session.work("config", call.flags, call.front_end, access="look") as context:
        if key is not None:
            context.gate.log("config", f"{action} {key} {value or ''}".strip(), "consent", "ordered")
        setup = call.session.configure(call.flags)
        if action == "trust" and setup.untrusted and ask_trust(context.gate, setup):
            setup = call.session.configure(call.flags)
        values = setup.settings.model_dump() | {"workspace": str(setup.workspace.root)}
        values["mcp_servers"] = list(setup.settings.mcp_servers)  # Their headers and environments hold keys.
        _show_settings(context, setup, values, [settings.canonical_name(key, "config")] if key else list(values))
    data = {
        "settings": {name: redact(value) if isinstance(value, str) else value for name, value in values.items()},
        "sources": setup.sources,
        "untrusted": setup.untrusted,
        "user_file": str(settings.home() / settings.FILE_NAME),
    }
    return Done(data, 1 if action == "trust" and setup.untrusted else 0)


def _show_settings(context: ToolContext, setup: Configuration, values: dict[str, object], names: list[str]) -> None:
    rows = tuple((name, _shown(values[name]), setup.sources.get(name, "default")) for name in names)
    context.front_end.show(
        Listing("", ("Setting", "Value", "From"), rows, f"User file: {settings.home() / settings.FILE_NAME}")
    )
    if setup.untrusted:
        context.front_end.show(Notice(_untrusted(setup), "warning"))


def _untrusted(setup: Configuration) -> str:
    return f"This {settings.FILE_NAME} sets {', '.join(setup.untrusted)}, ignored until `codeloop config trust`."


def _program(name: str, without: str) -> Check:
    path = shutil.which(name)
    return Check(name, "ok", path) if path else Check(name, "warning", f"Not on PATH. {without}")


def _lab_extension() -> Check:
    from jupyter_core.paths import jupyter_path

    if any(Path(folder, "codeloop-jupyter").is_dir() for folder in jupyter_path("labextensions")):
        return Check("JupyterLab extension", "ok", "installed")
    return Check("JupyterLab extension", "warning", "Not found. Install codeloop-jupyter where JupyterLab runs, too.")


def _checks(call: Call) -> Iterator[Check]:
    yield Check("CodeLoop", "ok", f"{__version__} on Python {sys.version.split()[0]}")
    yield _lab_extension()
    try:
        chain = AuditLog(open_store()).verify()
        if chain.broken_at:
            yield Check("Journal and audit log", "error", f"Audit entry {chain.broken_at} was altered or removed.")
        else:
            yield Check("Journal and audit log", "ok", f"{open_store().path}, {plural(chain.entries, 'decision')}")
        setup = call.session.configure(call.flags)
        bash_off = Bash.why_unavailable(setup.settings)
    except CodeLoopError as error:
        yield Check("Settings and storage", "error", str(error))
        return
    yield (Check("Settings", "warning", _untrusted(setup)) if setup.untrusted else Check("Settings", "ok", "valid"))
    root = setup.workspace.root
    if setup.workspace.holds_home_folder:
        yield Check("Workspace", "warning", f"{root} holds your whole home folder, so a run asks first.")
    else:
        yield Check("Workspace", "ok", str(root))
    if stash.in_repository(root):
        yield _program("git", "Runs store no safety stash.")
    yield _program("rg", "Install ripgrep to make `grep` several times faster in large workspaces.")
    from ..salesforce.cli import diagnose

    runs, line = diagnose()
    yield Check("Salesforce CLI", "ok" if runs else "warning", line)
    yield Check("bash tool", "warning", f"Off: {bash_off}.") if bash_off else Check("bash tool", "ok", "on")
    # A stranger's file must not make `doctor` send a key anywhere.
    from_workspace = "workspace file" in (setup.sources.get("provider"), setup.sources.get("base_url"))
    yield from providers.diagnose(setup.settings, contact_remote=not from_workspace)


def _doctor(call: Call) -> Done:
    checks = [Check(check.name, check.status, one_line(redact(check.detail))) for check in _checks(call)]
    rows = tuple((_MARKS[check.status], check.name, check.detail) for check in checks)
    call.front_end.show(Listing("", ("", "Check", "Result"), rows))
    healthy = all(check.status != "error" for check in checks)
    return Done({"ok": healthy, "checks": list(map(asdict, checks))}, 0 if healthy else 1)


CONFIG = Command(
    "config",
    "Show the settings and their sources, or change one",
    _config,
    _config_arguments,
    lambda: ["set", "unset", "trust", *settings.Settings.model_fields],
)
DOCTOR = Command("doctor", "Check the installation, the workspace and the model", _doctor)
