"""`--once`: a cell whose task has finished shows its stored transcript and does not run again."""

import hashlib
from dataclasses import dataclass

from pydantic import TypeAdapter

from ..events import Answer, Event, FrontEnd, Question, append_event
from ..safety.store import open_store
from ..safety.workspace import Workspace
from .session import Session


@dataclass(frozen=True)
class _Finished:
    """The stored record of a run: its task's digest, its cell, and what was shown."""

    task: str
    cell: str
    events: list[Event]


class Once(FrontEnd):
    """Passes a run on to its front end, and keeps what was shown."""

    def __init__(self, session: Session, workspace: Workspace, task: str, front_end: FrontEnd) -> None:
        super().__init__(front_end.stop)
        self.command_prefix = front_end.command_prefix
        self._session = session
        self._workspace = workspace
        self._front_end = front_end
        self.had_nobody_to_ask = False
        digest = hashlib.sha256(task.encode(errors="replace")).hexdigest()
        self._record = _Finished(digest, session.host.running_cell(), [])

    def show(self, event: Event) -> None:
        append_event(self._record.events, event)
        self._front_end.show(event)

    def ask(self, question: Question) -> Answer:
        answer = self._front_end.ask(question)
        self.had_nobody_to_ask |= not answer.by_user
        return answer

    def stored(self) -> list[Event] | None:
        # nbclient names no cell, so there the task's text has to do.
        sql = """SELECT body FROM conversations JOIN conversation_items ON conversation = conversations.id
            WHERE workspace = ? AND kind = 'once' AND json_extract(body, '$.task') = ?
            AND (? = '' OR json_extract(body, '$.cell') IN ('', ?)) ORDER BY conversation_items.id DESC LIMIT 1"""
        body = open_store().value(
            sql, str(self._workspace.root), self._record.task, self._record.cell, self._record.cell
        )
        return TypeAdapter(_Finished).validate_json(body).events if body else None

    def keep(self) -> None:
        conversation = self._session.conversations.get(self._workspace)
        if conversation:
            conversation.keep("once", [self._record])
