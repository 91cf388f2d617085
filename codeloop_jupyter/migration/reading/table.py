"""A data set as text: whatever it came from, now a well-formed UTF-8 CSV file with a known place for each row."""

import functools
import hashlib
import shutil
import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import UsageError
from ...report import Page, Report
from ...text import one_line, plural
from ..names import find_name
from ..progress import ProgressMeter

if TYPE_CHECKING:
    import pandas as pd

MAX_COLUMNS = 2000
MAX_ROW_BYTES = 8_000_000
BATCH_ROWS = 5000
Row = tuple[str | None, ...]


@dataclass(frozen=True)
class LeftOut:
    """Lines of a file that are not among its rows."""

    line: int
    reason: str
    text: str


class TempFolder:
    """A private temporary folder that lasts as long as this object."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="codeloop-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@dataclass
class StoredRows:
    path: Path
    width: int
    # For each row, its line in the original. `offsets` has one more entry: where the last row ends.
    lines: "array[int]"
    offsets: "array[int]"
    separator: str = ","
    line_end: str = "\n"
    has_line_breaks: bool = False
    scratch: TempFolder | None = None

    def __post_init__(self) -> None:
        self._stamp = stamp(self.path)

    @functools.cached_property
    def longest_row(self) -> int:
        return int(np.diff(np.frombuffer(self.offsets, np.int64), prepend=0).max())

    def check_unchanged(self) -> None:
        if stamp(self.path) != self._stamp:
            raise UsageError(f"{self.path.name} has changed since it was read. Read it again.")


def store(
    name: str, width: int, rows: Iterable[tuple[int, Sequence[str]]], verb: str = "Reading", total: int = 0
) -> StoredRows:
    """Write rows, each with its line and `width` cells, to a temporary file."""
    if width > MAX_COLUMNS:
        raise UsageError(f"{name} has {width:,} columns; the limit is {MAX_COLUMNS:,}.")
    scratch, lines, offsets = TempFolder(), array("q"), array("q", [0])
    path, size, breaks = scratch.path / "rows.csv", 0, False
    with path.open("wb") as file, ProgressMeter(f"{verb} {name}", total) as meter:
        for line, cells in rows:
            text = '","'.join(cells)
            if text.count('"') != 2 * (width - 1):
                text = '","'.join([cell.replace('"', '""') for cell in cells])
            try:
                data = f'"{text}"\n'.encode()
            except UnicodeEncodeError:
                raise UsageError(f"Line {line:,} of {name} holds half of a Unicode character.") from None
            if len(data) > MAX_ROW_BYTES:
                raise UsageError(f"Line {line:,} of {name} is over the limit of {MAX_ROW_BYTES // 10**6} MB a row.")
            if "\0" in text:
                raise UsageError(f"Line {line:,} of {name} holds a NUL character, which no text may.")
            breaks = breaks or "\n" in text or "\r" in text
            size += file.write(data)
            lines.append(line)
            offsets.append(size)
            if not len(lines) % BATCH_ROWS:
                meter.reach(len(lines))
    return StoredRows(path, width, lines, offsets, has_line_breaks=breaks, scratch=scratch)


@dataclass(repr=False, eq=False)
class Table(Report):
    """What `read` returns. Every value is text, and a blank one is None."""

    name: str
    # The name of each column, and its place in a stored row.
    places: dict[str, int]
    stored: StoredRows
    rejects: list[LeftOut] = field(default_factory=list)
    # Titles, footers and repeated headers.
    skipped: list[LeftOut] = field(default_factory=list)
    blank_lines: int = 0
    notes: list[str] = field(default_factory=list)
    origin: Path | None = None
    origin_stamp: tuple[int, int] | None = None
    # Columns with fractions that came as numbers, and so have a point. With each, its text cells that have a mark.
    numeric: dict[str, set[str]] = field(default_factory=dict)
    # How it was read, where that was not left to be found out.
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        return list(self.places)

    @property
    def rows(self) -> int:
        return len(self.stored.lines)

    @property
    def rejected(self) -> int:
        return len(self.rejects)

    def column(self, name: str) -> str:
        return find_name(name, self.places, self.name)

    @property
    def sha256(self) -> str:
        if not self.origin:
            return ""
        if not self.origin.exists() or stamp(self.origin) != self.origin_stamp:
            return "(changed after it was read)"
        with self.origin.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def batches(self, limit: int | None = None) -> Iterator[list[Row]]:
        from ..engines.duck import DuckDB

        return DuckDB().rows_of(self, limit)

    def head(self, count: int) -> list[Row]:
        return [row for batch in self.batches(count) for row in batch]

    def to_frame(self) -> "pd.DataFrame":
        """Indexed by each row's line in the file."""
        import pandas as pd

        rows = [row for batch in self.batches() for row in batch]
        return pd.DataFrame(rows, pd.Index(self.stored.lines, name="line"), self.columns, dtype="string")

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": self.rows,
            "rejected": self.rejected,
            "rejects": [vars(item) for item in self.rejects],
            "skipped": [vars(item) for item in self.skipped],
            "blank_lines": self.blank_lines,
            "notes": self.notes,
        }

    def explain(self, page: Page, values: bool) -> None:
        """Add to a page how the file was read, and what was left out."""
        if self.notes or self.blank_lines:
            blanks = [f"{plural(self.blank_lines, 'blank line')} passed over."] * bool(self.blank_lines)
            page.add_line(" ".join([f"{self.name}:", *self.notes, *blanks]))
        for title, items in (("Rejected rows", self.rejects), ("Lines that are not rows", self.skipped)):
            rows = ((item.line, item.reason, one_line(item.text[:200], 80) if values else "") for item in items)
            page.add_table(f"{title} in {self.name}", ("Line", "Why", "Text" * values), rows, 10)

    def summary(self) -> str:
        counts = f"{self.rows + self.rejected:,} read = {self.rows:,} used + {self.rejected:,} rejected"
        return f"{plural(len(self.places), 'column')}. Rows: {counts}."

    def page(self, values: bool = True) -> Page:
        page = Page(self.name)
        page.add_line(self.summary(), "warning" if self.rejects else "good")
        if values:
            first = zip(self.stored.lines, self.head(5), strict=False)
            page.add_table("First rows", ("Line", *self.places), ([n, *(c or "" for c in row)] for n, row in first))
        self.explain(page, values)
        return page
