"""The session and the front end that suit this process: a kernel, terminal IPython or plain Python."""

import functools
import sys
import threading
from contextlib import AbstractContextManager
from typing import Any

from ..agent.session import Session
from ..events import FrontEnd
from ..host import Host
from ..redaction import redact
from .terminal import Terminal

_first_use = threading.Lock()


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


@functools.cache
def _session_of(shell: Any) -> Session:
    if shell is None:
        return Session(Host())
    from .ipython_host import IPythonHost
    from .kernel_host import KernelHost

    return Session(
        KernelHost(shell) if hasattr(getattr(shell, "kernel", None), "control_handlers") else IPythonHost(shell)
    )


def current_session() -> Session:
    with _first_use:  # A cell and the chat may both be first, and must share one session.
        return _session_of(_shell())


def open_front_end(task: str) -> AbstractContextManager[FrontEnd]:
    """`task` is empty for a command that runs no model."""
    kernel = getattr(_shell(), "kernel", None)
    if kernel is None:
        terminal = Terminal(sys.stdout)
        terminal.command_prefix = "%codeloop " if _shell() else terminal.command_prefix
        return terminal
    from .cell import Cell

    return Cell(kernel, redact(task))
