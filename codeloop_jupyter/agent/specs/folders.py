"""Features as Spec Kit lays them out: specs/NAME/ with spec.md, plan.md and tasks.md."""

import difflib
import re
from pathlib import Path

from ...errors import UsageError
from ...safety.workspace import Workspace

FOLDER = "specs"
DOCUMENTS = ("spec", "plan", "tasks")
_NUMBERED = re.compile(r"(\d{1,6})-(?!\d{6}-)(.*)")
_FILLER = "a an the to for of in on at by with and or i we want need add let should can so that please new"
_NAME_WORDS = 4
_MAX_NAME = 60


def document(feature: str, kind: str) -> str:
    return f"{FOLDER}/{feature}/{kind}.md"


def _folders(workspace: Workspace) -> list[Path]:
    parent = workspace.resolve(FOLDER)
    if not parent.is_dir():
        return []
    return sorted(child for child in parent.iterdir() if child.is_dir())


def features(workspace: Workspace) -> list[str]:
    """The one that was worked on last comes first."""

    def touched(folder: Path) -> int:
        files = (folder / f"{kind}.md" for kind in DOCUMENTS)
        return max((file.stat().st_mtime_ns for file in files if file.is_file()), default=0)

    found = sorted(((touched(folder), folder.name) for folder in _folders(workspace)), reverse=True)
    return [name for time, name in found if time]


def match(word: str, names: list[str]) -> str | None:
    """A feature by its folder's name or path, its number, or its name without the number."""
    word = re.sub(rf"^(.*/)?{FOLDER}/|/(\w+\.md)?$", "", word.replace("\\", "/")).lower()

    def is_short_for(name: str) -> bool:
        parts = _NUMBERED.fullmatch(name.lower())
        return bool(parts and word in (parts[1], str(int(parts[1])), parts[2]))

    found = [name for name in names if name.lower() == word] or list(filter(is_short_for, names))
    if len(found) > 1:
        raise UsageError(f"{word} could mean {' or '.join(sorted(found)[:4])}. Give the whole name.")
    return found[0] if found else None


def find(workspace: Workspace, word: str | None) -> str:
    names = features(workspace)
    if not names:
        raise UsageError(
            f"There is no feature in {FOLDER}/ yet. Begin with `codeloop spec DESCRIPTION`, "
            "or put `run` before words that are a task."
        )
    if word is None:
        return names[0]
    found = match(word, names)
    if found:
        return found
    close = difflib.get_close_matches(word, names, 1)
    hint = f"Did you mean {close[0]}?" if close else f"The latest: {', '.join(names[:5])}."
    raise UsageError(f"There is no feature named {word} in {FOLDER}/. {hint}")


def new_name(workspace: Workspace, description: str, chosen: str | None) -> str:
    """The user's own name, which may be an existing feature's, or else the next number and a few words."""
    if chosen is not None:
        existing = match(chosen, features(workspace))
        if existing:
            return existing
        if not re.fullmatch(r"\w[\w .-]*(?<![ .])", chosen) or len(chosen) > _MAX_NAME:
            raise UsageError(f"A feature's name has up to {_MAX_NAME} letters, digits and hyphens, such as csv-export.")
        return "-".join(chosen.split())
    matches = (_NUMBERED.fullmatch(folder.name) for folder in _folders(workspace))
    numbers = (int(parts[1]) for parts in matches if parts)
    words = [word for word in re.findall(r"[^\W_]+", description[:1000].lower()) if word not in _FILLER.split()]
    return f"{max(numbers, default=0) + 1:03}-{'-'.join(words[:_NAME_WORDS])[:_MAX_NAME].rstrip('-') or 'feature'}"
