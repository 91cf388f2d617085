"""Pairs the rows that two files spell with the very same bytes. The second file's need not be parsed at all."""

import contextvars
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..progress import check_stop
from ..reading import Table
from ..storage import StoredRows

Numbers = NDArray[np.int64]
NO_ROW = -1
_BLOCK_ROWS = 10_000
_SAMPLE_ROWS = 1000
_BUFFER_BYTES = 1 << 18


def _hashes(stored: StoredRows, count: int) -> Numbers:
    """Of the bytes of each of the first rows."""
    stored.check_unchanged()
    offsets = np.frombuffer(stored.offsets, np.int64)[: count + 1]
    hashes = np.empty(count, np.int64)
    with stored.path.open("rb", _BUFFER_BYTES) as file:
        file.seek(offsets[0])
        for first in range(0, count, _BLOCK_ROWS):
            check_stop()
            sizes = np.diff(offsets[first : first + _BLOCK_ROWS + 1]).tolist()
            rows = map(file.read, sizes)
            hashes[first : first + _BLOCK_ROWS] = np.fromiter(map(hash, rows), np.int64, len(sizes))
    return hashes


class _SortedHashes:
    """The hashes of all of a table's rows, in order, and the number of the row that each is of."""

    def __init__(self, table: Table) -> None:
        self.hashes = _hashes(table.stored, table.rows)
        self.row_numbers = np.argsort(self.hashes)
        self.hashes.sort()  # In place, to save memory.

    def find(self, wanted: Numbers) -> Numbers:
        """For each hash, a row that has it, or NO_ROW."""
        places = np.minimum(np.searchsorted(self.hashes, wanted), len(self.hashes) - 1)
        return np.where(self.hashes[places] == wanted, self.row_numbers[places], NO_ROW)


def _pair(source: _SortedHashes, target_table: Table) -> Numbers:
    target = _SortedHashes(target_table)
    partners = np.full(len(source.hashes), NO_ROW)
    # Of equal source rows, only the first gets a partner.
    is_first = np.concatenate(([True], source.hashes[1:] != source.hashes[:-1]))
    for first in range(0, len(partners), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        partners[source.row_numbers[block]] = np.where(is_first[block], target.find(source.hashes[block]), NO_ROW)
    return partners


def _layout(table: Table) -> tuple[object, ...]:
    stored = table.stored
    return list(table.places.values()), stored.width, stored.separator, stored.line_end


def find_identical_rows(source: Table, target: Table) -> Future[Numbers] | None:
    """For each source row, a target row of its own with the same bytes, or NO_ROW. None where few have one."""
    if _layout(source) != _layout(target) or not source.rows or not target.rows:
        return None
    # Python hashes bytes with SipHash, which has 64 bits on a 64-bit system.
    if sys.hash_info.width < 64:
        return None
    source_hashes = _SortedHashes(source)
    sample = _hashes(target.stored, min(target.rows, _SAMPLE_ROWS))
    if (source_hashes.find(sample) == NO_ROW).mean() > 0.5:
        return None
    # In a thread, so that the caller can parse the source meanwhile.
    pool = ThreadPoolExecutor(1)
    search = pool.submit(contextvars.copy_context().run, _pair, source_hashes, target)
    pool.shutdown(wait=False)
    return search
