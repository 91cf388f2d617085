"""Files that a step makes. Nothing here writes one: they go to the gate."""

import codecs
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
    """A file to write, with its name in the output folder."""

    name: str
    data: bytes
    # Shown in place of a diff. Empty for a file that people read, such as a mapping.
    description: str = ""


def _csv_cell(text: str) -> str:
    if _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def csv_line(cells: Iterable[str]) -> bytes:
    # One blank cell gets quotes, or it would be a blank line.
    line = ",".join(map(_csv_cell, cells)) or '""'
    return f"{line}\n".encode()


def csv_parts(
    header: Sequence[str], rows: Iterable[Sequence[str]], max_rows: int | None = None
) -> Iterator[tuple[bytes, int]]:
    """CSV files within Bulk API's size, each with its number of rows. Without rows, there is one with the header."""
    header_line = csv_line(header)
    part = bytearray(header_line)
    count = 0
    for line in map(csv_line, rows):
        is_full = len(part) + len(line) > BULK_BYTES or count == max_rows
        if count and is_full:
            yield bytes(part), count
            part = bytearray(header_line)
            count = 0
        part += line
        count += 1
    yield bytes(part), count


def part_stem(stem: str, number: int) -> str:
    """For files that mostly have one part, and so the first has no number."""
    if number == 1:
        return stem
    return f"{stem}-{number:03}"


def _described(name: str, data: bytes, rows: int) -> Output:
    return Output(name, data, f"{plural(rows, 'row')}, {byte_size(len(data))}")


def load_files(stem: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> Iterator[Output]:
    """For programs, so every value stands exactly as it is."""
    for number, (data, count) in enumerate(csv_parts(header, rows), 1):
        yield _described(f"{stem}-{number:03}.csv", data, count)


def report_files(stem: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[Output]:
    """For spreadsheets, which need the byte order mark to read UTF-8."""
    safe_header = [escape_formula(name) for name in header]
    safe_rows = ([escape_formula(value) for value in row] for row in rows)
    for number, (data, count) in enumerate(csv_parts(safe_header, safe_rows, _SHEET_ROWS), 1):
        yield _described(f"{part_stem(stem, number)}.csv", codecs.BOM_UTF8 + data, count)
