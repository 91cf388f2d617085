"""Reads text with separators, record by record, so that a broken one costs only itself."""

import codecs
import itertools
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ... import csv_parser
from ...errors import RefusedError, UsageError
from ...text import ENCODING_OF_MARK, byte_order_mark, decode
from . import in_place
from .footer import is_footer_wording
from .layout import table_of
from .records import SAMPLE_RECORDS, Options, Record, filled
from .table import MAX_ROW_BYTES, Table

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE_BYTES = 1 << 20
_MAX_LINES_IN_A_ROW = 100_000
_ENCODING_NAMES = {"cp1252": "Windows-1252", "utf-16-le": "UTF-16", "utf-16-be": "UTF-16", "utf-16": "UTF-16"}
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def _encoding_sample(path: Path) -> bytes:
    """The first block that is not plain ASCII. It stands for the file, which may be larger than memory."""
    with path.open("rb") as file:
        while block := file.read(_SAMPLE_BYTES):
            if block.isascii() and b"\0" not in block:
                continue
            # Up to a line feed, so that no character is cut. In UTF-16, that has a second byte.
            block += file.readline(MAX_ROW_BYTES)
            if b"\0" in block and len(block) % 2:
                block += file.read(1)
            return block
    return b""


def _detect_encoding(path: Path) -> str:
    sample = _encoding_sample(path)
    try:
        decoded = decode(sample)
    except RefusedError as error:
        raise UsageError(f"{path.name} cannot be read: {error}. Name another with encoding (--encoding).") from None
    # A byte order mark is believed, so that one stray byte is reported and does not garble all the others.
    return ENCODING_OF_MARK.get(byte_order_mark(sample), decoded.encoding)


def _encoding(path: Path, chosen: str | None) -> str:
    """As Python spells its name."""
    name = chosen or _detect_encoding(path)
    try:
        "".encode(name)  # Also fails for a codec that is not for text, such as base64.
    except LookupError:
        raise UsageError(f"There is no encoding called {name!r}.") from None
    return codecs.lookup(name).name


def _lines(path: Path, encoding: str) -> Iterator[str]:
    with path.open(encoding=encoding, newline="") as file:
        try:
            yield file.readline(MAX_ROW_BYTES).removeprefix("\ufeff")
            yield from iter(lambda: file.readline(MAX_ROW_BYTES), "")
        except UnicodeError:
            message = f"{path.name} is not {encoding} throughout. Save it as UTF-8, or set encoding (--encoding)."
            raise UsageError(message) from None


def _records(name: str, lines: Iterable[str], separator: str, spaced: bool, line: int = 1) -> Iterator[Record]:
    source, taken, retried = iter(lines), list[str](), 0
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while text := again.popleft() if again else next(source, ""):
            if len(text) >= MAX_ROW_BYTES:
                raise UsageError(f"Line {line:,} of {name} is over the limit of {MAX_ROW_BYTES // 10**6} MB a row.")
            taken.append(text)
            if len(taken) > _MAX_LINES_IN_A_ROW:
                raise csv_parser.Error
            yield text

    while True:
        try:
            for cells in csv_parser.reader(feed(), delimiter=separator, strict=True, skipinitialspace=spaced):
                text = "".join(taken)
                yield Record(line, cells, text, "holds a NUL character" if "\0" in text else "")
                line += len(taken)
                taken.clear()
            return
        except csv_parser.Error:
            # An open quote swallows the lines below it. They get another chance.
            yield Record(line, [], taken[0], "a quotation mark is not closed, or has text right after it")
            again.extendleft(reversed(taken[1:]))
            if (retried := retried + len(taken)) > 10 * (line + _MAX_LINES_IN_A_ROW):
                raise UsageError(f"The quotation marks in {name} do not pair up, as on line {line:,}.") from None
            line += 1
            taken.clear()


def _fit(records: Sequence[Record]) -> tuple[int, int, int] | None:
    """How well a separator makes a table of these records: the sooner, longer and wider, the better."""
    widths = [len(r.cells) for r in records if r.problem or filled(r)]
    split = Counter(width for width in widths if width > 1)
    if not split:
        return None
    width, count = split.most_common(1)[0]
    start = next((place for place in range(len(widths) - 1) if min(widths[place : place + 2]) > 1), None)
    if start is None:
        return (-len(widths), count, width) if widths[0] > 1 else None
    # Unsplit lines count against it, but not those of a footer, which a blank line sets apart.
    last = max(place for place, record in enumerate(records) if len(record.cells) > 1)
    end = next((place for place in range(last, len(records)) if not records[place].cells), len(records))
    lone = sum(len(r.cells) == 1 and not is_footer_wording(r) for r in records[:end]) - start
    return (-start, count, width) if start == 0 or split.total() >= lone else None


def _separator(path: Path, lines: list[str]) -> str:
    fits = {mark: fit for mark in _SEPARATORS if (fit := _fit(list(_records(path.name, lines, mark, spaced=True))))}
    # A title may hold a mark that the table does not.
    most = max((count for _, count, _ in fits.values()), default=0)
    fits = {mark: fit for mark, fit in fits.items() if fit[1] * 2 >= most}
    best = [mark for mark, fit in fits.items() if fit == max(fits.values())]
    if path.suffix.lower() in (".tsv", ".tab") and (not best or "\t" in best):
        return "\t"
    if len(best) > 1:
        choices = " or by ".join(_SEPARATORS[mark] for mark in best)
        raise UsageError(f"{path.name} could be split by {choices}. Say which, with separator (--separator).")
    return best[0] if best else ","


def _chosen_separator(text: str) -> str:
    mark = "\t" if text.lower() in ("tab", "\\t") else text
    if len(mark) != 1 or mark in '"\r\n':
        raise UsageError(f"A separator is one character, or the word tab, and not {text!r}.")
    return mark


def read_delimited(path: Path, options: Options) -> Table:
    encoding = _encoding(path, options.encoding)
    lines = _lines(path, encoding)
    first = list(itertools.islice(lines, 2 * SAMPLE_RECORDS))
    hint = _EXCEL_HINT.fullmatch(first[0])
    first, line = (first[1:], 2) if hint else (first, 1)
    separator = _chosen_separator(options.separator or (hint[1] if hint else _separator(path, first)))
    notes = [f"Read as {_ENCODING_NAMES.get(encoding, encoding)}."] * (encoding != "utf-8")
    notes += [f"Separated by {_SEPARATORS.get(separator, separator)}."] * (separator != ",")

    sample = [record for record in _records(path.name, first, separator, False, line) if filled(record)]
    split = [record.cells for record in sample if len(record.cells) > 1]
    spaced = bool(split) and sum(all(c[:1] == " " for c in cells[1:] if c) and any(cells[1:]) for cells in split[:9])
    spaced = spaced == len(split[:9]) > 0
    if spaced:
        notes.append("The space after each separator is not part of a value.")
    elif (
        encoding == "utf-8" and line == 1 and (table := in_place.read_in_place(path, separator, sample, options, notes))
    ):
        return table
    records = _records(path.name, itertools.chain(first, lines), separator, spaced, line)
    return table_of(path.name, records, options, notes)
