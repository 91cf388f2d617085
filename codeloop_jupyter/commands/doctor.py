"""doctor. Each fault that it finds comes with the next step."""

import shutil
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path

from .. import providers
from ..agent.session import Configuration
from ..errors import CodeLoopError
from ..events import Listing
from ..installing import own_requirement
from ..providers import Check
from ..redaction import redact
from ..safety import stash
from ..safety.audit import AuditLog
from ..safety.store import open_store
from ..text import one_line, plural
from ..tools.bash import Bash
from ..version import __version__
from .base import Call, Command, Done
from .config import settings_warnings

_MARKS = {"ok": "✓", "warning": "⚠", "error": "✗"}


def workspace_chose_provider(sources: Mapping[str, str]) -> bool:
    """A stranger's file must not make a command that asks nothing send a key anywhere."""
    return "workspace file" in (sources.get("provider"), sources.get("base_url"))


def _program(name: str, advice: str) -> Check:
    path = shutil.which(name)
    if path:
        return Check(name, "ok", path)
    return Check(name, "warning", f"Not on PATH. {advice}")


def _lab_extension() -> Check:
    from jupyter_core.paths import jupyter_path

    if any(Path(folder, "codeloop-jupyter").is_dir() for folder in jupyter_path("labextensions")):
        return Check("JupyterLab extension", "ok", "installed")
    advice = "install CodeLoop in the way that you did here"
    if own_requirement():
        advice = f'run `python -m pip install "{own_requirement()}"`'
    return Check("JupyterLab extension", "warning", f"Not found. In JupyterLab's environment, {advice}.")


def _audit_log() -> Check:
    store = open_store()
    chain = AuditLog(store).verify()
    if chain.broken_at:
        advice = f"Restore {store.path} from a backup, or keep it as evidence and set CODELOOP_HOME to a new folder."
        return Check(
            "Journal and audit log", "error", f"Audit entry {chain.broken_at} was altered or removed. {advice}"
        )
    return Check("Journal and audit log", "ok", f"{store.path}, {plural(chain.entries, 'decision')}")


def _settings(setup: Configuration) -> Check:
    warnings = settings_warnings(setup)
    if warnings:
        return Check("Settings", "warning", " ".join(warnings))
    return Check("Settings", "ok", "valid")


def _workspace(setup: Configuration) -> Check:
    root = setup.workspace.root
    if setup.workspace.holds_home_folder:
        advice = "Start in a project's folder, or name one with --workspace."
        return Check("Workspace", "warning", f"{root} holds your whole home folder, so a run asks first. {advice}")
    return Check("Workspace", "ok", str(root))


def _salesforce() -> Check:
    from ..salesforce.cli import diagnose

    runs, line = diagnose()
    return Check("Salesforce CLI", "ok" if runs else "warning", line)


def _bash(setup: Configuration) -> Check:
    reason = Bash.why_unavailable(setup.settings)
    if not reason:
        return Check("bash tool", "ok", "on")
    advice = "Run Jupyter in WSL to have it."
    if not setup.settings.bash:
        advice = f"To have it, take that setting out of the {setup.sources['bash']}."
    return Check("bash tool", "warning", f"Off: {reason}. {advice}")


def _checks(call: Call) -> Iterator[Check]:
    yield Check("CodeLoop", "ok", f"{__version__} on Python {sys.version.split()[0]}")
    yield _lab_extension()
    try:
        yield _audit_log()
        setup = call.session.configure(call.flags)
    except CodeLoopError as error:
        yield Check("Settings and storage", "error", f"{error} Correct that, and run `codeloop doctor` again.")
        return
    yield _settings(setup)
    yield _workspace(setup)
    if stash.in_repository(setup.workspace.root):
        yield _program("git", "Install git, or runs store no safety stash.")
    yield _program("rg", "Install ripgrep to make `grep` several times faster in large workspaces.")
    yield _salesforce()
    yield _bash(setup)
    yield from providers.diagnose(setup.settings, contact_remote=not workspace_chose_provider(setup.sources))


def _doctor(call: Call) -> Done:
    checks = [Check(check.name, check.status, one_line(redact(check.detail))) for check in _checks(call)]
    rows = tuple((_MARKS[check.status], check.name, check.detail) for check in checks)
    call.front_end.show(Listing("", ("", "Check", "Result"), rows))
    healthy = all(check.status != "error" for check in checks)
    return Done({"ok": healthy, "checks": list(map(asdict, checks))}, 0 if healthy else 1)


DOCTOR = Command("doctor", "Check the installation, the workspace and the model", _doctor)
