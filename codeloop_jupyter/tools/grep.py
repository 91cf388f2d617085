import shutil
from pathlib import Path
from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..redaction import redact
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk, is_likely_secret
from ..text import one_line, plural, visible
from .base import Tool, ToolContext
from .search import Search, UnsupportedPatternError

MAX_ROWS = 100
_MAX_ROW_CHARACTERS = 300
_MAX_PATTERN_LENGTH = 2000


class Grep(Tool):
    """Search file contents with a regular expression. Returns path:line:text rows."""

    name: ClassVar[str] = "grep"
    risk: ClassVar[Risk] = "read"

    pattern: str = Field(min_length=1, max_length=_MAX_PATTERN_LENGTH)
    path: str = Field(".", description="A folder or a file")
    glob: str | None = Field(None, description="Only files like this, such as *.py")

    def prepare(self, context: ToolContext) -> Action:
        location, path = context.resolve(self.path)
        if not (location.is_dir() or location.is_file()):
            raise RefusedError(f"{path} does not exist")
        if is_likely_secret(self.path) or is_likely_secret(path):
            raise RefusedError(f"grep skips {path}, which is likely to hold secrets. file_read asks the user")
        title = f"Search {path} for /{self.pattern}/"
        return Action("read", title, lambda: self._search(context, context.workspace.resolve(self.path)))

    def _search(self, context: ToolContext, start: Path) -> Outcome:
        search = Search(context, self.pattern, start, self.glob, MAX_ROWS + 1)
        try:
            ripgrep = shutil.which("rg")
            hits = search.with_ripgrep(ripgrep) if ripgrep else search.in_python()
        except UnsupportedPatternError:
            hits = search.in_python()
        # Redacted before it is shortened, since half a secret is not recognised.
        rows = [
            f"{one_line(path)}:{number}:{visible(redact(text[:8000]))[:_MAX_ROW_CHARACTERS]}"
            for path, number, text in sorted(hits)[:MAX_ROWS]
        ]
        count = plural(len(rows), "match", "matches")
        if len(hits) > MAX_ROWS:
            count = f"more than {count}"
            rows.append("[There are more. Narrow the pattern, the path or the glob.]")
        return Outcome(f"/{one_line(self.pattern)}/ → {count}", "\n".join(rows))
