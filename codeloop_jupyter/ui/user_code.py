"""Runs code among the user's variables, and collects what it shows."""

import _thread
import ast
import base64
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from IPython.core.displaypub import DisplayPublisher

from ..events import FrontEnd
from ..host import Json, Value
from .printed import Printed, collecting

_POLL_SECONDS = 0.05
_MAX_OUTPUTS = 50


class _Outputs(DisplayPublisher):
    """Collects displays and printed text, as nbformat outputs."""

    def __init__(self, printed: Printed) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._printed = printed
        self.outputs: list[Json] = []

    def _add(self, output: Json) -> None:
        if len(self.outputs) < _MAX_OUTPUTS:
            self.outputs.append(output)
        elif len(self.outputs) == _MAX_OUTPUTS:
            self.outputs.append({"output_type": "stream", "name": "stderr", "text": "[More outputs are left out.]"})

    def add_printed(self) -> None:
        text = self._printed.take()
        if text.strip():
            self._add({"output_type": "stream", "name": "stdout", "text": text})

    def publish(self, data: Json, *args: Any, **kwargs: Any) -> None:
        self.add_printed()
        encoded = {kind: base64.b64encode(value).decode() for kind, value in data.items() if isinstance(value, bytes)}
        self._add({"output_type": "display_data", "data": data | encoded})

    def clear_output(self, wait: bool = False) -> None:
        pass


def _execute(shell: Any, code: str) -> None:
    source = shell.transform_cell(code)
    name = shell.compile.cache(source)
    tree = ast.parse(source, name)
    # As in a cell, the value of a last expression is shown, unless a semicolon follows it.
    shown = None
    if tree.body and isinstance(tree.body[-1], ast.Expr) and not code.rstrip().endswith(";"):
        shown = ast.Expression(tree.body[-1].value)
        tree.body.pop()
    value = None
    with shell.builtin_trap:
        exec(compile(tree, name, "exec"), shell.user_ns)
        if shown:
            value = eval(compile(shown, name, "eval"), shell.user_ns)
    if value is not None:
        shell.display_pub.publish(shell.display_formatter.format(value)[0])
    # At the end of a cell, a hook would show the figures.
    inline_backend = sys.modules.get("matplotlib_inline.backend_inline")
    if inline_backend:
        inline_backend.flush_figures()


def without_own_frames(error: BaseException) -> BaseException:
    """Start the traceback at the user's code."""
    step = error.__traceback__
    while step and str(step.tb_frame.f_globals.get("__name__")).startswith((__name__, "IPython.core.inter", "ast")):
        step = step.tb_next
    return error.with_traceback(step)


def run_python(shell: Any, code: str, on_output: Callable[[Json], None]) -> BaseException | None:
    """Not run_cell(), whose traceback and history would reach the notebook unredacted."""
    outputs: list[Json] = []
    try:
        with collecting() as printed:
            collector = _Outputs(printed)
            outputs = collector.outputs
            publisher = shell.display_pub
            shell.display_pub = collector
            try:
                _execute(shell, code)
            except (Exception, SystemExit) as error:
                return without_own_frames(error)
            finally:
                shell.display_pub = publisher
                collector.add_printed()
    finally:
        # Only now, as a front end may print too. Also after Stop.
        for output in outputs:
            on_output(output)
    return None


def interruptible(work: Callable[[], Value], front_end: FrontEnd) -> Value:
    """Turns Stop into an interrupt of the main thread, while `work` runs there and no longer."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    finished = threading.Event()
    lock = threading.Lock()

    def interrupt_on_stop() -> None:
        while not finished.wait(_POLL_SECONDS):
            with lock:
                if front_end.stop.is_set() and not finished.is_set():
                    _interrupt_main()
                    return

    thread = threading.Thread(target=interrupt_on_stop, name="codeloop-stop", daemon=True)
    thread.start()
    try:
        return work()
    finally:
        with lock:
            finished.set()
        thread.join()


def _interrupt_main() -> None:
    if sys.platform == "win32":
        _thread.interrupt_main()
    else:  # Only a real signal wakes a sleep or a blocked read.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
