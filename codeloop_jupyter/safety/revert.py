"""Undoing journal entries. A revert is itself a run in the journal, so it can be undone too."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from ..errors import RefusedError
from ..events import FileDiff, Question
from ..text import plural
from .diffs import file_diff
from .files import MAX_JOURNALLED_BYTES, FileState, read_state, remove_empty_folders, same_state
from .gate import Gate
from .journal import Entry


@dataclass(frozen=True)
class Reverted:
    path: str
    # The entry that records the revert.
    entry: int


@dataclass(frozen=True)
class _Step:
    """Takes one file back across all of its entries."""

    entries: list[Entry]
    current: FileState | None
    target: FileState | None
    changed_since: bool

    @property
    def path(self) -> str:
        return self.entries[0].path

    def diff(self) -> FileDiff:
        return file_diff(self.path, self.current, self.target)


def _plan(gate: Gate, entries: list[Entry]) -> _Step:
    current = read_state(gate.workspace.locate(entries[0].path), MAX_JOURNALLED_BYTES)
    target = gate.journal.before(entries[0])
    edited_between = any(a.after_digest != b.before_digest for a, b in itertools.pairwise(entries))
    edited_after = not same_state(gate.journal.after(entries[-1]), current)
    return _Step(entries, current, target, (edited_between or edited_after) and not same_state(target, current))


def _confirmed(gate: Gate, steps: list[_Step]) -> list[_Step]:
    changed = [step for step in steps if step.changed_since]
    for step in steps:
        if not step.changed_since:
            gate.log("revert", step.path, "local-write", "ordered")
    if not changed:
        return steps
    subject = changed[0].path if len(changed) == 1 else plural(len(changed), "file")
    question = Question(
        f"{subject} changed since. Revert anyway?",
        explanation="Reverting also removes the later changes. The journal keeps them, so this can be undone.",
        diffs=tuple(step.diff() for step in changed),
        approve_label="Revert anyway",
        reject_label="Cancel",
    )
    answer = gate.ask(question, "local-write", [("revert", step.path) for step in changed])
    if not answer.approved:
        nobody = "" if answer.by_user else " Reverting it needs a yes, and nobody can answer here."
        raise RefusedError(f"Nothing was reverted: {subject} changed since.{nobody}")
    return [step for step in steps if step.path not in answer.skipped]


def revert(gate: Gate, entries: Sequence[Entry]) -> list[Reverted]:
    by_path: dict[str, list[Entry]] = {}
    for entry in entries:
        if entry.in_effect:
            by_path.setdefault(entry.path, []).append(entry)
    if not by_path:
        undone_by = entries[-1].reverted_by
        raise RefusedError(
            f"Already reverted. `codeloop revert {undone_by}` undoes that."
            if undone_by
            else "That write never reached the file."
        )
    steps = _confirmed(gate, [_plan(gate, group) for group in by_path.values()])
    done = []
    # Deletions first, newest first: they may empty a folder that an earlier entry made, or whose name is needed.
    for step in sorted(steps, key=lambda step: (step.target is not None, -step.entries[0].id)):
        entry_id = gate.journal.write(gate.run, "revert", gate.workspace, step.path, step.current, step.target)
        for entry in step.entries:
            gate.journal.mark_reverted(entry.id, entry_id)
        if step.target is None:
            remove_empty_folders(gate.workspace.root / step.path, step.entries[0].new_folders)
        done.append(Reverted(step.path, entry_id))
    return done
