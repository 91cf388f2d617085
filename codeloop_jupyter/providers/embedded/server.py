"""The one loaded model of this process, kept from run to run."""

import secrets
import threading
from dataclasses import dataclass
from pathlib import Path

from ...events import FrontEnd, Notice
from ...redaction import remember_secret
from ..background import STOP_POLL_SECONDS
from .child import Child
from .header import own_template, read_header


@dataclass(frozen=True)
class Running:
    """A loaded model and its server."""

    url: str
    key: str
    child: Child
    identity: tuple[Path, int, int]


_running: Running | None = None
_loading = threading.Lock()


def serving(path: Path, context_window: int, front_end: FrontEnd) -> Running:
    global _running
    identity = (path, path.stat().st_mtime_ns, context_window)
    while not _loading.acquire(timeout=STOP_POLL_SECONDS):
        front_end.check_stop()
    try:
        if not (_running and _running.identity == identity and _running.child.is_alive()):
            unload()
            _running = _load(identity, front_end)
        return _running
    finally:
        _loading.release()


def unload() -> None:
    global _running
    if _running:
        _running.child.kill()
    _running = None


def _load(identity: tuple[Path, int, int], front_end: FrontEnd) -> Running:
    path, _, context_window = identity
    header = read_header(path)
    # Context beyond what the model was trained for would take memory and go unused.
    context = min(context_window, header.context_length or context_window)
    key = secrets.token_urlsafe(24)
    remember_secret(key)
    front_end.show(Notice(f"Loading {path.name}…"))
    template = own_template(header.architecture)
    child = Child("serve", {"path": str(path), "context": context, "key": key, "template": template})
    advice = "Delete it if it is damaged; if memory is short, lower context_window or use a smaller model."
    url = child.result(front_end, f"{path} could not be loaded (REASON). {advice}")
    return Running(url, key, child, identity)
