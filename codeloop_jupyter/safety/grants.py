"""Answers that stand for a workspace: asked once, then remembered."""

from typing import Literal

from ..events import Question
from .gate import Gate
from .store import Store
from .workspace import Workspace

Kind = Literal["settings-file", "remote-host"]


def is_granted(store: Store, workspace: Workspace, kind: Kind, subject: str) -> bool:
    sql = "SELECT 1 FROM grants WHERE workspace = ? AND kind = ? AND subject = ?"
    return bool(store.value(sql, str(workspace.root), kind, subject))


def ask_once(gate: Gate, kind: Kind, subject: str, question: Question) -> bool:
    store = gate.journal.store
    if is_granted(store, gate.workspace, kind, subject):
        return True
    approved = gate.ask(question, "consent", [(kind, subject)]).approved
    if approved:
        store.rows("INSERT OR IGNORE INTO grants VALUES (?, ?, ?)", str(gate.workspace.root), kind, subject)
    return approved
