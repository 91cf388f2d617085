"""The files of a task as a model writes them out one by one, and what to make of each reply."""

import re

from rapidfuzz.distance import Indel

from ...errors import RefusedError
from ...events import FrontEnd, Notice
from ...tools.syntax import introduced_error
from ..replies import UnchangedError
from .excerpt import excerpt
from .fences import file_in
from .python_merge import undefined_names, with_lost_code

# With one of these words in the task, code that is missing from a reply may be meant to go.
_TAKES_AWAY = re.compile(
    r"\b(remove|delete|drop|rename|replace|move|inline|merge|extract|rewrite|refactor|split|get rid)\b(?![.(])",
    re.IGNORECASE,
)
_EXAMPLES = re.compile(r"^# *(?:example|usage|test)\b.*", re.IGNORECASE | re.MULTILINE)


class Rewrite:
    """The drafts of one single-shot edit."""

    def __init__(self, task: str, texts: dict[str, str], new: list[str], front_end: FrontEnd) -> None:
        self._task = task
        self._front_end = front_end
        self.paths = [*new, *texts]
        # As they are on disk, and as the replies so far leave them.
        self.texts = texts
        self._drafts = dict(texts)
        self._doubted: set[str] = set()

    def others(self, path: str) -> dict[str, str]:
        return {other: text for other, text in self._drafts.items() if other != path}

    def read(self, path: str, reply: str) -> str:
        """The file's new text; empty where it stays as it is. Raises RefusedError for a reply that is of no use."""
        old = self.texts.get(path)
        text = file_in(reply, path, old or "")
        if old is not None and self._is_another_file(path, text):
            return ""
        lost: list[str] = []
        if old and self._may_be_in_parts(path):
            text, lost = with_lost_code(old, _without_examples(text, old, self._task))
        if old is not None and _content(text) == _content(old):
            if len(self.paths) == 1:
                raise UnchangedError(f"that is {path} as it was, without the change")
            return ""
        error = introduced_error(path, old, text)
        if error:
            raise RefusedError(error.replace("This introduces", "it has", 1))
        self._doubt_names(path, text)
        if lost:
            self._front_end.show(Notice(f"The reply left out {', '.join(lost)}. CodeLoop keeps that code as it is."))
        self._drafts[path] = text
        return text

    def excerpt(self, path: str) -> str | None:
        """A part of the task's only file, such that `read` can put a changed form of it in its place."""
        if self.paths == [path] and path in self.texts and self._may_be_in_parts(path):
            return excerpt(self.texts[path], self._task.replace(path, ""))
        return None

    def _may_be_in_parts(self, path: str) -> bool:
        return path.endswith(".py") and not _TAKES_AWAY.search(re.sub(r"\w*\.\w+|`[^`]*`", "", self._task))

    def _is_another_file(self, path: str, text: str) -> bool:
        """Asked for a file that needs no change, a small model repeats one that does."""
        likeness = {other: Indel.normalized_similarity(text, draft) for other, draft in self._drafts.items()}
        return max(likeness.values()) > max(likeness[path], 0.6)

    def _doubt_names(self, path: str, text: str) -> None:
        """Once only, as a name may come from elsewhere, like a notebook's `spark`."""
        if not path.endswith(".py") or path in self._doubted:
            return
        missing = sorted(undefined_names(text) - undefined_names(self.texts.get(path, "")))
        if missing:
            self._doubted.add(path)
            raise RefusedError(f"{path} uses {', '.join(missing[:5])} without importing or defining it")


def _content(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.strip()]


def _without_examples(text: str, old: str, task: str) -> str:
    """A small model likes to end with calls that show its work, and they would run on every import."""
    found = _EXAMPLES.search(text)
    if not found or _EXAMPLES.search(old) or re.search("example|usage|test|demo|main", task, re.IGNORECASE):
        return text
    statements = {line for line in _content(text[found.end() :]) if not line[0].isspace()}
    is_more = any(line.startswith(("def ", "async ", "class ")) for line in statements) or statements & {*_content(old)}
    if is_more:
        return text
    return text[: found.start()].rstrip() + "\n"
