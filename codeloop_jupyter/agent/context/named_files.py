"""Finds the files that a task names, for a model that cannot look for them itself."""

import re
from pathlib import PurePosixPath

from ...errors import RefusedError, UsageError
from ...safety.walk import walk
from ...tools import ToolContext
from .clues import without_frames

_MAX_FILES = 5
_CANDIDATE = re.compile(r"[`\"]([^`\"\n]{1,200})[`\"]|([\w./\\-]+)")
# Without one of these endings, a dotted word that is no file is more likely `np.array` or `e.g`.
_NEW_FILE = re.compile(r"\w\.(py|md|txt|json|toml|ya?ml|sql|sh|[jt]sx?|html|css|xml|cls|trigger|r|jl)$", re.IGNORECASE)


def names_any_file(task: str, context: ToolContext) -> bool:
    """A file that only a traceback passes through does not count."""
    existing, new = named_files(without_frames(task), context)
    return bool(existing or new)


def named_files(task: str, context: ToolContext) -> tuple[list[str], list[str]]:
    """The existing files and the new ones, as workspace paths, in the task's order."""
    here = context.folder
    existing = []
    missing = []
    for match in _CANDIDATE.finditer(task):
        name = (match[1] or match[2]).rstrip(".").replace("\\", "/")
        name = name.removeprefix(f"{context.workspace.root.as_posix()}/")
        try:
            places = [context.resolve(path) for path in (str(here / name), name)]
            found = [path for location, path in places if location.is_file()]
        except (RefusedError, OSError) as error:
            if _NEW_FILE.search(name) and not name.startswith("//"):
                raise UsageError(str(error)) from None
            continue
        if found:
            existing.append(found[0])
        elif _NEW_FILE.search(name):
            missing.append(name)

    new = []
    for name, matches in _files_ending_in(missing, context).items():
        if len(matches) > 1:
            raise UsageError(f"Several files are named {name}: {', '.join(matches[:5])}. Give the path of one.")
        existing += matches
        if not matches:
            new.append(str(here / name))
    existing = list(dict.fromkeys(existing))
    if len(existing) > _MAX_FILES:
        raise UsageError(f"A single-shot edit takes {_MAX_FILES} files at most; this task names {len(existing)}.")
    return sorted(existing, key=lambda path: task.lower().find(PurePosixPath(path).name.lower())), new


def _files_ending_in(names: list[str], context: ToolContext) -> dict[str, list[str]]:
    if not names:
        return {}
    files = [path for path, entry in walk(context.workspace, context.check_stop) if entry.is_file()]
    return {name: [path for path in files if f"/{path.lower()}".endswith(f"/{name.lower()}")] for name in names}
