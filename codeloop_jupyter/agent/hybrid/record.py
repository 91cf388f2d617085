"""What a hybrid run has done so far. Later steps, the review and the report all read it."""

from dataclasses import dataclass, field
from typing import Literal

from ...events import FileDiff
from ...messages import Usage
from ...safety.actions import Outcome
from .router import Route

StepStatus = Literal["waiting", "dropped", "applied", "amended", "rejected", "failed"]
Verdict = Literal["approved", "blocked", "reverted", "rejected", "unchanged", "unreviewed"]

_FOR_MODELS: dict[StepStatus, str] = {
    "waiting": "still to come",
    "dropped": "DROPPED from the plan by the user, so not done",
    "applied": "done",
    "amended": "done, but the user edited it or took only a part",
    "rejected": "REJECTED by the user, so not done",
    "failed": "FAILED, so not done",
}


@dataclass
class Step:
    """One file's change in the plan, and what became of it."""

    number: int
    path: str
    instruction: str
    route: Route
    reason: str
    # The path as the planner gave it, before links were followed.
    asked_as: str
    # Files that its writer is shown as well.
    references: tuple[str, ...] = ()
    reworded: bool = False
    status: StepStatus = "waiting"
    # The user's reason, or why it failed.
    note: str = ""
    written_by: Route | None = None
    # What really changed.
    diff: FileDiff | None = None
    # What PRIMARY would have spent on the draft that LOCAL wrote.
    spared: Usage | None = None

    @property
    def line(self) -> str:
        state = _FOR_MODELS[self.status]
        if self.reworded:
            state = f"reworded by the user; {state}"
        if self.note:
            state += f": {self.note}"
        return f"{self.number}. {self.path}: {self.instruction} [{state}]"


@dataclass(frozen=True)
class Check:
    """The result of a check that needs no model."""

    name: str
    status: Literal["passed", "failed", "not run"]
    summary: str
    # For the review.
    output: str = ""

    @classmethod
    def of(cls, name: str, outcome: Outcome, what: str) -> "Check":
        if outcome.denial:
            return cls(name, "not run", outcome.denial.explain("the user declined"))
        return cls(
            name, "passed" if outcome.status == "ok" else "failed", f"{what}, {outcome.summary}", outcome.content
        )


@dataclass(frozen=True)
class Issue:
    """Something that the review found."""

    path: str
    problem: str
    blocking: bool


@dataclass
class Record:
    """The steps, checks and issues of one run."""

    steps: list[Step] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    issues: list[Issue] = field(default_factory=list)
    verdict: Verdict = "unreviewed"

    @property
    def changed(self) -> list[str]:
        return list(dict.fromkeys(step.path for step in self.steps if step.diff))

    @property
    def plan_text(self) -> str:
        return "\n".join(step.line for step in self.steps)
