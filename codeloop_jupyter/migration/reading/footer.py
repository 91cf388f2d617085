"""Tells a report's footer from its last rows. In doubt, a line is rejected, which loses nothing."""

import re
from collections.abc import Sequence

from .records import Record, filled, is_value

MAX_FOOTER_LINES = 30
_WORDING = re.compile(
    r"(?:grand )?totals? ?\(\d|\(?\d[\d,]* (?:rows?|records?)(?: \w+)?\)?\.?$|confidential information|end of "
    r"(?:report|file)|copyright (?:\(c\)|©|\d)|© ?\d|(?:generated|exported|printed) (?:by|on|at)\b|page \d+ of \d+$"
    r"|(?:total (?:rows|records)|(?:row|record) count):? ?\d",
    re.IGNORECASE,
)
_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?tota(?:ls?|le|al)(?: g[eé]n[eé]ral)?|sum(?:a|ma)?|somme|(?:gesamt|zwischen)?summe"
    r"|gesamt(?:ergebnis)?) ?:?",
    re.IGNORECASE,
)


def is_footer_wording(record: Record) -> bool:
    texts = filled(record)
    return bool(texts and _WORDING.match(texts[0]))


def is_totals(record: Record) -> bool:
    label, *rest = filled(record) or [""]
    return bool(_TOTAL.fullmatch(label) and rest and all(map(is_value, rest)))


def is_subtotal(record: Record) -> bool:
    """`Subtotal`, or a group's name and then `Total`, with nothing but figures."""
    last_word = next(filter(None, record.cells), "").rstrip().rpartition(" ")[2]
    return bool(_TOTAL.fullmatch(last_word)) and is_totals(Record(0, [last_word, *filled(record)[1:]], ""))


def is_underline(record: Record) -> bool:
    """As a database's console puts below the header."""
    return len(record.cells) > 1 and all(re.fullmatch(" *-{2,} *", cell) for cell in record.cells)


def doubts(tail: Sequence[tuple[Record, bool]], width: int) -> dict[int, str]:
    """By place, the last records that are too like a footer to load, and too like rows to pass over."""
    found: dict[int, str] = {}
    end = lone = len(tail)
    while lone > 1 and width > 2 and len(filled(tail[lone - 1][0])) == 1:
        lone -= 1
        # Some files have a blank line after every row.
        if tail[lone][1] and (lone == 1 or not all(apart for _, apart in tail[1:lone])):
            end = lone
    found |= dict.fromkeys(range(end, len(tail)), "stands apart, like a footer. If it is a record, move it up")
    for place in range(end - 1, 0, -1):
        record = tail[place][0]
        if is_totals(record):
            found[place] = "looks like a totals row. If it is a record, move it up"
        elif len(record.cells) == 1 and width > 2:  # Not to be padded.
            found[place] = "is one cell at the file's end, like a footer"
        elif len(record.cells) >= width:
            break
    return found


def footer_start(tail: Sequence[tuple[Record, bool]], width: int) -> int:
    """Where the footer begins among the last records. Each comes with whether a blank line is above it."""
    start = len(tail)
    for place in reversed(range(len(tail))):
        record, apart = tail[place]
        worded, count, narrow = is_footer_wording(record), len(filled(record)), len(record.cells) < width
        if record.problem or not (count == 1 or narrow or (worded and count <= 3 < width)):
            break
        block, adjoins = [record for record, _ in tail[place:]], start == place + 1
        reasons = (
            worded and (adjoins or apart or all(len(r.cells) < width for r in block)),
            apart and all(len(r.cells) == 1 and not is_value(r.cells[0]) for r in block),
            apart and count == 1 and any(map(is_footer_wording, block)),
        )
        if (worded and apart) if width == 1 else any(reasons):
            start = place
    return start
