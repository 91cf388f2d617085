"""todo: the model's list of steps, shown to the user."""

import re
from typing import ClassVar

from pydantic import field_validator

from ..errors import RefusedError
from ..events import TodoItem, TodoList, TodoStatus
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..settings import Settings
from .base import Tool, ToolContext

MAX_ITEMS = 50
MAX_ITEM_LENGTH = 500
_MARK = re.compile(r"\s*(?:[-*] *)?\[([ xX>]?)\]\s*")
_STATUS_OF_MARK: dict[str, TodoStatus] = {"x": "done", "X": "done", ">": "active"}
_MARK_OF_WORD = {"done": "x", "completed": "x", "active": ">", "in_progress": ">"}


def _as_line(item: object) -> object:
    """Many models are trained to send each item as an object with a status."""
    if not isinstance(item, dict):
        return item
    text = item.get("text") or item.get("content")
    if not isinstance(text, str):
        return item
    return f"[{_MARK_OF_WORD.get(str(item.get('status')), ' ')}] {text}"


def _parsed(line: str) -> TodoItem:
    mark = _MARK.match(line)
    if mark is None:
        return TodoItem(line.strip(), "pending")
    return TodoItem(line[mark.end() :].strip(), _STATUS_OF_MARK.get(mark[1], "pending"))


class Todo(Tool):
    """Show your to-do list for a long task. Mark items [x] done or [>] current."""

    name: ClassVar[str] = "todo"
    risk: ClassVar[Risk] = "read"

    items: list[str]

    @field_validator("items", mode="before")
    @classmethod
    def _objects_as_lines(cls, items: object) -> object:
        if isinstance(items, list):
            return list(map(_as_line, items))
        return items

    @classmethod
    def why_unavailable(cls, settings: Settings) -> str:
        if settings.mode == "ask":
            return "ask mode only answers"
        return ""

    def prepare(self, context: ToolContext) -> Action:
        if len(self.items) > MAX_ITEMS or any(len(line) > MAX_ITEM_LENGTH for line in self.items):
            raise RefusedError(f"a list may have {MAX_ITEMS} items of {MAX_ITEM_LENGTH} characters")
        items = tuple(item for item in map(_parsed, self.items) if item.text)

        def run() -> Outcome:
            context.front_end.show(TodoList(items))
            done = [item for item in items if item.status == "done"]
            return Outcome(f"{len(done)} of {len(items)} done")

        return Action("read", "Show a to-do list", run)
