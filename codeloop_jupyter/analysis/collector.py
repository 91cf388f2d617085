"""An analysis makes a million small objects that all stay alive. Python's collector would scan them again and again."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

atexit.register(gc.freeze)


@contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # Together, these move everything to the oldest generation without a scan.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
