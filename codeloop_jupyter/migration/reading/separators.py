"""Finds the separator of a text file from its first lines."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...errors import UsageError
from .footer import is_footer_wording
from .parsing import parse_records
from .records import Record, is_blank

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ROWS_CHECKED_FOR_SPACES = 9


class _Fit(NamedTuple):
    """The table that a separator makes of some records."""

    # How many records stand above it.
    start: int
    rows: int
    width: int

    def rank(self) -> tuple[int, int, int]:
        """The sooner, longer and wider, the better."""
        return -self.start, self.rows, self.width


def _table_start(widths: Sequence[int]) -> int | None:
    """The first of two records in a row that are both split."""
    for place, (upper, lower) in enumerate(pairwise(widths)):
        if upper > 1 and lower > 1:
            return place
    return None


def _count_unsplit(records: Sequence[Record]) -> int:
    """Without those of a footer, which its words or a blank line set apart."""
    end = max(place for place, record in enumerate(records) if len(record.cells) > 1)
    while end < len(records) and records[end].cells:
        end += 1
    return sum(len(record.cells) == 1 and not is_footer_wording(record) for record in records[:end])


def _fit(records: Sequence[Record]) -> _Fit | None:
    """None where they make no table."""
    widths = [len(record.cells) for record in records if not is_blank(record)]
    split = Counter(width for width in widths if width > 1)
    if not split:
        return None
    width, rows = split.most_common(1)[0]
    start = _table_start(widths)
    if start is None:
        if widths[0] <= 1:
            return None
        return _Fit(len(widths), rows, width)
    if start > 0 and split.total() < _count_unsplit(records) - start:
        return None
    return _Fit(start, rows, width)


def _best_separators(name: str, lines: Sequence[str]) -> list[str]:
    fits = {}
    for separator in SEPARATOR_NAMES:
        fit = _fit(list(parse_records(name, lines, separator, skip_spaces=True)))
        if fit:
            fits[separator] = fit
    if not fits:
        return []
    # A title may hold a mark that the table does not.
    most_rows = max(fit.rows for fit in fits.values())
    ranks = {separator: fit.rank() for separator, fit in fits.items() if fit.rows * 2 >= most_rows}
    return [separator for separator, rank in ranks.items() if rank == max(ranks.values())]


def detect_separator(path: Path, lines: Sequence[str]) -> str:
    best = _best_separators(path.name, lines)
    if path.suffix.lower() in (".tsv", ".tab") and (not best or "\t" in best):
        return "\t"
    if not best:
        return ","
    if len(best) > 1:
        choices = " or by ".join(SEPARATOR_NAMES[separator] for separator in best)
        raise UsageError(f"{path.name} could be split by {choices}. Say which, with separator (--separator).")
    return best[0]


def separator_named(text: str) -> str:
    if text.lower() in ("tab", "\\t"):
        return "\t"
    if len(text) != 1 or text in '"\r\n':
        raise UsageError(f"A separator is one character, or the word tab, and not {text!r}.")
    return text


def has_space_after_separators(sample: Sequence[Record]) -> bool:
    """Whether all the first rows are written like `1, Acme, Oslo`."""
    split = [record for record in sample if len(record.cells) > 1]
    for record in split[:_ROWS_CHECKED_FOR_SPACES]:
        later_cells = [cell for cell in record.cells[1:] if cell]
        if not later_cells or not all(cell.startswith(" ") for cell in later_cells):
            return False
    return bool(split)
