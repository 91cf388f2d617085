"""Numbers as people write them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from .. import patterns
from ..errors import DataError, InvalidValueError

_SIGNS = f"[{patterns.CURRENCY_SIGNS}%]"
_DRESSED = re.compile(rf"(\(|[-+−]?)\s*({_SIGNS}?)\s*([-−]?)([0-9.,].*?)\s*({_SIGNS}?)\s*([-)]?)")
_FORMS = {".": re.compile(patterns.POINT_NUMBER), ",": re.compile(patterns.COMMA_NUMBER)}
_SCIENTIFIC = re.compile(r"([0-9](?:[.,][0-9]+)?)([eE][-+]?[0-9]{1,2})")
_BARE = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?")
_MAX_LENGTH = 80


def _digits(body: str, mark: str) -> Decimal | None:
    exponent = ""
    if scientific := _SCIENTIFIC.fullmatch(body):
        body, exponent = scientific.groups()
    if not _FORMS[mark].fullmatch(body):
        return None
    return Decimal(re.sub(f"[^0-9{mark}]", "", body).replace(",", ".") + exponent)


def read_number(text: str, mark: str) -> tuple[Decimal, str]:
    """With the currency or percent sign that it had."""
    if mark == "." and _BARE.fullmatch(text):
        return Decimal(text), ""
    match = _DRESSED.fullmatch(text) if len(text) <= _MAX_LENGTH else None
    if not match:
        raise InvalidValueError("is not a number")
    lead, before, minus, body, after, trail = match.groups()
    signs = (lead + minus + trail).replace("−", "-")
    if (number := _digits(body, mark)) is None or signs not in ("", "+", "-", "()") or (before and after):
        raise InvalidValueError("is not a number" + " with a decimal comma" * (mark == ","))
    return number.copy_negate() if number and signs in ("-", "()") else number, before or after


def decimal_mark(field: str, values: Iterable[str]) -> tuple[str, bool]:
    """The mark that a column's own values prove, and whether any value could be read with the other."""
    proof: dict[str, str] = {}
    doubtful = ""
    for value in values:
        # Once the point is proven, only a comma or a second point could speak against it.
        telling = "," in value or value.count(".") > ("." in proof)
        if telling and len(value) <= _MAX_LENGTH and (match := _DRESSED.fullmatch(value)):
            marks = [mark for mark in _FORMS if _digits(match[4], mark) is not None]
            if len(marks) == 1:
                proof.setdefault(marks[0], value)
            elif marks:
                doubtful = doubtful or value
    if len(proof) > 1 or (doubtful and not proof):
        problem = "mixes decimal points and commas" if proof else "has an ambiguous decimal mark"
        message = f'{field} {problem}. Set decimal to "." or "," in the mapping'
        raise DataError(message, " and ".join(proof.values()) or doubtful)
    return next(iter(proof), "."), bool(doubtful)
