"""Journals what a shell command or kernel code did to the workspace's files."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..errors import RefusedError
from ..text import byte_size, one_line, plural
from .files import read_state
from .journal import NO_FILE, Journal, Version
from .walk import IgnoreFiles, walk
from .workspace import Workspace

MAX_FILE_BYTES = 8_000_000
MAX_TOTAL_BYTES = 512_000_000
MAX_FILES = 200_000
BLIND_SPOTS = "Changes to ignored files, outside the workspace or in remote systems cannot be undone."

_BATCH = 500
# A file this young can change again without its time stamps moving, so its stamp is not trusted.
_SETTLED_NANOSECONDS = 2_000_000_000
# JupyterLab's and CodeLoop's own scratch files, which exist only during a save.
_SCRATCH_PREFIXES = (".~", ".codeloop-")


@dataclass
class _Scan:
    """The workspace at one moment."""

    versions: dict[str, Version] = field(default_factory=dict)
    # Files with no stored copy, by their stamp.
    uncopied: dict[str, str] = field(default_factory=dict)
    folders: set[str] = field(default_factory=lambda: {"."})
    complete: bool = True


class Capture:
    """Made just before the code runs; finish() compares and journals."""

    def __init__(self, journal: Journal, workspace: Workspace, check_stop: Callable[[], None]) -> None:
        self._journal = journal
        self._store = journal.store
        self._workspace = workspace
        self._key = str(workspace.root)
        # Both scans follow the same ignore rules, or a file that was only un-ignored would look new.
        self._ignore_files: IgnoreFiles = {}
        # Registered first, so that a prune leaves the scan's copies alone.
        self._id = self._store.insert("captures", workspace=self._key, pid=os.getpid())
        try:
            self._before = self._scan(check_stop)
        except BaseException:
            self._close()
            raise

    def _close(self) -> None:
        self._store.rows("DELETE FROM captures WHERE id = ?", self._id)

    def _scan(self, check_stop: Callable[[], None]) -> _Scan:
        scan = _Scan()
        files: list[tuple[str, os.stat_result]] = []
        for path, child in walk(self._workspace, check_stop, ignore_files=self._ignore_files):
            if len(files) == MAX_FILES:
                return _Scan(complete=False)
            try:
                if child.is_dir(follow_symlinks=False):
                    scan.folders.add(path)
                elif not child.name.startswith(_SCRATCH_PREFIXES):
                    files.append((path, child.stat(follow_symlinks=False)))
            except OSError:
                continue  # Gone since the listing.

        sql = "SELECT path, stamp, digest, mode FROM snapshots WHERE workspace = ?"
        known = {row[0]: row for row in self._store.rows(sql, self._key)}
        settled = time.time_ns() - _SETTLED_NANOSECONDS
        total = 0
        changed = []
        # Smallest first, so that data files cannot use up the room that source files need.
        for path, status in sorted(files, key=lambda file: file[1].st_size):
            stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}:{status.st_ino}"
            total += status.st_size
            if status.st_size > MAX_FILE_BYTES or total > MAX_TOTAL_BYTES:
                scan.uncopied[path] = stamp
            elif path in known and known[path]["stamp"] == stamp:
                scan.versions[path] = (known[path]["digest"], known[path]["mode"])
            else:
                changed.append((path, stamp, max(status.st_mtime_ns, status.st_ctime_ns) < settled))
        for start in range(0, len(changed), _BATCH):
            check_stop()
            with self._store.transaction():
                for path, stamp, is_settled in changed[start : start + _BATCH]:
                    self._copy(scan, path, stamp, is_settled)
        with self._store.transaction():
            for path in known.keys() - scan.versions.keys():
                self._store.rows("DELETE FROM snapshots WHERE workspace = ? AND path = ?", self._key, path)
        return scan

    def _copy(self, scan: _Scan, path: str, stamp: str, is_settled: bool) -> None:
        try:
            state = read_state(self._workspace.root / path)
            if state:
                version = self._journal.keep(state)
                row = (self._key, path, stamp if is_settled else "", *version)
                self._store.rows("INSERT OR REPLACE INTO snapshots VALUES (?, ?, ?, ?, ?)", *row)
                scan.versions[path] = version
        except (OSError, RefusedError, UnicodeEncodeError):
            scan.uncopied[path] = stamp

    def finish(self, run: int, tool: str) -> tuple[list[int], list[str]]:
        """Returns the new journal entries, and a line for whatever could not be captured."""
        try:
            # Not stoppable: a stopped command's changes need their entries too.
            after = self._scan(lambda: None)
            if not (self._before.complete and after.complete):
                return [], [f"Nothing was journalled: the workspace has more than {MAX_FILES:,} files."]
            with self._store.transaction(durable=True):
                return self._compare(self._before, after, run, tool)
        finally:
            self._close()

    def _compare(self, before: _Scan, after: _Scan, run: int, tool: str) -> tuple[list[int], list[str]]:
        sql = "SELECT path, digest, mode FROM outside_writes WHERE capture = ?"
        outside = {path: (digest, mode) for path, digest, mode in self._store.rows(sql, self._id)}
        uncopied = before.uncopied.keys() | after.uncopied.keys()
        paths = (before.versions.keys() | after.versions.keys()) - uncopied
        missed = [path for path in uncopied - outside.keys() if before.uncopied.get(path) != after.uncopied.get(path)]
        old_versions = before.versions | outside
        changed = sorted(path for path in paths if old_versions.get(path, NO_FILE) != after.versions.get(path, NO_FILE))

        entries = []
        for path in changed:
            old = old_versions.get(path, NO_FILE)
            new = after.versions.get(path, NO_FILE)
            made = sum(parent.as_posix() not in before.folders for parent in PurePosixPath(path).parents)
            entries.append(self._journal.record(run, tool, path, old, new, new_folders=made))
        if missed:
            return entries, [_not_captured(sorted(missed))]
        return entries, []


def _not_captured(paths: list[str]) -> str:
    names = ", ".join(one_line(path) for path in paths[:5])
    if len(paths) > 5:
        names += ", …"
    limits = f"{byte_size(MAX_FILE_BYTES)} a file or {byte_size(MAX_TOTAL_BYTES)} in all"
    return f"{plural(len(paths), 'changed file')} cannot be undone (unreadable, or over {limits}): {names}"
