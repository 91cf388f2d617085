"""Commands that run in the background, and the tools job_output and job_stop. Jobs last as long as the process."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError, StoppedError
from ..events import CommandOutput
from ..process import Child
from ..redaction import StreamRedactor
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..safety.workspace import Workspace
from ..settings import Settings
from ..text import with_newlines
from .base import Tool, ToolContext, ToolGroup
from .command_output import BoundedOutput, for_model

MAX_RUNNING_JOBS = 8
MAX_WAIT_SECONDS = 120
_POLL_SECONDS = 0.05


def why_no_shell(settings: Settings) -> str:
    if os.name == "nt":
        return "Windows has no /bin/sh, and no process groups to stop a command with"
    if not settings.bash:
        return "the `bash` setting is false"
    return ""


def exit_outcome(status: int, content: str, output: str) -> Outcome:
    """`status` is negative where a signal ended the shell."""
    if status < 0:
        return Outcome(f"killed by signal {-status}", content, "error", output=output)
    return Outcome(f"exit {status}", content, "error" if status else "ok", exit_status=status, output=output)


class Job:
    """One background command, with the output that nobody has read yet."""

    def __init__(self, number: int, shell: Child, has_status: bool) -> None:
        self.number = number
        self._shell = shell
        self._has_status = has_status
        self._started = time.monotonic()
        self._stop = threading.Event()
        self._ended = threading.Event()
        self._lock = threading.Lock()
        self._unread = BoundedOutput()
        # A secret may be split between two reads.
        self._redactor = StreamRedactor()
        threading.Thread(target=self._collect, name=f"codeloop-job-{number}", daemon=True).start()

    @property
    def is_running(self) -> bool:
        return not self._ended.is_set()

    def wait(self, seconds: float, check_stop: Callable[[], None]) -> None:
        deadline = time.monotonic() + seconds
        while not self._ended.wait(_POLL_SECONDS) and time.monotonic() < deadline:
            check_stop()

    def stop(self) -> None:
        if self.is_running:
            self._stop.set()
            self._ended.wait()

    def read(self, context: ToolContext) -> Outcome:
        """How the job stands, and its output since the last read. The user is shown that too."""
        is_running = self.is_running
        with self._lock:
            output = self._redactor.feed(with_newlines(self._unread.text()))
            self._unread = BoundedOutput()
        if not is_running:
            output += self._redactor.flush()
        if output:
            context.front_end.show(CommandOutput(output))
        output = output.rstrip()
        content = for_model(output, context)

        if is_running:
            outcome = Outcome(f"running for {time.monotonic() - self._started:.0f} s", content, output=output)
        elif self._stop.is_set():
            outcome = Outcome("stopped", content, output=output)
        elif self._has_status and not self._shell.left_processes:
            outcome = exit_outcome(self._shell.exit_status, content, output)
        else:
            outcome = Outcome("ended; after `&` its exit status is not known", content, output=output)
        return replace(outcome, summary=f"job {self.number}: {outcome.summary}")

    def _collect(self) -> None:
        try:
            with contextlib.suppress(StoppedError), self._shell:
                for chunk in self._shell.output(math.inf, self._check_stop, whole_group=True):
                    with self._lock:
                        self._unread.add(chunk)
        finally:
            self._ended.set()

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise StoppedError


# Each workspace numbers its own jobs, from 1.
_jobs: dict[Workspace, list[Job]] = {}


def running(workspace: Workspace) -> list[Job]:
    return [job for job in _jobs.get(workspace, ()) if job.is_running]


def check_room(workspace: Workspace) -> None:
    if len(running(workspace)) >= MAX_RUNNING_JOBS:
        raise RefusedError(f"{MAX_RUNNING_JOBS} jobs are running, which is the limit. End one with job_stop")


def start(workspace: Workspace, shell: Child, *, has_status: bool) -> Job:
    jobs = _jobs.setdefault(workspace, [])
    jobs.append(Job(len(jobs) + 1, shell, has_status))
    return jobs[-1]


class _JobTool(Tool):
    """A tool about a job that the user has approved, so it needs no approval of its own."""

    risk: ClassVar[Risk] = "read"

    job: int

    @classmethod
    def why_unavailable(cls, settings: Settings) -> str:
        if settings.mode == "ask":
            return "ask mode runs no commands"
        return why_no_shell(settings)

    def _find(self, context: ToolContext) -> Job:
        jobs = _jobs.get(context.workspace, [])
        if not 1 <= self.job <= len(jobs):
            numbers = ", ".join(str(job.number) for job in running(context.workspace)) or "none"
            raise RefusedError(f"this session has no job {self.job}. Running now: {numbers}")
        return jobs[self.job - 1]


class JobOutput(_JobTool):
    """Read a job's new output."""

    name: ClassVar[str] = "job_output"

    wait: float = Field(1, description="Seconds to wait for its end")

    def prepare(self, context: ToolContext) -> Action:
        job = self._find(context)

        def run() -> Outcome:
            job.wait(min(self.wait, MAX_WAIT_SECONDS), context.check_stop)
            return job.read(context)

        return Action("read", f"Read the output of job {job.number}", run)


class JobStop(_JobTool):
    """End a job."""

    name: ClassVar[str] = "job_stop"

    def prepare(self, context: ToolContext) -> Action:
        job = self._find(context)

        def run() -> Outcome:
            job.stop()
            return replace(job.read(context), status="ok")

        return Action("read", f"Stop job {job.number}", run)


# Offered only once there is a job, to keep the first prompt short.
GROUP = ToolGroup(
    "jobs",
    "",
    lambda context: (JobOutput, JobStop),
    fits=lambda context: context.workspace in _jobs,
    is_advertised=False,
)
