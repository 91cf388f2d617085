"""The quick way to read: prove that a file is already well-formed, and then use it where it is.

DuckDB is lenient about much that is wrong with a CSV file, so it only ever gets one that has passed here, or that
`table.store` wrote. Any doubt sends the file the careful way.
"""

import io
import itertools
import os
from array import array
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from ... import csv_parser
from ..progress import ProgressMeter
from .bitmaps import Places, after, bit_at, count_before, flags_as_bits, running_parity
from .footer import is_footer_wording, is_totals, is_underline
from .header import column_names, find_header, header_notes
from .records import SAMPLE_RECORDS, Options, Record, filled
from .table import MAX_COLUMNS, MAX_ROW_BYTES, StoredRows, Table

_BLOCK_BYTES = 1 << 20
_THREADS = min(os.cpu_count() or 1, 4)
_QUOTE, _LF, _CR = b'"\n\r'
# The line feeds that end whole rows: each one's place, and its number among all line feeds.
Rows = tuple[Places, Places]


def _byte_set(members: bytes) -> NDArray[np.bool_]:
    return np.isin(np.arange(256), list(members))


class _Scanner:
    def __init__(self, header: Record, separator: str, line_end: bytes) -> None:
        self._separator, self._line_end, self._width = ord(separator), line_end, len(header.cells)
        # A row of only these might be blank. The high bytes are those of Unicode's spaces.
        spaces = "".join(filter(str.isspace, map(chr, range(0x3001)))).replace("\n", "")
        self._blank = _byte_set(f'"{separator}{spaces}'.encode())
        # The header's last name, as a repeated header would end with it.
        self._header_end = np.frombuffer(header.cells[-1].replace('"', '""').encode()[-8:], np.uint8)
        self._header = header.cells

    def rows(self, block: bytes) -> Rows | None:
        if len(block) > MAX_ROW_BYTES or b"\0" in block:
            return None
        data = np.frombuffer(block, np.uint8)
        is_feed = data == _LF
        quotes, marks, feeds = (
            flags_as_bits(data == _QUOTE),
            flags_as_bits(data == self._separator),
            np.flatnonzero(is_feed),
        )
        inside = running_parity(quotes)
        numbers = np.flatnonzero(~bit_at(inside, feeds))
        ends = feeds[numbers]
        if not len(ends):
            return ends, numbers
        starts, breaks = np.concatenate(([0], ends[:-1] + 1)), flags_as_bits(is_feed)
        returns = flags_as_bits(data == _CR) if b"\r" in block else np.zeros_like(quotes)
        edges = quotes | marks | breaks | returns
        # An opening quote follows an edge, a closing one is followed by an edge, and a CR by a line feed.
        flaws = (
            (quotes & inside & ~after(edges, first=1)) | (after(quotes & ~inside) & ~edges) | (after(returns) & ~breaks)
        )
        sound = (
            not count_before(flaws, ends[-1:])[0]
            and ((data[ends - 1] == _CR) == (self._line_end == b"\r\n")).all()
            and (np.diff(count_before(marks & ~inside, ends), prepend=0) == self._width - 1).all()
            and not self._has_blank_row(data, starts)
            and not self._repeats_header(block, data, starts, ends)
            and (block.isascii() or _is_utf8(block[: ends[-1]]))
        )
        return (ends, numbers) if sound else None

    def _has_blank_row(self, data: NDArray[np.uint8], places: Places) -> bool:
        for _ in range(4 * self._width + 200):
            found = data[places]
            if (found == _LF).any():
                return True
            if not len(places := places[self._blank[found]] + 1):
                return False
        return True

    def _repeats_header(self, block: bytes, data: NDArray[np.uint8], starts: Places, ends: Places) -> bool:
        last = ends - len(self._line_end)
        last -= data[last] == _QUOTE
        alike = np.arange(len(ends))
        for back, byte in enumerate(self._header_end[::-1]):
            alike = alike[data.take(last[alike] - back, mode="clip") == byte]
        texts = (block[starts[row] : ends[row]].decode(errors="replace") for row in alike)
        return any(cells[1:] == self._header[1:] for cells in csv_parser.reader(texts, delimiter=chr(self._separator)))


def _is_utf8(data: bytes) -> bool:
    try:
        return bool(data.decode())
    except UnicodeDecodeError:
        return False


def _scanned(file: BinaryIO, scanner: _Scanner, line_end: bytes) -> Iterator[tuple[bytes, Rows | None]]:
    """Blocks of whole lines. Threads scan them ahead, each as if a row began there."""

    def next_block() -> bytes:
        block = file.read(_BLOCK_BYTES) + file.readline(MAX_ROW_BYTES)
        return block + line_end if block and not block.endswith(b"\n") else block

    with ThreadPoolExecutor(_THREADS) as pool:
        ahead = ((block, pool.submit(scanner.rows, block)) for block in iter(next_block, b""))
        waiting = deque(itertools.islice(ahead, _THREADS))
        while waiting:
            waiting.extend(itertools.islice(ahead, 1))
            block, scan = waiting.popleft()
            yield block, scan.result()


def _stored_in_place(path: Path, separator: str, header: Record) -> StoredRows | None:
    line_end = "\r\n" if header.text.endswith("\r\n") else "\n"
    scanner = _Scanner(header, separator, line_end.encode())
    stored = StoredRows(path, len(header.cells), array("q"), array("q"), separator, line_end)
    size, line, rest = path.stat().st_size, 2, b""
    with path.open("rb") as file, ProgressMeter(f"Reading {path.name}", size, "bytes") as meter:
        stored.offsets.append(offset := len(file.readline()))
        for lines, ahead in _scanned(file, scanner, line_end.encode()):
            # A line break inside quotes left a row unfinished, and so the scan that ran ahead is void.
            block = rest + lines
            if not (found := scanner.rows(block) if rest else ahead):
                return None
            ends, numbers = found
            taken = int(ends[-1]) + 1 if len(ends) else 0
            if taken:
                stored.lines.frombytes(np.concatenate(([line], numbers[:-1] + line + 1), dtype=np.int64).tobytes())
                stored.offsets.frombytes((ends + offset + 1).astype(np.int64).tobytes())
                line += int(numbers[-1]) + 1
            offset, rest = offset + taken, block[taken:]
            meter.reach(offset)
        if rest or not stored.lines:
            return None
        file.seek(stored.offsets[-2])
        (cells,) = csv_parser.reader(io.StringIO(file.read().decode(), newline=""), delimiter=separator)
    stored.has_line_breaks = line - 2 != len(stored.lines)
    last = Record(0, cells, "")
    return None if is_footer_wording(last) or is_totals(last) else stored


def read_in_place(
    path: Path, separator: str, sample: Sequence[Record], options: Options, notes: list[str]
) -> Table | None:
    # DuckDB would take a name with these characters for a pattern.
    if not sample or options.header_line == 0 or not separator.isascii() or set("*?[") & set(str(path)):
        return None
    header = find_header(path.name, sample[:SAMPLE_RECORDS], options.header_line)
    names = header.text.removesuffix("\n").removesuffix("\r")
    simple = header.line == 1 and header.text.endswith("\n") and not set("\r\n") & set(names)
    if not simple or names.count('"') % 2 or not len(filled(header)) == len(header.cells) <= MAX_COLUMNS:
        return None
    if any(map(is_underline, sample[1:2])) or not (stored := _stored_in_place(path, separator, header)):
        return None
    notes += header_notes(header)
    places = {name: place for place, name in enumerate(column_names(header.cells, notes))}
    return Table(path.name, places, stored, notes=notes)
