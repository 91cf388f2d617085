"""Lists a workspace's files as a developer sees them: without ignored files, dependencies or build output."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from ..errors import RefusedError
from ..settings import home
from ..text import decode
from .workspace import Workspace

SKIPPED_FOLDERS = (".git", "node_modules", "dist", ".ipynb_checkpoints", "__pycache__", ".venv")

# A folder's prefix, and the rules of its ignore file.
_Rules = tuple[tuple[str, GitIgnoreSpec], ...]


# Ignore files already read, by location.
IgnoreFiles = dict[Path, GitIgnoreSpec | None]


def _read_ignore_file(file: Path) -> GitIgnoreSpec | None:
    try:
        lines = decode(file.read_bytes()).text.splitlines() if file.is_file() else []
    except (OSError, RefusedError):
        return None
    usable = list(filter(_is_pattern, lines))
    return GitIgnoreSpec.from_lines(usable) if usable else None


def _is_pattern(line: str) -> bool:
    try:
        return bool(GitIgnoreSpec.from_lines([line]))
    except ValueError:  # git passes over a malformed line too.
        return False


def _is_ignored(rules: _Rules, path: str) -> bool:
    for prefix, spec in rules:
        verdict = spec.check_file(path.removeprefix(prefix)).include
        if verdict is not None:
            return verdict
    return False


def walk(
    workspace: Workspace,
    check_stop: Callable[[], None],
    start: Path | None = None,
    ignore_files: IgnoreFiles | None = None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file, link and folder below `start` with its workspace path. Links are not followed."""
    root, start, closed = workspace.root, start or workspace.root, str(home())

    def prefix_of(folder: Path) -> str:
        return "" if folder == root else workspace.relative(folder) + "/"

    specs = {} if ignore_files is None else ignore_files

    def with_ignore_file(rules: _Rules, prefix: str, file: Path) -> _Rules:
        spec = specs[file] = specs[file] if file in specs else _read_ignore_file(file)
        return ((prefix, spec), *rules) if spec else rules

    inherited = with_ignore_file((), "", root / ".git/info/exclude")
    for parent in reversed(start.parents):
        if parent.is_relative_to(root):
            inherited = with_ignore_file(inherited, prefix_of(parent), parent / ".gitignore")

    folders = [(str(start), prefix_of(start), inherited)]
    while folders:
        check_stop()
        folder, prefix, rules = folders.pop()
        try:
            children = sorted(os.scandir(folder), key=lambda child: child.name)
        except OSError:
            continue
        rules = with_ignore_file(rules, prefix, Path(folder, ".gitignore"))
        below = []
        for child in children:
            path = prefix + child.name
            if not child.is_dir(follow_symlinks=False):
                if not _is_ignored(rules, path):
                    yield path, child
            elif child.name not in SKIPPED_FOLDERS and child.path != closed and not _is_ignored(rules, path + "/"):
                yield path, child
                below.append((child.path, path + "/", rules))
        folders += reversed(below)
