"""Finds the files that a task names, for a model that cannot look for them itself."""

import re
from pathlib import PurePosixPath

from ...errors import RefusedError, UsageError
from ...safety.walk import walk
from ...tools import ToolContext

_MAX_FILES = 5
_CANDIDATE = re.compile(r"[`\"]([^`\"\n]{1,200})[`\"]|([\w./\\-]+)")
# Without one of these endings, a dotted word that is no file is more likely `np.array` or `e.g`.
_NEW_FILE = re.compile(r"\w\.(py|md|txt|json|toml|ya?ml|sql|sh|[jt]sx?|html|css|xml|cls|trigger|r|jl)$", re.IGNORECASE)


def named_files(task: str, context: ToolContext) -> tuple[list[str], list[str]]:
    """The existing files and the new ones, as workspace paths, in the task's order."""
    workspace, folder = context.workspace, context.host.folder().resolve()
    here = workspace.relative(folder) if folder.is_relative_to(workspace.root) else "."
    existing: dict[str, None] = {}
    missing: list[str] = []
    for match in _CANDIDATE.finditer(task):
        name = (match[1] or match[2]).rstrip(".").replace("\\", "/").removeprefix(f"{workspace.root.as_posix()}/")
        try:
            places = [context.resolve(path) for path in (str(PurePosixPath(here, name)), name)]
            found = next((path for location, path in places if location.is_file()), None)
        except (RefusedError, OSError) as error:
            if _NEW_FILE.search(name) and not name.startswith("//"):
                raise UsageError(str(error)) from None
            continue
        if found:
            existing[found] = None
        elif _NEW_FILE.search(name):
            missing.append(name)

    new = []
    everything = [path for path, child in walk(workspace, context.check_stop) if child.is_file()] if missing else []
    for name in dict.fromkeys(missing):
        matches = [path for path in everything if f"/{path.lower()}".endswith(f"/{name.lower()}")]
        if len(matches) > 1:
            raise UsageError(f"Several files are named {name}: {', '.join(matches[:5])}. Give the path of one.")
        existing.update(dict.fromkeys(matches))
        if not matches:
            new.append(str(PurePosixPath(here, name)))
    if len(existing) > _MAX_FILES:
        raise UsageError(f"A single-shot edit takes {_MAX_FILES} files at most; this task names {len(existing)}.")
    return sorted(existing, key=lambda path: task.lower().find(PurePosixPath(path).name.lower())), new
