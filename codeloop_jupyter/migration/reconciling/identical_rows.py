"""Pairs the rows that two files spell with the very same bytes. The second file's need not be parsed at all."""

import contextvars
import sys
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ..progress import check_stop
from ..reading import Table
from ..reading.table import StoredRows

Numbers = NDArray[np.int64]
_BLOCK_ROWS = 10_000
_SAMPLE_ROWS = 1000
_BUFFER_BYTES = 1 << 18


def _hashes(stored: StoredRows, count: int) -> Numbers:
    stored.check_unchanged()
    offsets, hashes = np.frombuffer(stored.offsets, np.int64)[: count + 1], np.empty(count, np.int64)
    with stored.path.open("rb", _BUFFER_BYTES) as file:
        file.seek(offsets[0])
        for first in range(0, count, _BLOCK_ROWS):
            check_stop()
            sizes = np.diff(offsets[first : first + _BLOCK_ROWS + 1]).tolist()
            hashes[first : first + _BLOCK_ROWS] = np.fromiter(map(hash, map(file.read, sizes)), np.int64, len(sizes))
    return hashes


def _sort(hashes: Numbers) -> Numbers:
    """In place, to save memory. Returns where each came from."""
    order = np.argsort(hashes)
    hashes.sort()
    return order


def _places(ordered: Numbers, wanted: Numbers) -> Numbers:
    """Where each wanted value first stands, or -1."""
    places = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, -1)


def _pair(ours: Numbers, our_order: Numbers, target: Table) -> Numbers:
    theirs, twins = _hashes(target.stored, target.rows), np.full(len(ours), -1)
    their_order = _sort(theirs)
    # Of equal source rows, only the first gets a twin.
    is_first = np.concatenate(([True], ours[1:] != ours[:-1]))
    for first in range(0, len(ours), _BLOCK_ROWS):
        block = slice(first, first + _BLOCK_ROWS)
        places = _places(theirs, ours[block])
        twins[our_order[block]] = np.where(is_first[block] & (places >= 0), their_order[places], -1)
    return twins


def find_identical_rows(source: Table, target: Table) -> Future[Numbers] | None:
    """For each source row, a target row of its own with the same bytes, or -1. None where few have one."""
    forms = [(list(t.places.values()), t.stored.width, t.stored.separator, t.stored.line_end) for t in (source, target)]
    # Python hashes bytes with SipHash, which has 64 bits on a 64-bit system.
    if forms[0] != forms[1] or not (source.rows and target.rows) or sys.hash_info.width < 64:
        return None
    ours = _hashes(source.stored, source.rows)
    our_order = _sort(ours)
    if (_places(ours, _hashes(target.stored, min(target.rows, _SAMPLE_ROWS))) < 0).mean() > 0.5:
        return None
    # In a thread, so that the caller can parse the source meanwhile.
    pool = ThreadPoolExecutor(1)
    twins = pool.submit(contextvars.copy_context().run, _pair, ours, our_order, target)
    pool.shutdown(wait=False)
    return twins
