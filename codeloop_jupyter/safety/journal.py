"""The journal: what each write replaced, stored before the write happens."""

import json
import stat
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from ..errors import RefusedError, UsageError
from ..events import FileDiff
from ..host import Json
from ..redaction import redact
from ..text import one_line
from .diffs import cell_diff, file_diff, kind_of_change
from .files import MAX_JOURNALLED_BYTES, FileState, any_folder, missing_folders, read_state, same_state, write_state
from .notebooks import handle
from .store import Store, now
from .workspace import Workspace

EntryState = Literal["pending", "applied", "reverted", "not-applied", "uncertain"]

# A file's content and mode by reference: (digest, mode), with no digest where there is no file.
Version = tuple[str | None, int | None]
NO_FILE: Version = (None, None)

_MAX_TITLE = 200


@dataclass(frozen=True)
class Entry:
    """One change to one file, link, folder or cell."""

    id: int
    run: int
    workspace: str
    at: str
    tool: str
    path: str
    cell: str | None
    before_digest: str | None
    before_mode: int | None
    after_digest: str | None
    after_mode: int | None
    # How many of the file's folders this entry made.
    new_folders: int
    state: EntryState
    reverted_by: int | None

    @property
    def change(self) -> str:
        return kind_of_change(self.before_digest, self.after_digest)

    @property
    def is_about_folder(self) -> bool:
        return stat.S_ISDIR(self.before_mode or 0) or stat.S_ISDIR(self.after_mode or 0)

    @property
    def in_effect(self) -> bool:
        return self.state in ("applied", "uncertain")


def run_name(run: int) -> str:
    return f"r{run}"


def _cell_version(state: FileState | None) -> Json:
    if state is None:
        return {}
    return dict(json.loads(state.data))


def _temporary(location: Path, entry: int) -> Path:
    return location.with_name(f".codeloop-{entry}.tmp")


class Journal:
    """Writes files, and keeps what it takes to undo each write."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def start_run(self, workspace: Workspace, title: str) -> int:
        title = one_line(" ".join(redact(title).split()), _MAX_TITLE)
        return self.store.insert("runs", workspace=str(workspace.root), title=title, at=now())

    def keep(self, state: FileState | None) -> Version:
        if state is None:
            return NO_FILE
        if not self.store.value("SELECT 1 FROM blobs WHERE digest = ?", state.digest):
            self.store.rows("INSERT OR IGNORE INTO blobs VALUES (?, ?)", state.digest, zlib.compress(state.data, 1))
        return state.digest, state.mode

    def _load(self, digest: str | None, mode: int | None) -> FileState | None:
        if digest is None:
            return None
        try:
            state = FileState(
                zlib.decompress(self.store.value("SELECT data FROM blobs WHERE digest = ?", digest)), mode
            )
        except (zlib.error, TypeError):
            state = None
        if state is None or state.digest != digest:
            raise RefusedError("the journal's copy of this file is damaged")
        return state

    def before(self, entry: Entry) -> FileState | None:
        return self._load(entry.before_digest, entry.before_mode)

    def after(self, entry: Entry) -> FileState | None:
        return self._load(entry.after_digest, entry.after_mode)

    def cell_versions(self, entry: Entry) -> tuple[Json, Json]:
        """A cell's entry, before and after: the `cell` with its place, or nothing where there was no such cell."""
        return _cell_version(self.before(entry)), _cell_version(self.after(entry))

    def diff(self, entry: Entry) -> FileDiff:
        if entry.cell:
            before, after = self.cell_versions(entry)
            return cell_diff(f"{entry.path} · cell {handle(entry.cell)}", before.get("cell"), after.get("cell"))
        return file_diff(entry.path, self.before(entry), self.after(entry))

    def record(
        self,
        run: int,
        tool: str,
        path: str,
        before: Version,
        after: Version,
        *,
        state: EntryState = "applied",
        new_folders: int = 0,
        cell: str | None = None,
    ) -> int:
        return self.store.insert(
            "entries",
            run=run,
            at=now(),
            tool=tool,
            path=path,
            cell=cell,
            before_digest=before[0],
            before_mode=before[1],
            after_digest=after[0],
            after_mode=after[1],
            new_folders=new_folders,
            state=state,
        )

    def write(
        self,
        run: int,
        tool: str,
        workspace: Workspace,
        path: str,
        before: FileState | None,
        after: FileState | None,
    ) -> int:
        """Replace `before` with `after`: check, journal, write, read back. Returns the entry's id."""
        with self.store.write_lock:
            self._settle()
            location = workspace.locate(path)
            if not same_state(before, read_state(location, MAX_JOURNALLED_BYTES, folders=any_folder(before, after))):
                raise RefusedError(f"{path} changed after the preview, so nothing was written")
            with self.store.transaction(durable=True):
                versions = (self.keep(before), self.keep(after))
                new_folders = missing_folders(location)
                entry = self.record(run, tool, path, *versions, state="pending", new_folders=new_folders)
            try:
                if any_folder(before) and not any_folder(after):
                    location.rmdir()
                write_state(location, after, _temporary(location, entry))
            except OSError as error:
                raise RefusedError(f"{path} could not be written: {error.strerror}") from None
            finally:
                self._settle()
            if self.entry(entry).state != "applied":
                raise RefusedError(f"{path} did not read back as it was written. See journal entry {entry}")
            self.note_outside_write(location)
            return entry

    def _settle(self) -> None:
        """Learn from the files how pending writes ended, also those of a process that was killed."""
        for entry in self._select("state = 'pending'"):
            state: EntryState = "uncertain"
            mode = entry.after_mode
            try:
                location = Workspace(Path(entry.workspace)).locate(entry.path)
                found = read_state(location, MAX_JOURNALLED_BYTES, folders=entry.is_about_folder)
                if same_state(self.after(entry), found):
                    state = "applied"
                    if found:
                        mode = found.mode
                elif same_state(self.before(entry), found):
                    state = "not-applied"
                _temporary(location, entry.id).unlink(missing_ok=True)
            except (OSError, RefusedError):
                pass  # The file cannot be looked at, and "uncertain" says so.
            self.store.rows("UPDATE entries SET state = ?, after_mode = ? WHERE id = ?", state, mode, entry.id)

    def note_outside_write(self, location: Path) -> None:
        """Tell the commands now running that this write is not theirs."""
        for capture, workspace in self.store.rows("SELECT id, workspace FROM captures"):
            if location.is_relative_to(workspace):
                with self.store.transaction():
                    self.store.rows(
                        "INSERT OR REPLACE INTO outside_writes SELECT id, ?, ?, ? FROM captures WHERE id = ?",
                        location.relative_to(workspace).as_posix(),
                        *self.keep(read_state(location, MAX_JOURNALLED_BYTES)),
                        capture,
                    )

    def mark_reverted(self, entry: int, by: int) -> None:
        with self.store.transaction():
            self.store.rows("UPDATE entries SET reverted_by = ? WHERE id = ?", by, entry)
            # Undoing a revert brings back what it had undone, and so on down the chain.
            flips = [(entry, True)]
            for flipped, reverted in flips:
                state = "reverted" if reverted else "applied"
                self.store.rows("UPDATE entries SET state = ? WHERE id = ?", state, flipped)
                undone = self.store.rows("SELECT id FROM entries WHERE reverted_by = ?", flipped)
                flips += [(row["id"], not reverted) for row in undone]

    def _select(self, condition: str, *parameters: object) -> list[Entry]:
        sql = f"SELECT entries.*, workspace FROM entries JOIN runs ON runs.id = run WHERE {condition}"
        return [Entry(**row) for row in self.store.rows(sql + " ORDER BY entries.id", *parameters)]

    def _settled(self, condition: str, *parameters: object) -> list[Entry]:
        if self.store.value("SELECT 1 FROM entries WHERE state = 'pending'"):
            with self.store.write_lock:
                self._settle()
        return self._select(condition, *parameters)

    def entry(self, entry: int) -> Entry:
        return self.find(str(entry))[0]

    def entries(self, run: int) -> list[Entry]:
        return self._settled("run = ?", run)

    def find(self, name: str) -> list[Entry]:
        """The entry named like `12`, or the entries of the run named like `r3`."""
        name = name.strip().lower().removeprefix("#")
        number = name.removeprefix("r")
        if not (number.isdecimal() and len(number) < 18):
            raise UsageError(f"{name!r} is not an entry (like 12), a run (like r3) or `last`.")
        if name.startswith("r"):
            found = self.entries(int(number))
        else:
            found = self._settled("entries.id = ?", int(number))
        if not found:
            raise UsageError(f"The journal has no changes under {name}. `codeloop journal` lists them.")
        return found

    def last_run(self, workspace: Workspace) -> list[Entry]:
        """The newest run that is not a revert and still has a change in effect."""
        newest = """run = (SELECT max(run) FROM entries JOIN runs ON runs.id = run
            WHERE workspace = ? AND tool != 'revert' AND state IN ('applied', 'uncertain'))"""
        return self._settled(newest, str(workspace.root))

    def workspaces(self) -> list[Path]:
        return [Path(row[0]) for row in self.store.rows("SELECT DISTINCT workspace FROM runs")]

    def runs(self, workspaces: list[Path], limit: int) -> list[dict[str, Any]]:
        """The newest runs that changed something."""
        sql = f"""SELECT * FROM runs WHERE workspace IN ({", ".join("?" * len(workspaces))})
            AND EXISTS (SELECT 1 FROM entries WHERE run = runs.id) ORDER BY id DESC LIMIT ?"""
        return [dict(row) for row in self.store.rows(sql, *map(str, workspaces), limit)]
