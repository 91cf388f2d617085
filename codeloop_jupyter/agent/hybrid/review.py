"""Stage 7: PRIMARY's review, and what the user may do about a blocking issue."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ...errors import RefusedError
from ...events import ChatOffer, FileDiff, Listing, Notice, Question, Stage
from ...redaction import redact
from ...safety.gate import Gate, SessionGrants
from ...safety.journal import run_name
from ...safety.revert import revert
from ...text import one_line, plural
from ..prompts import prompt
from ..replies import Shape, ask_for
from ..run import Run
from . import changes
from .record import Check, Issue, Record

_DIFF_TOKENS = 12_000
_OUTPUT_CHARACTERS = 4000
_MAX_ISSUES = 50


class Found(Shape):
    path: str = ""
    problem: str = Field(min_length=1)
    blocking: bool


class Review(Shape):
    summary: str = ""
    issues: list[Found] = Field(max_length=_MAX_ISSUES)
    # Nobody asks for it, but models add it.
    approved: SkipJsonSchema[bool] = True

    @model_validator(mode="after")
    def _refuse_a_silent_no(self) -> Self:
        if not self.approved and not any(issue.blocking for issue in self.issues):
            raise ValueError("a change that is not approved needs a blocking issue")
        return self


def _for_the_reviewer(check: Check) -> str:
    output = redact(check.output).strip()
    half = _OUTPUT_CHARACTERS // 2
    if len(output) > _OUTPUT_CHARACTERS:
        output = f"{output[:half]}\n[…]\n{output[-half:]}"
    return f"{check.name}: {check.status} ({check.summary})\n{output}".strip()


def review(run: Run, task: str, record: Record, diffs: Sequence[FileDiff]) -> str:
    """Sets the record's issues and verdict, and returns the reviewer's summary."""
    text, cut = changes.compressed(diffs, run.affordable(_DIFF_TOKENS, share=1 / 3), run.context)
    if cut:
        run.trace.show(Notice(f"The review sees only the start of the diff of {', '.join(cut)}.", "warning"))
    checks = "\n\n".join(map(_for_the_reviewer, record.checks))
    request = prompt("hybrid_review", task=task, plan=record.plan_text, diffs=text, checks=checks)
    found = ask_for(run, prompt("hybrid_review_system"), request, Review)
    issues = (Issue(issue.path, issue.problem, issue.blocking) for issue in found.issues)
    record.issues = sorted(issues, key=lambda issue: not issue.blocking)
    if any(issue.blocking for issue in record.issues):
        record.verdict = "blocked"
        run.trace.show(Notice(f"Not approved. {found.summary}".strip()))
    else:
        record.verdict = "approved"
        run.trace.show(Notice(f"Approved. {found.summary}".strip()))
    _list(run, "Remarks", [issue for issue in record.issues if not issue.blocking])
    return found.summary


def _list(run: Run, title: str, issues: list[Issue]) -> None:
    if issues:
        run.trace.show(Listing(title, ("File", "Problem"), tuple((issue.path, issue.problem) for issue in issues)))


def offer_remedies(run: Run, task: str, record: Record, session_grants: SessionGrants) -> None:
    blocking = [issue for issue in record.issues if issue.blocking]
    issues = "\n".join(f"- {issue.path}: {issue.problem}" if issue.path else f"- {issue.problem}" for issue in blocking)
    gate = run.gate
    entries = gate.entries()
    count = plural(len(blocking), "blocking issue")
    run.trace.show(Stage("user", f"Decide on {count}"))
    _list(run, "Blocking issues", blocking)
    run.trace.show(ChatOffer("Fix in chat", prompt("hybrid_fix", issues=issues, task=one_line(task, 2000))))
    paths = list(dict.fromkeys(entry.path for entry in entries))
    names = ", ".join(paths[:10])
    if len(paths) > 10:
        names += ", …"
    question = Question(
        "Revert all of this run's changes?",
        # In the chat, the question's dialog may cover the list.
        explanation=f"The review found {count}. Reverting restores {names}. To fix it in chat, keep the changes.",
        approve_label="Revert all",
        reject_label="Keep the changes",
    )
    if not entries or not gate.ask(question, "consent", [("revert", run_name(gate.run))]).approved:
        return
    # A run of its own, so that the revert can be undone by itself.
    title = f"revert {run_name(gate.run)}"
    own = Gate(gate.journal.store, gate.workspace, gate.settings, run.trace, session_grants, title, gate.host)
    try:
        reverted = revert(own, entries)
    except RefusedError as error:
        run.trace.show(Notice(str(error), "warning"))
        return
    if reverted:
        undo = f"`codeloop revert {run_name(own.run)}` undoes that."
        run.changed_since_test = True
        run.trace.show(Notice(f"Reverted {plural(len(reverted), 'file')}. {undo}"))
    if not gate.entries():
        record.verdict = "reverted"
