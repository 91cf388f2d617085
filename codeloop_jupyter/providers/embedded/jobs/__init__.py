"""The child's side. Each job is a module with a function `run`, and reports in JSON lines."""

import importlib
import json
import os
import sys
import threading
import time
from contextlib import suppress
from typing import Any

import psutil

from ....errors import ProviderError

_PARENT_POLL_SECONDS = 0.25


def main() -> None:
    order = json.loads(sys.stdin.buffer.read())
    watcher = threading.Thread(target=_exit_with, args=(order["parent"],), daemon=True)
    watcher.start()
    try:
        _send(result=importlib.import_module(f"{__name__}.{sys.argv[2]}").run(**order["arguments"]))
    except ProviderError as error:
        _send(error=str(error))
    except Exception as error:
        print(f"error: {type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    # A server goes on serving. The parent ends every other job.
    watcher.join()


def report_progress(label: str, done: int, total: int) -> None:
    _send(progress=[label, done, total])


def _send(**message: Any) -> None:
    os.write(sys.stdout.fileno(), f"\n{json.dumps(message)}\n".encode())


def _exit_with(parent_id: int) -> None:
    with suppress(psutil.Error):
        parent = psutil.Process(parent_id)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_PARENT_POLL_SECONDS)
    os._exit(0)
