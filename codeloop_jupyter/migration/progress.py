"""Lets long work be stopped, and say how far it is."""

import html
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from ..events import FrontEnd, Progress

_QUIET_SECONDS = 1.0
_SECONDS_BETWEEN_UPDATES = 0.25
_front_end: ContextVar[FrontEnd | None] = ContextVar("front_end", default=None)


@contextmanager
def reporting_to(front_end: FrontEnd) -> Iterator[None]:
    """Work inside shows its progress in this front end, and ends on its Stop."""
    token = _front_end.set(front_end)
    try:
        yield
    finally:
        _front_end.reset(token)


def check_stop() -> None:
    front_end = _front_end.get()
    if front_end:
        front_end.check_stop()


class ProgressMeter:
    """Progress of one step. It goes to the run's front end, or else to the notebook cell. A quick step shows none."""

    def __init__(self, label: str, total: int = 0, unit: str = "rows") -> None:
        self._label = label
        self._total = total
        self._unit = unit
        self._next_update = time.monotonic() + _QUIET_SECONDS
        self._was_shown = False
        self._cell_output: Any = None

    def __enter__(self) -> "ProgressMeter":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._cell_output:
            self._cell_output.update({"text/html": "", "text/plain": ""}, raw=True)
        elif self._was_shown and self._total and not failure:
            self._show(self._total)

    def update(self, done: int) -> None:
        check_stop()
        if time.monotonic() >= self._next_update:
            self._next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            self._was_shown = True
            self._show(done)

    def _show(self, done: int) -> None:
        front_end = _front_end.get()
        if front_end:
            front_end.show(Progress(self._label, done, self._total, self._unit))
        else:
            self._show_in_cell(done)

    def _show_in_cell(self, done: int) -> None:
        ipython = sys.modules.get("IPython")
        if not ipython or not getattr(ipython.get_ipython(), "kernel", None):
            return
        amount = f' value="{done}" max="{self._total}"' if self._total else ""
        bundle = {"text/html": f"<progress{amount}></progress> {html.escape(self._label)}"}
        if self._cell_output:
            self._cell_output.update(bundle, raw=True)
        else:
            self._cell_output = ipython.display.display(bundle, raw=True, display_id=True)
