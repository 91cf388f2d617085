"""Matches a job's results to the rows that were sent."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal

from ...salesforce.bulk import BulkJob
from .. import patterns
from ..id_table import IdTable, Record, Sent, SentRow
from ..preparing.checked import RowError
from ..preparing.values import CLEAR

_NUMBER, _ID = re.compile(patterns.PLAIN_NUMBER), re.compile(patterns.RECORD_ID)


def digest(cells: Iterable[str]) -> str:
    return hashlib.blake2b("\0".join(cells).encode(), digest_size=12).hexdigest()


def _loosely(cell: str) -> str:
    """The org may echo a value as it stored it."""
    cell = "" if cell == CLEAR else " ".join(cell.split())
    if _NUMBER.fullmatch(cell):
        return str(Decimal(cell).normalize())
    return cell[:15] if _ID.fullmatch(cell) and cell[0].isdigit() else re.sub(r"(\.000)?(z|\+0000)$", "", cell.lower())


def marks(cells: Sequence[str]) -> tuple[str, str]:
    return digest(cells), digest(map(_loosely, cells))


def _cause(error: str) -> RowError:
    """An error reads CODE:message:Field --, and only its message may quote a value."""
    match = re.fullmatch(r"([A-Z_]+):(.*?)(?::([\w. ]*)--)?", error.strip(), re.DOTALL)
    if not match:
        return RowError("", "The org turned it down", error)
    return RowError(match[1], f"in {match[3].strip()}" if (match[3] or "").strip() else "", match[2])


def _pair(sent: Sent, results: list[dict[str, str]]) -> tuple[list[tuple[SentRow, dict[str, str]]], list[SentRow]]:
    """With the rows that no result answers."""
    pairs, rows = [], sent.rows
    for kind in (0, 1):
        waiting = defaultdict(list)
        for row in rows:
            waiting[(row.exact, row.loose)[kind]].append(row)
        strays = []
        for result in results:
            by_name = {name.lower(): value for name, value in result.items()}
            # Rows that look alike are interchangeable.
            if alike := waiting[marks([by_name.get(name.lower(), "") for name in sent.match_columns])[kind]]:
                pairs.append((alike.pop(), result))
            else:
                strays.append(result)
        rows, results = [row for alike in waiting.values() for row in alike], strays
    return pairs, rows


def settle(id_table: IdTable, job: BulkJob) -> tuple[list[str], dict[str, RowError]]:
    """Enter a job's results. Returns the keys that succeeded, and why each other one did not."""
    sent = id_table.sent
    assert sent
    pairs, unanswered = _pair(sent, [*job.successes, *job.failures])
    done, failed = [], {}
    for row, result in pairs:
        if "sf__Error" in result:
            failed[row.key] = _cause(result["sf__Error"])
            continue
        done.append(row.key)
        record = id_table.records.get(row.key, Record(""))._replace(id=result["sf__Id"])
        id_table.records[row.key] = (
            record._replace(links=row.digest) if sent.second_pass else record._replace(row=row.digest)
        )
    if job.state != "JobComplete" and len(done) == len(job.successes):
        failed |= {
            row.key: RowError("", f"Not processed: the job's state is {job.state}", job.error) for row in unanswered
        }
    elif sent.operation == "insert":
        id_table.unknown += [row.key for row in unanswered]
    else:
        failed |= {row.key: RowError("", "The org gave no result for it", "") for row in unanswered}
    id_table.sent = None
    return done, failed
