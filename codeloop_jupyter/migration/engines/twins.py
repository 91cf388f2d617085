"""Finds the rows that two files spell with the very same bytes. The second file's need not be parsed at all."""

import sys
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..reading import Table
from ..reading.table import Stored
from ..watch import check_stop

_BLOCK_ROWS = 2000


def _hashes(stored: Stored) -> Iterator[NDArray[np.int64]]:
    stored.check_unchanged()
    offsets = np.frombuffer(stored.offsets, np.int64)
    with stored.path.open("rb") as file:
        file.seek(offsets[0])
        for first in range(0, len(stored.lines), _BLOCK_ROWS):
            check_stop()
            edges = (offsets[first : first + _BLOCK_ROWS + 1] - offsets[first]).tolist()
            block = file.read(edges[-1])
            cut = (block[start : end - 1] for start, end in pairwise(edges))
            yield np.fromiter(
                map(hash, cut if stored.has_line_breaks else block.split(b"\n")), np.int64, len(edges) - 1
            )


def find_twins(source: Table, target: Table) -> NDArray[np.int64] | None:
    """For each target row, the number of a source row with the same bytes, or -1. None where few have one."""
    forms = [(list(t.places.values()), t.stored.width, t.stored.separator, t.stored.line_end) for t in (source, target)]
    # Python hashes bytes with SipHash, which has 64 bits on a 64-bit system.
    if forms[0] != forms[1] or not (source.rows and target.rows) or sys.hash_info.width < 64:
        return None
    ours, blocks = np.concatenate(list(_hashes(source.stored))), _hashes(target.stored)
    our_order = np.argsort(ours)
    ours = ours[our_order]

    def look_up(hashes: NDArray[np.int64]) -> NDArray[np.int64]:
        order = np.argsort(hashes)  # A search in order stays in the processor's cache.
        places = np.minimum(np.searchsorted(ours, hashes := hashes[order]), len(ours) - 1)
        found = np.empty_like(hashes)
        found[order] = np.where(ours[places] == hashes, our_order[places], -1)
        return found

    first = next(blocks)
    return None if (look_up(first) < 0).mean() > 0.5 else look_up(np.concatenate([first, *blocks]))
