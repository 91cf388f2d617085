"""The one road from a prepared action to its effect: ask, audit, journal, apply."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import RefusedError, StoppedError
from ..events import Answer, FileDiff, FrontEnd, Notice, Question
from ..settings import Settings
from ..text import one_line, plural
from . import policy, stash
from .actions import Action, FileWrite, Outcome, RedGate
from .audit import AuditLog, Decision
from .capture import BLIND_SPOTS, Capture
from .diffs import file_diff
from .journal import Entry, Journal, run_name
from .store import Store
from .workspace import Workspace

_MAX_CAPTURED_DIFFS = 20


@dataclass
class Standing:
    """What the user has allowed for the rest of the session."""

    local_writes: bool = False


def denial(answer: Answer) -> Outcome:
    if not answer.by_user:
        return Outcome("this needs approval, and nobody can answer here.", status="denied")
    reason = f" Their reason: {answer.reason}" if answer.reason else ""
    return Outcome(f"user declined this tool call.{reason}", status="denied")


def _preview(write: FileWrite) -> FileDiff:
    if write.description:
        return FileDiff(write.path, "modify" if write.before else "create", (), 0, 0, write.description)
    return replace(file_diff(write.path, write.before, write.after), note=write.problem)


def _red_question(red_gate: RedGate, title: str) -> Question:
    return Question(
        f"Confirm the write to {red_gate.org}",
        "red",
        explanation=title,
        warnings=(red_gate.why,),
        approve_label="Confirm",
        reject_label="Cancel",
        must_type=one_line(red_gate.org).strip(),
    )


class Gate:
    """Serves one run."""

    def __init__(
        self,
        store: Store,
        workspace: Workspace,
        settings: Settings,
        front_end: FrontEnd,
        standing: Standing,
        title: str,
    ) -> None:
        self.workspace, self.settings, self.front_end = workspace, settings, front_end
        self.journal, self._audit = Journal(store), AuditLog(store)
        self._standing, self._title, self._stashed = standing, title, False

    @functools.cached_property
    def run(self) -> int:
        return self.journal.start_run(self.workspace, self._title)

    def entries(self) -> list[Entry]:
        """What this run has changed so far."""
        return [entry for entry in self.journal.entries(self.run) if entry.in_effect]

    def log(self, tool: str, what: str, risk: str, decision: Decision, reason: str = "") -> None:
        self._audit.record(self.workspace.root, run_name(self.run), tool, what, risk, decision, reason)

    def ask(self, question: Question, risk: str, subjects: Sequence[tuple[str, str]]) -> Answer:
        """Put a question, and log its answer once for each (tool, what) that it is about."""
        try:
            answer = self.front_end.ask(question)
        except (StoppedError, KeyboardInterrupt):
            for tool, what in subjects:
                self.log(tool, what, risk, "denied", "stopped before an answer")
            raise
        if question.kind == "red" and answer.approved and answer.typed.strip() != question.must_type:
            answer = Answer(False, "the typed name was not the org's")
        remember = answer.approved and answer.remember and question.can_remember
        self._standing.local_writes |= remember
        reason = "don't ask again this session" if remember else answer.reason
        for tool, what in subjects:
            approved = answer.approved and what not in answer.skipped
            self.log(tool, what, risk, "approved" if approved else "denied", reason)
        return answer

    def _decide(self, question: Question, risk: policy.Risk, subjects: Sequence[tuple[str, str]]) -> Answer:
        remembered = self._standing.local_writes
        if question.warnings or policy.must_ask(risk, self.settings, remembered=remembered):
            can_remember = risk == "local-write" and not (question.warnings or self.settings.force_approvals)
            return self.ask(replace(question, can_remember=can_remember), risk, subjects)
        because = "don't ask again this session" if remembered and risk != "read" else self.settings.approval
        for tool, what in subjects:
            self.log(tool, what, risk, "allowed", because)
        return Answer(True)

    def perform(self, tool: str, action: Action) -> Outcome:
        explanation = f"{action.explanation} {BLIND_SPOTS}" if action.changes_files else action.explanation
        question = Question(
            action.title, "action", explanation, action.literal, action.diffs, action.warnings, can_skip_files=False
        )
        subjects = [(tool, action.literal or action.title)]
        answer = self._decide(question, action.risk, subjects)
        if answer.approved and action.red_gate:
            answer = self.ask(_red_question(action.red_gate, action.title), action.risk, subjects)
        if not answer.approved:
            return denial(answer)
        self.front_end.check_stop()
        return self._run_and_capture(tool, action) if action.changes_files else action.run()

    def _run_and_capture(self, tool: str, action: Action) -> Outcome:
        self._stash_once()
        capture = Capture(self.journal, self.workspace, self.front_end.check_stop)
        try:
            outcome = action.run()
        finally:
            ids, gaps = capture.finish(self.run, tool)
            for gap in gaps:
                self.front_end.show(Notice(gap, "warning"))
        if not ids:
            return outcome
        diffs = tuple(self.journal.diff(self.journal.entry(entry)) for entry in ids[:_MAX_CAPTURED_DIFFS])
        return replace(outcome, summary=f"{outcome.summary}, {plural(len(ids), 'file')} changed", diffs=diffs)

    def write(self, writes: Sequence[FileWrite], *, ordered: bool = False) -> dict[str, Outcome]:
        """Ask about all the writes on one card, and make those approved. Returns an outcome for each path.

        Writes that the user `ordered` by name need no card.
        """
        diffs = list(map(_preview, writes))
        if ordered:
            for write in writes:
                self.log(write.tool, write.path, "local-write", "ordered")
            return {write.path: self._apply(write, diff) for write, diff in zip(writes, diffs, strict=True)}
        warnings = [text for w in writes for text in policy.write_warnings(w.path, *w.asked_as)]
        warnings += [text for w in writes for text in policy.shadow_warnings(self.workspace.root / w.path)]
        title = f"Change {plural(len(writes), 'file')}"
        if len(writes) == 1:
            title = f"{'Change' if writes[0].before else 'Create'} {writes[0].path}"
        question = Question(title, "action", diffs=tuple(diffs), warnings=tuple(warnings))
        answer = self._decide(question, "local-write", [(write.tool, write.path) for write in writes])
        return {
            write.path: self._apply(write, diff)
            if answer.approved and write.path not in answer.skipped
            else denial(answer)
            for write, diff in zip(writes, diffs, strict=True)
        }

    def _apply(self, write: FileWrite, diff: FileDiff) -> Outcome:
        self._stash_once()
        try:
            if any(self.workspace.resolve(name) != self.workspace.root / write.path for name in write.asked_as):
                raise RefusedError(f"{write.path} is no longer where the preview found it")
            self.journal.write(self.run, write.tool, self.workspace, write.path, write.before, write.after)
        except (RefusedError, OSError) as error:
            self.log(write.tool, write.path, "local-write", "refused", str(error))
            return Outcome(str(error), status="error")
        change = write.description or f"+{diff.added} −{diff.removed}"
        return Outcome(f"{write.path} ({change})", write.problem, diffs=(diff,))

    def _stash_once(self) -> None:
        if self._stashed or not stash.in_repository(self.workspace.root):
            return
        self._stashed = True
        try:
            ref = stash.create(self.workspace.root, run_name(self.run), self.front_end.check_stop)
        except (RefusedError, OSError) as error:
            text = f"No safety stash was stored ({error}). The journal can still undo this run."
            self.front_end.show(Notice(text, "warning"))
        else:
            self.journal.store.rows("UPDATE runs SET stash_ref = ? WHERE id = ?", ref, self.run)
