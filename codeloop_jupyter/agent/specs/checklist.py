"""Reads and ticks the checklist in a tasks.md, as Spec Kit, a model or a person writes it."""

import itertools
import re
from dataclasses import dataclass

from markdown_it import MarkdownIt

from ...errors import UsageError

_ITEM = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]*)?\[(?P<mark>[ \t]*[xX✓✔]?[ \t]*)](?![(:])\s*(?P<text>\S.*)")
_ID = re.compile(r"(?:\[\w+] *){0,3}[*_`(\[]*(?:task +)?T-?(\d{1,9})\b", re.IGNORECASE)
SELECTOR = re.compile(r"(?:T-?|#)?(\d{1,9})", re.IGNORECASE)


@dataclass(frozen=True)
class Task:
    """One item of the checklist."""

    number: int
    text: str
    done: bool
    # From 0.
    line: int

    @property
    def id(self) -> str:
        return f"T{self.number:03}"


def read_tasks(text: str) -> list[Task]:
    """Where any item has an id, indented ones without are notes on it. The others take the next free numbers."""
    hidden = {
        line
        for token in MarkdownIt().parse(text)
        if token.map and (token.type == "fence" or (token.type == "html_block" and "<!--" in token.content[:8]))
        for line in range(*token.map)
    }
    matches = enumerate(map(_ITEM.match, text.split("\n")))
    items = [(line, item) for line, item in matches if item and line not in hidden]
    ids = [_ID.match(item["text"]) for _, item in items]
    numbers = [int(found[1]) for found in ids if found]
    free = itertools.count(max(numbers, default=0) + 1)
    tasks = []
    for (line, item), found in zip(items, ids, strict=True):
        is_note = numbers and not found and item[0][0].isspace()
        if not is_note:
            number = int(found[1]) if found else next(free)
            tasks.append(Task(number, item["text"].strip(), bool(item["mark"].strip()), line))
    return tasks


def choose(tasks: list[Task], selector: str | None, path: str) -> Task | None:
    """The task that the user named, or else the first open one. None where all are done."""
    if not tasks:
        raise UsageError(f"{path} has no tasks. A task is a line such as: - [ ] T001 Add the parser")
    if selector is None:
        return next((task for task in tasks if not task.done), None)
    wanted = SELECTOR.fullmatch(selector)
    if not wanted:
        raise UsageError(f"{selector!r} is not a task's id, such as T003.")
    found = [task for task in tasks if task.number == int(wanted[1])]
    if not found:
        first, last = (end(tasks, key=lambda task: task.number).id for end in (min, max))
        raise UsageError(f"{path} has no task {selector}. Its tasks run from {first} to {last}.")
    if len(found) > 1:
        lines = " and ".join(str(task.line + 1) for task in found[:2])
        raise UsageError(f"{path} has {found[0].id} more than once, on lines {lines}. Renumber one.")
    if found[0].done:
        raise UsageError(f"{found[0].id} is ticked already. To do it again, clear its box in {path}.")
    return found[0]


def ticked(text: str, task: Task) -> str | None:
    """The text with the task ticked, wherever it stands by now. None where it is no longer open."""
    same = [now for now in read_tasks(text) if now.text == task.text and not now.done]
    if not same:
        return None
    lines = text.split("\n")
    line = min(same, key=lambda now: abs(now.line - task.line)).line
    item = _ITEM.match(lines[line])
    assert item
    lines[line] = f"{lines[line][: item.start('mark')]}x{lines[line][item.end('mark') :]}"
    return "\n".join(lines)
