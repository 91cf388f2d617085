"""A file's records, before it is known which of them are the table's rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .. import patterns

SAMPLE_RECORDS = 200
_SIGN = f"[{patterns.CURRENCY_SIGNS}]"
_VALUE = re.compile(rf"[-+(]?(?:{_SIGN}\s?)?[0-9][0-9.,:/'\sTZ+-]*(?:[%)]|{_SIGN})?|{patterns.EMAIL}")


class Record(NamedTuple):
    line: int
    cells: list[str]
    # As it stands in the file.
    text: str
    problem: str = ""


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    separator: str | None = None
    encoding: str | None = None
    # Zero where there is no header.
    header_line: int | None = None
    pad_short_rows: bool = False


def filled(record: Record) -> list[str]:
    return [text for cell in record.cells if (text := cell.strip())]


def reach(cells: Sequence[str]) -> int:
    """The number of cells, without the blank ones at the end."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def is_value(text: str) -> bool:
    """Whether it is a number, a date or an address, and so hardly a column's name."""
    return bool(_VALUE.fullmatch(text[:100]))


def first_records(records: Iterator[Record]) -> list[Record]:
    """Takes records until it has a sample of those that are not blank."""
    taken: list[Record] = []
    room = SAMPLE_RECORDS
    while room and (record := next(records, None)):
        taken.append(record)
        room -= bool(record.problem or filled(record))
    return taken
