"""The tools that list names: list_dir and glob."""

import os
import re
from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from ..safety.walk import walk
from ..text import one_line, plural
from .base import Tool, ToolContext

MAX_NAMES = 500
_MAX_BRACE_CHOICES = 200


def glob_matcher(pattern: str, *, any_folder: bool = False) -> Callable[[str], bool]:
    """With `any_folder`, a pattern with no slash matches a file's name at every depth."""
    import regex
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.FORCEUNIX
    if any_folder:
        flags |= glob.MATCHBASE
    try:
        expressions, _ = glob.translate(pattern.removeprefix("./"), flags=flags, limit=_MAX_BRACE_CHOICES)
        compiled = regex.compile("|".join(expressions))
    except Exception as error:  # wcmatch keeps the class of its limit error private.
        raise RefusedError(f"the pattern cannot be used: {error}") from None

    def matches(path: str) -> bool:
        try:
            return bool(compiled.match(path, timeout=0.5))
        except TimeoutError:
            raise RefusedError("the pattern takes too long. Use fewer stars") from None

    return matches


def _names(summary: str, names: list[str]) -> Outcome:
    rows = [one_line(name) for name in sorted(names)[:MAX_NAMES]]
    if len(names) > MAX_NAMES:
        rows.append(f"[{len(names) - MAX_NAMES:,} more. Narrow it down with a glob pattern.]")
    return Outcome(summary, "\n".join(rows))


class ListDir(Tool):
    """List one folder. Folders end in /."""

    name: ClassVar[str] = "list_dir"
    risk: ClassVar[Risk] = "read"

    path: str = "."

    def prepare(self, context: ToolContext) -> Action:
        location, path = context.resolve(self.path)
        if not location.exists():
            raise RefusedError(f"{path} does not exist")
        if not location.is_dir():
            raise RefusedError(f"{path} is not a folder")

        def run() -> Outcome:
            children = os.scandir(context.workspace.resolve(self.path))
            names = [f"{child.name}/" if os.path.isdir(child) else child.name for child in children]  # noqa: PTH112
            return _names(f"{path} → {plural(len(names), 'entry', 'entries')}", names)

        return Action("read", f"List {path}", run)


class Glob(Tool):
    """Find files by a pattern such as src/**/*.{py,md}."""

    name: ClassVar[str] = "glob"
    risk: ClassVar[Risk] = "read"

    pattern: str = Field(min_length=1)

    def prepare(self, context: ToolContext) -> Action:
        context.resolve(self.pattern)
        matches = glob_matcher(self.pattern)
        # Only the folder before the first wildcard needs walking, even if it is an ignored one.
        base = re.split(r"[*?\[{\\]", self.pattern.removeprefix("./"))[0].rpartition("/")[0]

        def run() -> Outcome:
            start, real_base = context.resolve(base)
            found = walk(context.workspace, context.check_stop, start)
            files = [path for path, child in found if not child.is_dir(follow_symlinks=False)]
            if base:  # As the pattern spells it, which may be through a link.
                files = [base + path.removeprefix(real_base) for path in files]
            names = list(filter(matches, files))
            return _names(f"{one_line(self.pattern)} → {plural(len(names), 'file')}", names)

        return Action("read", f"Find files matching {self.pattern}", run)
