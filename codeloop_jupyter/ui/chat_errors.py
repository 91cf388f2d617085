"""In the panel and in a terminal's conversation, an error ends one message and no more."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from ..agent.trace import Trace
from ..commands import plain_errors
from ..errors import CodeLoopError, StoppedError
from ..events import FrontEnd, Notice, RunEnded


@contextmanager
def showing_errors(front_end: FrontEnd) -> Iterator[None]:
    try:
        with plain_errors():
            yield
    except StoppedError:
        front_end.show(RunEnded("stopped", "Stopped."))
    except CodeLoopError as error:
        Trace(front_end).show(Notice(str(error), "error"))
    except Exception:
        Trace(front_end).show(Notice(f"CodeLoop has a fault. Please report this:\n{traceback.format_exc()}", "error"))
