"""The paths of a workspace's files, kept from run to run while no folder changes."""

import functools
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

from ...safety.policy import is_likely_secret
from ...safety.walk import IgnoreFiles, walk
from ...safety.workspace import Workspace
from .outline import is_source

MAX_FILES = 100_000
# A file system's clock is coarse, so a folder that changed just now may change again and show the same time.
_SETTLED_NANOSECONDS = 2 * 10**9


@dataclass(frozen=True, eq=False)
class FileList:
    """Without links, likely secrets and ignored files."""

    paths: tuple[str, ...]
    # When each folder and ignore file was last changed, by location.
    stamps: dict[str, int] = field(repr=False)

    @cached_property
    def sources(self) -> list[str]:
        """Shallow ones first."""
        return sorted(filter(is_source, self.paths), key=lambda path: path.count("/"))

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(stem_of(path), []).append(path)
        return found

    @cached_property
    def _lowered(self) -> list[str]:
        return [path.lower() for path in self.paths]

    def containing(self, word: str) -> list[str]:
        return [path for path, lower in zip(self.paths, self._lowered, strict=True) if word in lower]

    def named_like(self, names: Iterable[str]) -> list[str]:
        """The files whose names, without their endings, are those of any of these names or paths."""
        stems = dict.fromkeys(map(stem_of, names))
        return [path for stem in stems for path in self._by_stem.get(stem, ())]


_latest: dict[Workspace, FileList] = {}
_is_likely_secret = functools.lru_cache(MAX_FILES)(is_likely_secret)


def stem_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0].lower()


def list_files(workspace: Workspace, check_stop: Callable[[], None]) -> FileList:
    known = _latest.get(workspace)
    if known and all(_modified(location) == stamp for location, stamp in known.stamps.items()):
        return known
    started = time.time_ns()
    files = _walked(workspace, check_stop)
    _latest.clear()
    if max(files.stamps.values()) < started - _SETTLED_NANOSECONDS:
        _latest[workspace] = files
    return files


def _walked(workspace: Workspace, check_stop: Callable[[], None]) -> FileList:
    paths = []
    folders = [str(workspace.root)]
    ignore_files: IgnoreFiles = {}
    for path, entry in walk(workspace, check_stop, ignore_files=ignore_files):
        if entry.is_dir(follow_symlinks=False):
            folders.append(entry.path)
        elif entry.is_file(follow_symlinks=False) and not _is_likely_secret(path):
            paths.append(path)
        if len(paths) == MAX_FILES:
            break
    watched = [*folders, *ignore_files]
    return FileList(tuple(paths), {location: _modified(location) for location in watched})


def _modified(location: str) -> int:
    try:
        return os.stat(location).st_mtime_ns  # noqa: PTH116 - a Path for each is too slow
    except OSError:
        return 0
