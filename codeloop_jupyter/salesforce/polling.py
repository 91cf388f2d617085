"""Waiting for a job that runs in the org."""

import itertools
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ..errors import StoppedError
from ..events import Notice, Progress
from ..quoting import quote
from .cli import Cli, OrgError

# How the id of each kind of job starts.
DEPLOY_PREFIX = "0Af"
TEST_RUN_PREFIX = "707"
BULK_PREFIX = "750"

# Each check starts the CLI anew and spends API requests, so they grow rarer.
_PAUSES = (1, 2, 3, 5, 5, 10, 10, 10)
_LONGEST_PAUSE = 20
_MAX_UNANSWERED = 3


class Status(NamedTuple):
    """How far a job has come."""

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


def poll(cli: Cli, label: str, get_status: Callable[[], Status]) -> Any:
    """The finished job's details."""
    unanswered = 0
    for seconds in itertools.chain(_PAUSES, itertools.repeat(_LONGEST_PAUSE)):
        try:
            status = get_status()
        except OrgError as error:
            unanswered += 1
            if error.code != "no answer" or unanswered >= _MAX_UNANSWERED:
                raise
        else:
            unanswered = 0
            cli.show(Progress(label, status.done, status.total, status.unit))
            if status.finished:
                break
        _pause(cli, seconds)
    return status.details


@contextmanager
def resumable(cli: Cli, job_id: str) -> Iterator[None]:
    """Where the waiting ends before the result has come, the user is told how to pick the job up."""
    arguments = job_id
    if cli.target:
        arguments += f" --target-org {quote(cli.target)}"
    advice = f"`codeloop org resume {arguments}` waits for its result"
    try:
        yield
    except (StoppedError, KeyboardInterrupt):
        if not job_id.startswith(TEST_RUN_PREFIX):
            advice += f", and `codeloop org cancel {arguments}` ends it"
        cli.show(Notice(f"Job {job_id} goes on in the org. {advice}.", "warning"))
        raise
    except OrgError as error:
        if error.is_unknown_job:
            raise
        message = f"Job {job_id} was started, and its result did not come; {advice}. {error}"
        raise OrgError(message, error.code) from None
