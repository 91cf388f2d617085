"""Runs a job in a child process, where it can be killed at once, and where a crash or a log harms nobody."""

import json
import os
import queue
import re
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from ...errors import ProviderError
from ...events import FrontEnd, Progress
from ...text import one_line
from ..background import until_none

_PACKAGE_PARENT = str(Path(__file__).parents[3])
_START = f"import sys; sys.path.append(sys.argv[1]); from {__package__}.jobs import main; main()"
_COMPLAINT = re.compile(r"error|failed", re.IGNORECASE)


class Child:
    """A running job, whose output is read on threads of its own. It ends by itself when this process does."""

    def __init__(self, job: str, arguments: dict[str, Any]) -> None:
        self._process = subprocess.Popen(
            # -P keeps the workspace's files from standing in for modules.
            [sys.executable, "-P", "-c", _START, _PACKAGE_PARENT, job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # An interrupt goes to the kernel's whole process group, and must not unload the model.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        stdin, stdout, stderr = (
            cast(IO[bytes], pipe) for pipe in (self._process.stdin, self._process.stdout, self._process.stderr)
        )
        self._messages: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._log: deque[bytes | None] = deque(maxlen=200)
        _drain(stdout, self._messages.put)
        self._log_reader = _drain(stderr, self._log.append)
        # On standard input, as any user can read a command line, and the arguments may hold a key.
        with suppress(OSError), stdin:
            stdin.write(json.dumps({"parent": os.getpid(), "arguments": arguments}).encode())

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def kill(self) -> None:
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)

    def result(self, front_end: FrontEnd, if_it_dies: str) -> Any:
        """Wait for the job's answer, showing its progress. Any other outcome kills it."""
        try:
            for line in until_none(self._messages, front_end):
                if not line.startswith(b'{"'):
                    continue
                match json.loads(line):
                    case {"progress": [label, done, total]}:
                        front_end.show(Progress(label, done, total))
                    case {"error": message}:
                        raise ProviderError(one_line(message))
                    case {"result": result}:
                        return result
            raise ProviderError(if_it_dies.replace("REASON", self._complaint()))
        except BaseException:
            self.kill()
            raise

    def _complaint(self) -> str:
        self._log_reader.join(0.5)
        lines = (" ".join(line.decode(errors="replace").split()) for line in list(self._log) if line)
        complaint = next((line for line in lines if _COMPLAINT.search(line)), "its process ended")
        return one_line(complaint, 200)


def run_job(job: str, arguments: dict[str, Any], front_end: FrontEnd) -> Any:
    child = Child(job, arguments)
    result = child.result(front_end, "Getting the model failed (REASON). Run again, or name another with --model.")
    child.kill()
    return result


def _drain(pipe: IO[bytes], take: Callable[[bytes | None], None]) -> threading.Thread:
    """Pass on each line, and then None."""

    def read() -> None:
        with pipe:
            for line in pipe:
                take(line)
        take(None)

    thread = threading.Thread(target=read, name="codeloop-embedded", daemon=True)
    thread.start()
    return thread
