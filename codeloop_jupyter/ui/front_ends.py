"""The front end that suits this process: a notebook cell, or else the terminal."""

import sys
from contextlib import AbstractContextManager

from ..events import FrontEnd
from ..redaction import redact
from .sessions import current_shell
from .terminal import Terminal


def open_front_end(task: str) -> AbstractContextManager[FrontEnd]:
    """`task` is empty for a command that runs no model."""
    shell = current_shell()
    kernel = getattr(shell, "kernel", None)
    if kernel is not None:
        from .cell import Cell
        from .control import listen

        listen(kernel)
        return Cell(kernel, redact(task))
    terminal = Terminal(sys.stdout)
    if shell is not None:
        terminal.command_prefix = "%codeloop "
    return terminal
