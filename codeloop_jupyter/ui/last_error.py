"""Remembers the user's last error. sys.last_value will not do: a stopped CodeLoop cell would replace it."""

import sys
from typing import Any

from ..errors import CodeLoopError

_last: list[BaseException] = []


def _remember(error: BaseException | None) -> None:
    if error is not None and not isinstance(error, CodeLoopError | KeyboardInterrupt):
        _last[:] = [error]


def _after_cell(result: Any) -> None:
    if result is not None:
        _remember(result.error_before_exec or result.error_in_exec)


def track_errors(shell: Any) -> None:
    _remember(getattr(sys, "last_value", None))
    shell.events.register("post_run_cell", _after_cell)


def last_error() -> BaseException | None:
    if _last:
        return _last[0]
    return getattr(sys, "last_value", None)
