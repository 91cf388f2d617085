"""The one road from a prepared action to its effect: ask, audit, journal, apply."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import RefusedError, StoppedError
from ..events import Answer, FileDiff, FrontEnd, Notice, Question
from ..host import Host
from ..settings import Settings
from ..text import one_line, plural
from . import policy, stash
from .actions import Action, Outcome, RedGate
from .audit import AuditLog, Decision
from .capture import BLIND_SPOTS, Capture
from .cells import CellWrite, write_cell
from .editors import Editors
from .journal import Entry, Journal, run_name
from .proposals import Write, as_answered, for_card, preview
from .store import Store
from .workspace import Workspace

_MAX_CAPTURED_DIFFS = 20
_VERBS = {"create": "Create", "modify": "Change", "delete": "Delete"}


@dataclass
class SessionGrants:
    """What the user has allowed for the rest of the session."""

    local_writes: bool = False


def denial(answer: Answer) -> Outcome:
    if not answer.by_user:
        return Outcome("this needs approval, and nobody can answer here.", status="denied")
    reason = f" Their reason: {answer.reason}" if answer.reason else ""
    return Outcome(f"user declined this tool call.{reason}", status="denied")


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
        session_grants: SessionGrants,
        title: str,
        host: Host,
    ) -> None:
        self.host, self.editors = host, Editors(host, workspace)
        self.workspace, self.settings, self.front_end = workspace, settings, front_end
        self.journal, self._audit = Journal(store), AuditLog(store)
        self._session_grants, self._title, self._stashed = session_grants, title, False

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
        self._session_grants.local_writes |= remember
        reason = "don't ask again this session" if remember else answer.reason
        for tool, what in subjects:
            approved = answer.approved and what not in answer.skipped
            adjusted = "edited by the user" * (what in answer.edited) or "in part" * (what in answer.skipped_hunks)
            self.log(
                tool, what, risk, "approved" if approved else "denied", "; ".join(filter(None, (adjusted, reason)))
            )
        return answer

    def _decide(self, question: Question, risk: policy.Risk, subjects: Sequence[tuple[str, str]]) -> Answer:
        remembered = self._session_grants.local_writes
        if question.warnings or policy.must_ask(risk, self.settings, remembered=remembered):
            can_remember = risk == "local-write" and not (question.warnings or self.settings.force_approvals)
            return self.ask(replace(question, can_remember=can_remember), risk, subjects)
        because = "don't ask again this session" if remembered and risk != "read" else self.settings.approval
        for tool, what in subjects:
            self.log(tool, what, risk, "allowed", because)
        return Answer(True)

    def perform(self, tool: str, action: Action) -> Outcome:
        explanation = f"{action.explanation} {BLIND_SPOTS}" if action.changes_files else action.explanation
        if unsaved := self.editors.unsaved_text_files() if action.changes_files else []:
            explanation += f" Your unsaved edits to {', '.join(unsaved)} are saved first."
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
        self.editors.save(unsaved)
        run = functools.partial(self._run_and_capture, tool, action) if action.changes_files else action.run
        # The capture goes along, or it would claim what a cell writes while this waits its turn.
        return self.host.in_kernel(run, self.front_end) if action.in_kernel else run()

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
        self.editors.reload(entry.path for entry in self.journal.entries(self.run) if entry.id >= ids[0])
        diffs = tuple(self.journal.diff(self.journal.entry(entry)) for entry in ids[:_MAX_CAPTURED_DIFFS])
        return replace(outcome, summary=f"{outcome.summary}, {plural(len(ids), 'file')} changed", diffs=diffs)

    def write(self, writes: Sequence[Write], *, ordered: bool = False) -> dict[str, Outcome]:
        """Ask about all the writes on one card, and make those approved. Returns an outcome for each one's key.

        Writes that the user `ordered` by name need no card.
        """
        diffs = list(map(preview, writes))
        if ordered:
            answer = Answer(True)
            for write in writes:
                self.log(write.tool, write.key, "local-write", "ordered")
        else:
            subjects = [(write.tool, write.key) for write in writes]
            answer = self._decide(self._write_question(writes, diffs), "local-write", subjects)
        return {
            write.key: self._apply(write, diff, answer)
            if answer.approved and write.key not in answer.skipped
            else denial(answer)
            for write, diff in zip(writes, diffs, strict=True)
        }

    def _write_question(self, writes: Sequence[Write], diffs: list[FileDiff]) -> Question:
        warnings = [text for w in writes for text in policy.write_warnings(w.path, *w.asked_as)]
        warnings += [text for w in writes for text in policy.shadow_warnings(self.workspace.root / w.path)]
        title = f"Change {plural(len({write.path for write in writes}), 'file')}"
        if len(writes) == 1:
            title = f"{_VERBS[diffs[0].change]} {writes[0].key}"
        elif all(isinstance(write, CellWrite) for write in writes):
            title = f"Change {plural(len(writes), 'cell')}"
        return Question(title, "action", diffs=tuple(map(for_card, writes, diffs)), warnings=tuple(warnings))

    def _apply(self, write: Write, diff: FileDiff, answer: Answer) -> Outcome:
        self._stash_once()
        try:
            write, adjustment = as_answered(write, answer)
            if any(self.workspace.resolve(name) != self.workspace.root / write.path for name in write.asked_as):
                raise RefusedError(f"{write.path} is no longer where the preview found it")
            if isinstance(write, CellWrite):
                write_cell(self.journal, self.run, self.host, self.workspace, write)
            else:
                before = self.editors.saved_before(write)
                self.journal.write(self.run, write.tool, self.workspace, write.path, before, write.after)
                self.editors.reload([write.path])
        except (RefusedError, OSError) as error:
            self.log(write.tool, write.key, "local-write", "refused", str(error))
            return Outcome(str(error), status="error")
        diff = preview(write) if adjustment else diff
        description, problem = ("", "") if isinstance(write, CellWrite) else (write.description, write.problem)
        summary = f"{write.key} ({description or f'+{diff.added} −{diff.removed}'})"
        return Outcome(summary, f"{adjustment}\n{problem}".strip(), diffs=(diff,))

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
