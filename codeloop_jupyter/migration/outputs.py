"""Files that a step makes. Nothing here writes one: they go to the gate."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ..text import byte_size, escape_formula, plural

# Bulk API 2.0 takes 150 MB a job after base64, which adds up to half.
BULK_BYTES = 100_000_000
# Excel opens no more rows than this.
_SHEET_ROWS = 1_048_575
_NEEDS_QUOTES = re.compile(r'[",\r\n]|^\s|\s$')


@dataclass(frozen=True)
class Output:
    name: str
    data: bytes
    # Shown in place of a diff. Empty for a file that people read, such as a mapping.
    description: str = ""


def csv_line(cells: Iterable[str]) -> bytes:
    texts = ['"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell for cell in cells]
    return ((",".join(texts) or '""') + "\n").encode()


def csv_parts(
    header: Sequence[str], rows: Iterable[Sequence[str]], max_rows: int | None = None
) -> Iterator[tuple[bytes, int]]:
    """CSV files within Bulk API's size, each with its number of rows. Without rows, there is one with the header."""
    first = csv_line(header)
    part, count = bytearray(first), 0
    for line in map(csv_line, rows):
        if count and (len(part) + len(line) > BULK_BYTES or count == max_rows):
            yield bytes(part), count
            part, count = bytearray(first), 0
        part += line
        count += 1
    yield bytes(part), count


def _described(name: str, data: bytes, rows: int) -> Output:
    return Output(name, data, f"{plural(rows, 'row')}, {byte_size(len(data))}")


def load_files(stem: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[Output]:
    """For programs, so every value stands exactly as it is."""
    for number, (data, count) in enumerate(csv_parts(header, rows), 1):
        yield _described(f"{stem}-{number:03}.csv", data, count)


def report_files(stem: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[Output]:
    """For spreadsheets, which need the byte order mark to read UTF-8."""
    parts = csv_parts(list(map(escape_formula, header)), (list(map(escape_formula, row)) for row in rows), _SHEET_ROWS)
    for number, (data, count) in enumerate(parts, 1):
        yield _described(f"{stem}.csv" if number == 1 else f"{stem}-{number:03}.csv", b"\xef\xbb\xbf" + data, count)
