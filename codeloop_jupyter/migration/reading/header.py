"""Finds the header below any title, and names the columns."""

import itertools
from collections import Counter
from collections.abc import Sequence

from ...errors import UsageError
from .records import Record, filled, is_value

_MAX_TITLE_LINES = 30


def _has_values(record: Record) -> bool:
    return any(map(is_value, filled(record)))


def _lacks_corner(above: Record, below: Record) -> bool:
    """Whether `above` names all but the first column, as over a DataFrame's index or a pivot table's labels."""
    alike = len(above.cells) == len(below.cells) and below.line == above.line + 1
    return alike and bool(below.cells[0].strip()) and len(filled(above)) == len(above.cells) - 1 and not above.cells[0]


def _likeliest(name: str, records: Sequence[Record]) -> Record:
    if len(records) > 1 and _lacks_corner(*records[:2]):
        return records[0]
    widths = Counter(len(record.cells) for record in records if len(filled(record)) > 1)
    usual = widths.most_common(1)[0][0] if widths else 1
    if widths[usual] < 2 and sum(len(record.cells) == 1 for record in records) > max(len(records) / 2, 1):
        title, *rest = records[:3]
        titled = [_has_values(record) for record in rest] == [False, True] and rest[0].line > title.line + 1
        return rest[0] if titled else title
    counts = sorted(len(filled(record)) for record in records if len(record.cells) == usual) or [1]
    least = max(counts[len(counts) // 2] // 2 + 1, min(usual, 2))
    header, *others = [record for record in records[:_MAX_TITLE_LINES] if len(filled(record)) >= least] or records
    # A title may have several cells. It gives way to a fuller line of names that has values below it.
    for later in others:
        more = len(filled(later)) - len(filled(header))
        if _has_values(later) or more <= 0 or len(later.cells) != usual:
            if _has_values(header) or (len(header.cells) != usual and not _has_values(later)):
                continue
            break
        below = [record for record in records if record.line > later.line][:3]
        values_below = bool(below) and all(map(_has_values, below))
        apart = later.line > header.line + 1 or _has_values(header)
        signs = sum((values_below, apart, len(header.cells) != usual, more > 1 and values_below))
        if signs == 0:
            break
        if signs == 1:
            lines = f"line {header.line} or line {later.line}"
            raise UsageError(f"The header of {name} could be {lines}. Say which, with header_line (--header-line).")
        header = later
    return header


def find_header(name: str, sample: Sequence[Record], line: int | None) -> Record:
    """`sample` is the first records that are not blank."""
    if not sample:
        raise UsageError(f"{name} is empty.")
    sound = [record for record in sample if not record.problem]
    if line is not None:
        if chosen := next((record for record in sound if record.line == line), None):
            return chosen
        raise UsageError(f"No header starts on line {line} of {name}.")
    header = _likeliest(name, sound) if sound else None
    # The next line would pass for the header, and be lost as a row.
    if broken := [record for record in sample if record.problem and (not header or record.line < header.line)]:
        cure = "Mend it, or name the header with header_line (--header-line)"
        raise UsageError(f"Line {broken[-1].line} of {name} may be the header, but {broken[-1].problem}. {cure}.")
    assert header
    return header


def header_notes(header: Record) -> list[str]:
    if sum(map(is_value, filled(header))) * 3 < len(header.cells):
        return []
    return [f"The header on line {header.line} looks like data. If there is no header, set header_line to 0."]


def column_names(cells: Sequence[str], notes: list[str]) -> list[str]:
    names: list[str] = []
    taken = {" ".join(cell.split()).casefold() for cell in cells}
    seen: set[str] = set()
    for place, cell in enumerate(cells, 1):
        given = name = " ".join(cell.replace("\ufeff", "").split())
        if not name or name.casefold() in seen:
            numbered = (f"{given or f'Column {place}'} ({number})" for number in itertools.count(2))
            choices = itertools.chain([f"Column {place}"] * (not given), numbered)
            name = next(choice for choice in choices if choice.casefold() not in taken)
            if given:
                notes.append(f"The repeated header {given!r} is called {name!r}.")
        seen.add(name.casefold())
        taken.add(name.casefold())
        names.append(name)
    return names
