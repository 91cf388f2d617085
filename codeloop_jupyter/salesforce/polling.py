"""Waiting for a job that runs in the org."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import StoppedError
from ..events import Notice, Progress
from .cli import Cli, OrgError

# Each look starts the CLI anew and spends API requests, so they grow rarer.
_PAUSES = (1, 2, 3, 5, 5, 10, 10, 10)
_LONGEST_PAUSE = 20
_MAX_MISSED_LOOKS = 3


class Status(NamedTuple):
    finished: bool
    done: int
    total: int
    unit: str
    details: Any = None


def _pause(cli: Cli, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        cli.check_stop()
        time.sleep(0.05)


def poll(cli: Cli, label: str, look: Callable[[], Status]) -> Any:
    """The finished job's details."""
    missed = 0
    for seconds in itertools.chain(_PAUSES, itertools.repeat(_LONGEST_PAUSE)):
        try:
            status, missed = look(), 0
        except OrgError as error:
            if error.code != "no answer" or (missed := missed + 1) >= _MAX_MISSED_LOOKS:
                raise
        else:
            cli.show(Progress(label, status.done, status.total, status.unit))
            if status.finished:
                break
        _pause(cli, seconds)
    return status.details


@contextmanager
def resumable(cli: Cli, job_id: str) -> Iterator[None]:
    """Where the waiting ends before the result has come, the user is told how to pick the job up."""
    target = f" --target-org {cli.target}" if cli.target else ""
    resume = f"`codeloop org resume {job_id}{target}` waits for its result"
    try:
        yield
    except (StoppedError, KeyboardInterrupt):
        cancel = "" if job_id.startswith("707") else f", and `codeloop org cancel {job_id}{target}` ends it"
        cli.show(Notice(f"Job {job_id} goes on in the org. {resume}{cancel}.", "warning"))
        raise
    except OrgError as error:
        if error.is_unknown_job:
            raise
        message = f"Job {job_id} was started, and its result did not come; {resume}. {error}"
        raise OrgError(message, error.code) from None
