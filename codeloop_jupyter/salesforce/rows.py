"""CSV in the one form that goes to and comes from the Bulk API: UTF-8, commas, a header."""

import csv
import functools
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .. import csv_parser
from .report import Table

# In a bulk write this clears a field, where an empty cell leaves it as it is.
CLEAR = "#N/A"


def read_csv(lines: Iterable[str]) -> Iterator[list[str]]:
    """The rows, without blank lines."""
    return (row for row in csv_parser.reader(lines) if row)


@dataclass(frozen=True)
class Rows:
    """A whole CSV file, parsed each time that it is read, so that only its bytes are held."""

    data: bytes = b""

    @classmethod
    def of(cls, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> "Rows":
        text = io.StringIO()
        # All quoted, since a bare carriage return would end a row.
        writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL)
        writer.writerow(columns)
        writer.writerows(rows)
        return cls(text.getvalue().encode())

    def _lines(self) -> Iterator[list[str]]:
        return read_csv(io.TextIOWrapper(io.BytesIO(self.data), "utf-8-sig", newline=""))

    @functools.cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(next(self._lines(), ()))

    @functools.cached_property
    def _count(self) -> int:
        return sum(1 for _ in self.values())

    def values(self) -> Iterator[list[str]]:
        lines = self._lines()
        next(lines, None)  # The header.
        return lines

    def table(self, shown_rows: int = 10) -> Table:
        return Table(self.columns, list(self.values()), self.columns, shown_rows)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[dict[str, str]]:
        return (dict(zip(self.columns, row, strict=False)) for row in self.values())
