"""The record of each write to an org, with what it overwrote. It lies in the journal's database."""

import zlib
from dataclasses import dataclass
from typing import Any

from ..errors import RefusedError, UsageError
from ..redaction import redact
from ..safety.gate import Gate
from ..safety.store import now
from ..salesforce.orgs import Org
from ..salesforce.report import Report, Table
from ..text import byte_size, plural

_LISTED = 30


def change_name(change: int) -> str:
    return f"o{change}"


@dataclass(frozen=True)
class Change:
    id: int
    workspace: str
    at: str
    title: str
    username: str
    org_id: str
    undoes: int | None
    undone_by: int | None

    @property
    def name(self) -> str:
        return change_name(self.id)


@dataclass(frozen=True)
class Step:
    id: int
    kind: str
    subject: str
    key: str
    job_id: str | None
    backup: bytes | None
    sent: bytes | None
    result: bytes | None


def _packed(data: bytes | None) -> bytes | None:
    return None if data is None else zlib.compress(data, 1)


def _unpacked(data: Any) -> bytes | None:
    try:
        return None if data is None else zlib.decompress(data)
    except (zlib.error, TypeError):
        raise RefusedError("The stored backup is damaged.") from None


class Backups:
    def __init__(self, gate: Gate) -> None:
        self._store, self._workspace = gate.journal.store, str(gate.workspace.root)

    def begin(self, org: Org, title: str, undoes: int | None) -> int:
        about = {"title": redact(title), "username": org.username, "org_id": org.id, "undoes": undoes}
        return self._store.insert("org_changes", workspace=self._workspace, at=now(), **about)

    def add_step(self, change: int, kind: str, subject: str, key: str, backup: bytes | None, sent: bytes | None) -> int:
        blobs = {"backup": _packed(backup), "sent": _packed(sent)}
        with self._store.transaction(durable=True):
            return self._store.insert("org_steps", change=change, kind=kind, subject=subject, key=key, **blobs)

    def started(self, step: int, job_id: str) -> None:
        self._store.rows("UPDATE org_steps SET job_id = ? WHERE id = ?", job_id, step)

    def finished(self, step: int, result: bytes) -> None:
        self._store.rows("UPDATE org_steps SET result = ? WHERE id = ?", _packed(result), step)

    def drop_step(self, step: int) -> None:
        """For a job that changed nothing."""
        self._store.rows("DELETE FROM org_steps WHERE id = ?", step)

    def settle(self, job_id: str, result: bytes | None) -> None:
        """Give a job that nobody waited for its result: None if it changed nothing."""
        sql = "SELECT id FROM org_steps WHERE result IS NULL AND substr(job_id, 1, 15) = ?"
        if step := self._store.value(sql, job_id[:15]):
            self.drop_step(step) if result is None else self.finished(step, result)

    def has_steps(self, change: int | None) -> bool:
        return bool(self._store.value("SELECT 1 FROM org_steps WHERE change = ?", change))

    def mark_undone(self, change: Change, by: int) -> None:
        self._store.rows("UPDATE org_changes SET undone_by = ? WHERE id = ?", by, change.id)
        # Rolling a rollback back puts the first change in effect again.
        self._store.rows("UPDATE org_changes SET undone_by = NULL WHERE id = ?", change.undoes)

    def _changes(self, condition: str, *parameters: object) -> list[Change]:
        sql = f"""SELECT * FROM org_changes WHERE id IN (SELECT change FROM org_steps) AND workspace = ? AND {condition}
            ORDER BY id DESC LIMIT {_LISTED}"""
        return [Change(**row) for row in self._store.rows(sql, self._workspace, *parameters)]

    def find(self, name: str) -> Change:
        word = str(name).strip().lower()
        if word == "last":
            found = self._changes("undone_by IS NULL AND undoes IS NULL")
        elif (number := word.removeprefix("o")).isdecimal() and len(number) < 18:
            found = self._changes("id = ?", int(number))
        else:
            raise UsageError(f"{name!r} is not an org change (like o3) or `last`.")
        if not found:
            what = "left to roll back" if word == "last" else word
            raise UsageError(f"This workspace has no org change {what}. `codeloop org changes` lists them.")
        return found[0]

    def steps(self, change: Change) -> list[Step]:
        sql = "SELECT id, kind, subject, key, job_id, backup, sent, result FROM org_steps WHERE change = ? ORDER BY id"
        return [
            Step(row["id"], row["kind"], row["subject"], row["key"], row["job_id"], *map(_unpacked, row[5:]))
            for row in self._store.rows(sql, change.id)
        ]

    def files(self, change: Change) -> dict[str, bytes]:
        """What the change overwrote, by file name."""
        files = {
            f"{change.name}.zip" if step.kind == "deploy" else f"{change.name}-{number}-{step.subject}.csv": step.backup
            for number, step in enumerate(self.steps(change), 1)
            if step.backup
        }
        if not files:
            raise RefusedError(f"{change.name} has no backup.")
        return files

    def report(self) -> Report:
        rows = []
        for change in self._changes("1"):
            sql = """SELECT group_concat(job_id, ' '), total(length(backup)), min(result NOT NULL)
                FROM org_steps WHERE change = ?"""
            jobs, size, ended = self._store.rows(sql, change.id)[0]
            state = "applied" if ended else "result not seen"
            state = f"rolled back by {change_name(change.undone_by)}" if change.undone_by else state
            rows.append((change.name, change.at[:19] + "Z", change.title, state, jobs, byte_size(size)))
        table = Table(("change", "at", "what", "state", "jobs", "backup"), rows)
        return Report(f"{plural(len(rows), 'org change')} from this workspace", tables={"changes": table})
