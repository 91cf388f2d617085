"""The session and the front end that suit this process: a kernel, terminal IPython or plain Python."""

import functools
import sys
from contextlib import AbstractContextManager
from typing import Any

from ..agent.session import Session
from ..events import FrontEnd
from ..host import Host
from ..redaction import redact
from .ipython_host import IPythonHost
from .terminal import Terminal


def _shell() -> Any:
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


@functools.cache
def _session_of(shell: Any) -> Session:
    return Session(IPythonHost(shell) if shell else Host())


def current_session() -> Session:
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
