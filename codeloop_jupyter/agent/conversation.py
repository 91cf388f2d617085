"""A conversation: what the model has been sent, stored as it grows."""

import dataclasses
import functools
import json
import sqlite3
from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter

from ..errors import UsageError
from ..messages import AssistantMessage, Message, ToolResult, ToolResults
from ..redaction import redact
from ..safety.store import Store, now
from ..safety.workspace import Workspace
from ..text import one_line


@functools.cache
def _message_reader() -> TypeAdapter[Message]:
    return TypeAdapter(Message)


class Conversation:
    def __init__(self, store: Store, conversation_id: int, messages: Iterable[Message] = ()) -> None:
        self._store, self.id, self.messages = store, conversation_id, list(messages)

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

    def answer_open_calls(self, reason: str) -> None:
        """Providers reject a conversation in which a call has no result."""
        if self.messages and isinstance(last := self.messages[-1], AssistantMessage) and last.calls:
            self.add(ToolResults(tuple(ToolResult(c.id, c.name, f"error: {reason}", True) for c in last.calls)))
