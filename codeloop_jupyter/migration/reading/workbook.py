"""Reads one sheet of an xlsx workbook."""

import itertools
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import openpyxl

from ...errors import UsageError
from ...text import plural
from ..names import find_name
from .cells import cell_text
from .layout import table_of
from .records import Options, Record, first_records, reach
from .table import Table
from .typed import Numbers

_MAX_UNPACKED_BYTES = 4_000_000_000
_BLOCK_BYTES = 1 << 20
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))"')
_HIDDEN = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')


def _rows(book: Any, title: str) -> Iterator[Any]:
    sheet = book[title]
    sheet.reset_dimensions()  # Some programs state too small a size, and the rows past it would be lost.
    yield from sheet.iter_rows()


def _sheet(book: Any, name: str, chosen: str | None) -> str:
    if chosen:
        return find_name(chosen, (sheet.title for sheet in book.worksheets), name, "sheet")
    used = [
        sheet for sheet in book.worksheets if any(c.value is not None for row in _rows(book, sheet.title) for c in row)
    ]
    titles = [str(sheet.title) for sheet in [sheet for sheet in used if sheet.sheet_state == "visible"] or used]
    if len(titles) > 1:
        listed = ", ".join(map(repr, titles))
        raise UsageError(f"{name} has several sheets with data: {listed}. Say which, with sheet (--sheet).")
    if not titles:
        raise UsageError(f"{name} is empty.")
    return titles[0]


class _Sheet:
    def __init__(self, path: Path, files: ExitStack, chosen: str | None) -> None:
        self._path, self._files = path, files
        self._book = self._open(results=False)
        self.title = _sheet(self._book, path.name, chosen)
        self.notes = [f"Sheet {self.title!r}, of {len(self._book.worksheets)}."] * (len(self._book.worksheets) > 1)
        self.numbers, self._long_numbers = Numbers(), 0

    def _open(self, *, results: bool) -> Any:
        file = self._files.enter_context(self._path.open("rb"))
        return openpyxl.load_workbook(file, read_only=True, data_only=results, keep_links=False)

    def _records(self) -> Iterator[Record]:
        results: Iterator[Any] | None = None
        for line, row in enumerate(_rows(self._book, self.title), 1):
            # openpyxl gives formulas or their results, never both, so a sheet with formulas is read twice.
            formulas = [place for place, cell in enumerate(row) if cell.data_type == "f"]
            if formulas and results is None:
                results = itertools.islice(_rows(self._open(results=True), self.title), line - 1, None)
            row = next(results) if results else row
            unknown = [place for place in formulas if row[place].value is None and row[place].data_type == "n"]
            cells = list(map(cell_text, row))
            self.numbers.note((cell.value for cell in row), cells)
            self._long_numbers += sum(cell.data_type == "n" and abs(cell.value or 0) >= 1e15 for cell in row)
            problem = "a formula has no saved result. Open and save the workbook in Excel" * bool(unknown)
            yield Record(line, cells, ",".join(cells).rstrip(","), problem)

    def records(self) -> Iterator[Record]:
        """All as wide as the table, since a sheet does not store the blank cells at a row's end."""
        records = self._records()
        first = first_records(records)
        width = max(map(reach, (record.cells for record in first)), default=0)
        for record in itertools.chain(first, records):
            cells = record.cells[: reach(record.cells)] if len(record.cells) > width else record.cells
            yield record._replace(cells=cells + [""] * (width - len(cells)))

    def unseen(self, lines: Sequence[int]) -> Iterator[str]:
        """What the values alone do not tell. openpyxl knows merged and hidden cells only of a sheet in memory."""
        merged, hidden = [], 0
        with self._book[self.title]._get_source() as file:
            rest = b""
            while block := file.read(_BLOCK_BYTES):
                tags, _, rest = (rest + block).rpartition(b">")
                hidden += len(_HIDDEN.findall(tags))
                merged += _MERGED.findall(tags)
        if lines and (among := [name for name, top, end in merged if lines[0] <= int(end) and int(top) <= lines[-1]]):
            ranges = plural(len(among), "merged range")
            yield f"{ranges}, as at {among[0].decode()}: only the first cell has the value, and the others are blank."
        if self._long_numbers:
            yield f"{plural(self._long_numbers, 'number')} of over 15 digits, of which Excel keeps only the first 15."
        if hidden:
            yield f"{plural(hidden, 'hidden or filtered row')} read like any other."


def read_workbook(path: Path, options: Options) -> Table:
    try:
        with ExitStack() as files, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it would not save.
            with zipfile.ZipFile(path) as archive:
                if "[Content_Types].xml" not in archive.namelist():
                    raise UsageError(
                        f"{path.name} is a zip file, and not an xlsx workbook. Unpack it, or save as xlsx."
                    )
                if sum(item.file_size for item in archive.infolist()) > _MAX_UNPACKED_BYTES:
                    raise UsageError(f"{path.name} unpacks to over {_MAX_UNPACKED_BYTES // 10**9} GB. Save it as CSV.")
            sheet = _Sheet(path, files, options.sheet)
            table = table_of(path.name, sheet.records(), options, sheet.notes)
            table.notes += sheet.unseen(table.stored.lines)
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        LookupError,
        ValueError,
        TypeError,
        SyntaxError,
        EOFError,
    ) as error:
        raise UsageError(f"{path.name} is damaged, or is not an xlsx workbook ({type(error).__name__}).") from None
    table.numeric = sheet.numbers.by_name(table.places)
    return table
