"""The SQLite database that holds the journal, the audit log and conversations."""

import functools
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib import resources
from pathlib import Path
from typing import Any

from filelock import FileLock

from ..errors import UsageError
from ..settings import home

_BUSY_SECONDS = 60


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _migrations() -> list[str]:
    folder = resources.files(__package__) / "migrations"
    return [file.read_text("utf-8") for file in sorted(folder.iterdir(), key=lambda file: file.name)]


class Store:
    """One connection, shared by a process's threads. Other processes have their own."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / "state.sqlite3"
        # Held across a check, its journal entry and its write, by whichever process writes.
        self.write_lock = FileLock(folder / "write.lock", mode=0o600)
        self._lock = threading.RLock()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Not opened if it exists: closing a descriptor would drop this process's SQLite locks.
            if not self.path.exists():
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            self._migrate()
            self._db.executescript("PRAGMA foreign_keys=ON; PRAGMA secure_delete=ON; PRAGMA synchronous=NORMAL")
        except (OSError, sqlite3.DatabaseError) as error:
            raise UsageError(
                f"{self.path} cannot be opened ({error}). Repair it, or set CODELOOP_HOME to another folder."
            ) from None

    def _migrate(self) -> None:
        scripts = _migrations()
        if self.value("PRAGMA user_version") == len(scripts):
            return
        with self.write_lock:
            version = self.value("PRAGMA user_version")
            if version > len(scripts):
                raise UsageError(f"{self.path} was written by a newer CodeLoop. Upgrade CodeLoop.")
            self._db.execute("PRAGMA journal_mode=WAL")
            for number, script in enumerate(scripts[version:], version + 1):
                self._db.executescript(f"BEGIN; {script}; PRAGMA user_version={number}; COMMIT")

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._db.execute(sql, parameters).fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def insert(self, table: str, **columns: object) -> int:
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
        with self._lock:
            return self._db.execute(sql, tuple(columns.values())).lastrowid or 0

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """Commit all or nothing. A durable commit also survives a power cut."""
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            self._db.execute(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield

    def compact(self) -> None:
        """Give deleted contents' space back, and leave no copy of them in the write-ahead log."""
        self.rows("VACUUM")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")


_store_at = functools.lru_cache(maxsize=4)(Store)


def open_store() -> Store:
    return _store_at(home())
