"""A conversation: what the model has been sent, stored as it grows."""

import dataclasses
import functools
import json
import sqlite3
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import TypeAdapter

from ..errors import UsageError
from ..messages import AssistantMessage, Message, ToolResult, ToolResults, UserMessage
from ..redaction import redact
from ..safety.store import Store, now
from ..safety.workspace import Workspace
from ..text import one_line
from .prompts import prompt

# An item of this kind says that the messages were made while the model could see data values.
_DATA = "data"


@dataclasses.dataclass
class _Mark:
    """An item whose kind says it all."""


@functools.cache
def _message_reader() -> TypeAdapter[Message]:
    return TypeAdapter(Message)


class Conversation:
    """The messages that go to the model, and the events that the user saw."""

    def __init__(self, store: Store, conversation_id: int, messages: Iterable[Message] = ()) -> None:
        self._store = store
        self.id = conversation_id
        self.messages = list(messages)
        # Sent before the first task, and never stored. None until it is made.
        self.workspace_map: str | None = None
        self._holds_data = False

    @classmethod
    def begin(cls, store: Store, workspace: Workspace, notebook: str, task: str) -> "Conversation":
        title = one_line(" ".join(redact(task).split()), 100)
        columns = {"workspace": str(workspace.root), "notebook": notebook, "title": title, "at": now()}
        return cls(store, store.insert("conversations", **columns))

    @classmethod
    def resume(cls, store: Store, conversation_id: int) -> "Conversation":
        conversation = cls(store, conversation_id)
        if not conversation.exists():
            raise UsageError("That conversation has been deleted.")
        conversation.messages = [_message_reader().validate_python(item) for item in conversation.items("message")]
        conversation._holds_data = bool(conversation.items(_DATA))
        conversation.answer_open_calls("the session ended before this call finished")
        return conversation

    def exists(self) -> bool:
        return bool(self._store.value("SELECT 1 FROM conversations WHERE id = ?", self.id))

    def items(self, kind: str) -> list[Any]:
        sql = "SELECT body FROM conversation_items WHERE conversation = ? AND kind = ? ORDER BY id"
        return [json.loads(row["body"]) for row in self._store.rows(sql, self.id, kind)]

    def keep(self, kind: str, items: Iterable[Any]) -> None:
        try:
            with self._store.transaction():
                self._store.rows("UPDATE conversations SET at = ? WHERE id = ?", now(), self.id)
                for item in items:
                    body = json.dumps(dataclasses.asdict(item))
                    self._store.insert("conversation_items", conversation=self.id, kind=kind, body=body)
        except sqlite3.IntegrityError:
            pass  # Deleted from elsewhere during this run, and so meant to stay deleted.

    def add(self, message: Message) -> None:
        self.messages.append(message)
        self.keep("message", [message])

    def rewrite(self, messages: Iterable[Message]) -> None:
        """Change what the model is sent from now on. What the user was shown stays."""
        self.messages = list(messages)
        with self._store.transaction():
            self._forget("message")
            self.keep("message", self.messages)

    def with_map(self, messages: Sequence[Message]) -> tuple[Message, ...]:
        """The messages, with the map of the workspace before the user's first."""
        for position, message in enumerate(messages):
            if self.workspace_map and isinstance(message, UserMessage):
                text = prompt("workspace_map", map=self.workspace_map, task=message.text)
                return (*messages[:position], dataclasses.replace(message, text=text), *messages[position + 1 :])
        return tuple(messages)

    def may_hold_data(self) -> None:
        if not self._holds_data:
            self._holds_data = True
            self.keep(_DATA, [_Mark()])

    def withhold_data(self) -> bool:
        """Keep only the user's own words, as calls and answers quote results. Returns whether anything went."""
        if not self._holds_data:
            return False
        before = self.messages
        kept: list[Message] = []
        for message in before:
            if isinstance(message, UserMessage):
                kept.append(UserMessage(message.text))  # An image may show data too.
            elif not kept or isinstance(kept[-1], UserMessage):
                kept.append(AssistantMessage(prompt("withheld")))
        with self._store.transaction():
            self.rewrite(kept)
            self._forget(_DATA)
        self._holds_data = False
        return kept != before

    def _forget(self, kind: str) -> None:
        self._store.rows("DELETE FROM conversation_items WHERE conversation = ? AND kind = ?", self.id, kind)

    def answer_open_calls(self, reason: str) -> None:
        """Providers reject a conversation in which a call has no result."""
        if not self.messages:
            return
        last = self.messages[-1]
        if isinstance(last, AssistantMessage) and last.calls:
            self.add(ToolResults(tuple(ToolResult(c.id, c.name, f"error: {reason}", True) for c in last.calls)))
