"""Remembers the user's last error. sys.last_value will not do: a stopped CodeLoop cell would replace it."""

import sys
from typing import Any

from ..errors import CodeLoopError

_last: list[BaseException] = []


def _note(error: BaseException | None) -> None:
    if error is not None and not isinstance(error, CodeLoopError | KeyboardInterrupt):
        _last[:] = [error]


def watch_errors(shell: Any) -> None:
    _note(getattr(sys, "last_value", None))
    shell.events.register(
        "post_run_cell", lambda result: _note(result and (result.error_before_exec or result.error_in_exec))
    )


def last_error() -> BaseException | None:
    return _last[0] if _last else getattr(sys, "last_value", None)
