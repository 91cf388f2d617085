"""grep: searches the files' contents."""

import shutil
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk, is_likely_secret
from ..text import one_line, plural, visible
from .base import MAX_RESULT_BYTES, Tool, ToolContext
from .search import Hit, Search, UnsupportedPatternError

MAX_ROWS = 100
MAX_CONTEXT_LINES = 20
_MAX_ROW_CHARACTERS = 300
_MAX_PATTERN_LENGTH = 2000


class Grep(Tool):
    """Search file contents with a regular expression. Returns path:line:text rows."""

    name: ClassVar[str] = "grep"
    risk: ClassVar[Risk] = "read"

    pattern: str = Field(min_length=1, max_length=_MAX_PATTERN_LENGTH)
    path: str = Field(".", description="A folder or a file")
    glob: str | None = Field(None, description="Only files like this, such as *.py")
    context: int = Field(0, ge=0, description="Lines around")
    ignore_case: bool = False

    def prepare(self, context: ToolContext) -> Action:
        location, path = context.resolve(self.path)
        if not (location.is_dir() or location.is_file()):
            raise RefusedError(f"{path} does not exist")
        if is_likely_secret(self.path) or is_likely_secret(path):
            raise RefusedError(f"grep skips {path}, which is likely to hold secrets. file_read asks the user")
        title = f"Search {path} for /{self.pattern}/"
        return Action("read", title, lambda: self._search(context, context.workspace.resolve(self.path)))

    def _search(self, context: ToolContext, start: Path) -> Outcome:
        around = min(self.context, MAX_CONTEXT_LINES)
        search = Search(context, self.pattern, start, self.glob, MAX_ROWS + 1, around, self.ignore_case)
        try:
            ripgrep = shutil.which("rg")
            if ripgrep:
                hits = search.with_ripgrep(ripgrep)
            else:
                hits = search.in_python()
        except UnsupportedPatternError:
            hits = search.in_python()
        rows, shown = _rows(hits[:MAX_ROWS], with_gaps=around > 0)
        count = plural(shown, "match", "matches")
        if len(hits) > shown:
            count = f"more than {count}"
            rows.append("[There are more. Narrow the pattern, the path or the glob.]")
        return Outcome(f"/{one_line(self.pattern)}/ → {count}", "\n".join(rows))


def _rows(hits: list[Hit], *, with_gaps: bool) -> tuple[list[str], int]:
    """As grep prints them: `path:line:text` for a match, `path-line-text` around it. Also how many hits fit."""
    matching = {(hit.path, hit.line) for hit in hits}
    rows: list[str] = []
    size = 0
    last_path = ""
    last_line = 0
    for count, hit in enumerate(hits):
        for line, text in hit.excerpt.items():
            if hit.path == last_path and line <= last_line:
                continue
            if with_gaps and rows and (hit.path, line) != (last_path, last_line + 1):
                rows.append("--")
            mark = ":" if (hit.path, line) in matching else "-"
            rows.append(f"{one_line(hit.path)}{mark}{line}{mark}{visible(text)[:_MAX_ROW_CHARACTERS]}")
            size += len(rows[-1])
            last_path = hit.path
            last_line = line
        if size > MAX_RESULT_BYTES:
            return rows, count + 1
    return rows, len(hits)
