"""Child processes that end with their whole family: on exit, on Stop, or at a time limit."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

_POLL_SECONDS = 0.05
_CHUNK_BYTES = 65536


class Child:
    """Use as a context manager, and read output() to its end."""

    def __init__(
        self,
        argv: Sequence[str],
        folder: Path,
        *,
        environment: Mapping[str, str] | None = None,
        stderr: int = subprocess.STDOUT,
    ) -> None:
        self._process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            bufsize=0,
            start_new_session=True,
        )
        self._chunks: queue.Queue[bytes] = queue.Queue(maxsize=16)
        self._closed = False
        self.timed_out = False
        threading.Thread(target=self._read, daemon=True).start()

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        self._closed = True
        with contextlib.suppress(queue.Empty):
            while True:  # Frees the reader, which may be waiting for room.
                self._chunks.get_nowait()

    @property
    def exit_status(self) -> int:
        return self._process.wait()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe:
            while not self._closed and (chunk := pipe.read(_CHUNK_BYTES)):
                self._chunks.put(chunk)
        self._chunks.put(b"")

    def output(self, timeout: float, check_stop: Callable[[], None]) -> Iterator[bytes]:
        deadline, at_end = time.monotonic() + timeout, False
        while True:
            check_stop()
            exited = self._process.poll() is not None
            if exited and at_end:
                return
            if time.monotonic() > deadline:
                self.timed_out = not exited
                return
            if exited:
                self._kill()  # A background job would hold the pipe open.
            if at_end:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(_POLL_SECONDS)
                continue
            try:
                chunk = self._chunks.get(timeout=_POLL_SECONDS * (4 if exited else 1))
            except queue.Empty:
                at_end = exited
            else:
                at_end = not chunk
                yield chunk

    def _kill(self) -> None:
        if self._process.poll() is None:
            import psutil

            with contextlib.suppress(psutil.Error):  # Descendants that left the process group.
                for descendant in psutil.Process(self._process.pid).children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        descendant.kill()
        if sys.platform != "win32":
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()
