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
from .records import Options, Record, first_records, used_width
from .table import Table
from .typed import NumericColumns

_MAX_UNPACKED_BYTES = 4_000_000_000
_BLOCK_BYTES = 1 << 20
_MERGED = re.compile(rb'<(?:\w+:)?mergeCell ref="([A-Z]+([0-9]+):[A-Z]+([0-9]+))"')
_HIDDEN = re.compile(rb'<(?:\w+:)?row [^>]*hidden="(?:1|true)"')
# What openpyxl and the modules below it raise for a file that they cannot make sense of.
_DAMAGED = (zipfile.BadZipFile, zlib.error, OSError, LookupError, ValueError, TypeError, SyntaxError, EOFError)


def _rows(sheet: Any) -> Iterator[Any]:
    sheet.reset_dimensions()  # Some programs state too small a size, and the rows past it would be lost.
    yield from sheet.iter_rows()


def _has_data(sheet: Any) -> bool:
    return any(cell.value is not None for row in _rows(sheet) for cell in row)


def _sheet_title(book: Any, name: str, chosen: str | None) -> str:
    if chosen:
        return find_name(chosen, (sheet.title for sheet in book.worksheets), name, "sheet")
    with_data = [sheet for sheet in book.worksheets if _has_data(sheet)]
    visible = [sheet for sheet in with_data if sheet.sheet_state == "visible"]
    titles = [str(sheet.title) for sheet in visible or with_data]
    if len(titles) > 1:
        listed = ", ".join(map(repr, titles))
        raise UsageError(f"{name} has several sheets with data: {listed}. Say which, with sheet (--sheet).")
    if not titles:
        raise UsageError(f"{name} is empty.")
    return titles[0]


class _SheetReader:
    """Streams one sheet. The files that it opens are closed with `files`."""

    def __init__(self, path: Path, files: ExitStack, chosen: str | None) -> None:
        self._path = path
        self._files = files
        self._book = self._open(formula_results=False)
        self._title = _sheet_title(self._book, path.name, chosen)
        self._numeric = NumericColumns()
        self._long_numbers = 0

    def table(self, options: Options) -> Table:
        notes = []
        if len(self._book.worksheets) > 1:
            notes.append(f"Sheet {self._title!r}, of {len(self._book.worksheets)}.")
        table = table_of(self._path.name, self._even_records(), options, notes)
        table.notes += self._notes_on_cells(table.stored.lines)
        table.numeric = self._numeric.by_name(table.places)
        return table

    def _open(self, *, formula_results: bool) -> Any:
        file = self._files.enter_context(self._path.open("rb"))
        return openpyxl.load_workbook(file, read_only=True, data_only=formula_results, keep_links=False)

    def _records(self) -> Iterator[Record]:
        # openpyxl gives formulas or their results, never both. So from its first formula on, a sheet is read twice.
        results: Iterator[Any] | None = None
        for line, row in enumerate(_rows(self._book[self._title]), 1):
            formulas = [place for place, cell in enumerate(row) if cell.data_type == "f"]
            if formulas and results is None:
                sheet = self._open(formula_results=True)[self._title]
                results = itertools.islice(_rows(sheet), line - 1, None)
            if results is not None:
                row = next(results)
            problem = ""
            if any(row[place].value is None and row[place].data_type == "n" for place in formulas):
                problem = "a formula has no saved result. Open and save the workbook in Excel"
            cells = [cell_text(cell) for cell in row]
            self._numeric.note((cell.value for cell in row), cells)
            self._long_numbers += sum(cell.data_type == "n" and abs(cell.value or 0) >= 1e15 for cell in row)
            yield Record(line, cells, ",".join(cells).rstrip(","), problem)

    def _even_records(self) -> Iterator[Record]:
        """All as wide as the table, since a sheet does not store the blank cells at a row's end."""
        records = self._records()
        first = first_records(records)
        width = max((used_width(record.cells) for record in first), default=0)
        for record in itertools.chain(first, records):
            cells = record.cells
            if len(cells) > width:
                cells = cells[: used_width(cells)]
            yield record._replace(cells=cells + [""] * (width - len(cells)))

    def _xml_blocks(self) -> Iterator[bytes]:
        """The sheet's XML, cut between tags."""
        with self._book[self._title]._get_source() as file:
            rest = b""
            while block := file.read(_BLOCK_BYTES):
                tags, _, rest = (rest + block).rpartition(b">")
                yield tags

    def _notes_on_cells(self, lines: Sequence[int]) -> Iterator[str]:
        """What the values alone do not tell. openpyxl knows merged and hidden cells only of a sheet in memory."""
        merged = []
        hidden = 0
        for tags in self._xml_blocks():
            hidden += len(_HIDDEN.findall(tags))
            for cell_range, top, bottom in _MERGED.findall(tags):
                if lines and lines[0] <= int(bottom) and int(top) <= lines[-1]:
                    merged.append(cell_range.decode())
        if merged:
            ranges = plural(len(merged), "merged range")
            yield f"{ranges}, as at {merged[0]}: only the first cell has the value, and the others are blank."
        if self._long_numbers:
            yield f"{plural(self._long_numbers, 'number')} of over 15 digits, of which Excel keeps only the first 15."
        if hidden:
            yield f"{plural(hidden, 'hidden or filtered row')} read like any other."


def _check_archive(path: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        if "[Content_Types].xml" not in archive.namelist():
            raise UsageError(f"{path.name} is a zip file, and not an xlsx workbook. Unpack it, or save as xlsx.")
        if sum(item.file_size for item in archive.infolist()) > _MAX_UNPACKED_BYTES:
            raise UsageError(f"{path.name} unpacks to over {_MAX_UNPACKED_BYTES // 10**9} GB. Save it as CSV.")


def read_workbook(path: Path, options: Options) -> Table:
    try:
        _check_archive(path)
        with ExitStack() as files, warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions that it would not save.
            return _SheetReader(path, files, options.sheet).table(options)
    except _DAMAGED as error:
        raise UsageError(f"{path.name} is damaged, or is not an xlsx workbook ({type(error).__name__}).") from None
