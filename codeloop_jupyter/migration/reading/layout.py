"""Sorts a file's records into the table's rows, rejected rows, and lines that are neither."""

import itertools
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence

from ...errors import UsageError
from ...text import plural
from .footer import MAX_FOOTER_LINES, doubts, footer_start, is_subtotal, is_underline
from .header import column_names, find_header, header_notes
from .records import Options, Record, filled, first_records, reach
from .table import LeftOut, Table, store

MAX_REJECTS = 200_000


class _Body:
    def __init__(self, name: str, header: list[str], sample: Sequence[Record], pad: bool) -> None:
        self._name, self._header, self._pad = name, header, pad
        self.width, self._named = len(header), reach(header)
        # Blank cells past the header are harmless only where rows usually have them. Else the row has shifted.
        usual = Counter(len(record.cells) for record in sample).most_common(1)
        self._usual = usual[0][0] if usual and usual[0][0] >= self._named else self.width
        self.unused = {place for place, cell in enumerate(header) if not cell.strip()}
        self.rejects: list[LeftOut] = []
        self.skipped: list[LeftOut] = []
        self.subtotals: list[int] = []
        self.blank_lines = self.padded = 0

    def _reject(self, record: Record, reason: str) -> None:
        if len(self.rejects) == MAX_REJECTS:
            first = self.rejects[0]
            raise UsageError(
                f"Over {MAX_REJECTS:,} rows of {self._name} are broken. Line {first.line}: {first.reason}."
            )
        self.rejects.append(LeftOut(record.line, reason, record.text.rstrip("\r\n")))

    def _misfit(self, cells: list[str]) -> str:
        if self._pad and len(cells) < self._named:
            self.padded += 1
        elif reach(cells) > self.width or not (len(cells) == self._usual or self._named <= len(cells) < self.width):
            cure = ". If the missing cells are the last, set pad_short_rows" * (len(cells) < self.width)
            return f"{plural(len(cells), 'cell')}, but the header has {self.width}{cure}"
        return ""

    def _cells(self, record: Record) -> list[str] | None:
        cells, problem = record.cells, record.problem
        if len(cells) != self.width and not problem:
            cells, problem = (cells + [""] * self.width)[: self.width], self._misfit(cells)
        if problem:
            self._reject(record, problem)
        elif (
            self.width > 1
            and cells[1:] == self._header[1:]
            and cells[0].lstrip('\ufeff"').rstrip('"') == self._header[0]
        ):
            self.skipped.append(LeftOut(record.line, "repeats the header", record.text.rstrip("\r\n")))
        else:
            if is_subtotal(record):
                self.subtotals.append(record.line)
            if self.unused:
                self.unused = {place for place in self.unused if not cells[place].strip()}
            return cells
        return None

    def rows(self, records: Iterable[Record]) -> Iterator[tuple[int, list[str]]]:
        tail: deque[tuple[Record, bool]] = deque()
        after_blank = False
        for record in records:
            if not record.problem and not any(map(str.strip, record.cells)):
                self.blank_lines, after_blank = self.blank_lines + 1, True
                continue
            tail.append((record, after_blank))
            after_blank = False
            if len(tail) > MAX_FOOTER_LINES and (cells := self._cells(oldest := tail.popleft()[0])):
                yield oldest.line, cells
        start = footer_start(list(tail), self.width)
        doubtful = doubts(list(tail)[:start], self.width)
        for place, (record, _) in enumerate(tail):
            if place >= start:
                self.skipped.append(LeftOut(record.line, "footer", record.text.rstrip("\r\n")))
            elif place in doubtful:
                self._reject(record, doubtful[place])
            elif cells := self._cells(record):
                yield record.line, cells


def table_of(name: str, records: Iterator[Record], options: Options, notes: list[str]) -> Table:
    first = first_records(records)
    sample = [record for record in first if record.problem or filled(record)]
    if options.header_line == 0 and sample:
        header = Record(0, [""] * Counter(len(record.cells) for record in sample).most_common(1)[0][0], "")
    else:
        header = find_header(name, sample, options.header_line)
        notes += header_notes(header)
    below = [record for record in sample if record.line > header.line]
    body, top = _Body(name, header.cells, below, options.pad_short_rows), header.line
    if below and is_underline(below[0]):
        body.skipped.append(LeftOut(top := below[0].line, "underlines the header", below[0].text.rstrip("\r\n")))
    stored = store(name, body.width, body.rows(itertools.chain((r for r in first if r.line > top), records)))
    titles = [LeftOut(r.line, "above the header", r.text.rstrip("\r\n")) for r in sample if r.line < header.line]
    places = {column: p for p, column in enumerate(column_names(header.cells, notes)) if p not in body.unused}
    if body.subtotals:
        count = plural(len(body.subtotals), "row looks like a subtotal", "rows look like subtotals")
        notes.append(f"{count}, the first on line {body.subtotals[0]:,}. Delete those that are no records.")
    if body.padded:
        notes.append(f"{plural(body.padded, 'short row')} padded with blank cells.")
    return Table(name, places, stored, body.rejects, titles + body.skipped, body.blank_lines, notes)
