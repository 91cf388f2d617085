"""Numbers as people write them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from .. import patterns
from ..errors import InvalidValueError
from .evidence import Evidence

_SIGNS = f"[{patterns.CURRENCY_SIGNS}%]"
# The digits, with what may stand around them: -$5, $-5, ($5), 5 €, 5-.
_AMOUNT = re.compile(
    rf"(?P<lead>\(|[-+−]?)\s*(?P<unit_before>{_SIGNS}?)\s*(?P<minus>[-−]?)"
    rf"(?P<digits>[0-9.,].*?)\s*(?P<unit_after>{_SIGNS}?)\s*(?P<trail>[-)]?)"
)
_FORMS = {".": re.compile(patterns.POINT_NUMBER), ",": re.compile(patterns.COMMA_NUMBER)}
_SCIENTIFIC = re.compile(r"([0-9](?:[.,][0-9]+)?)([eE][-+]?[0-9]{1,2})")
_SIMPLE = re.compile(r"[0-9]{1,30}(?:\.[0-9]{1,30})?")
_MAX_LENGTH = 80


def _match_amount(text: str) -> re.Match[str] | None:
    if len(text) > _MAX_LENGTH:
        return None
    return _AMOUNT.fullmatch(text)


def _read_digits(digits: str, mark: str) -> Decimal | None:
    """None where they are no number with this decimal mark."""
    exponent = ""
    scientific = _SCIENTIFIC.fullmatch(digits)
    if scientific:
        digits, exponent = scientific.groups()
    if not _FORMS[mark].fullmatch(digits):
        return None
    without_groups = re.sub(f"[^0-9{mark}]", "", digits)
    return Decimal(without_groups.replace(",", ".") + exponent)


def read_number(text: str, mark: str) -> tuple[Decimal, str]:
    """With the currency or percent sign that it had."""
    if mark == "." and _SIMPLE.fullmatch(text):
        return Decimal(text), ""
    amount = _match_amount(text)
    if not amount:
        raise InvalidValueError("is not a number")
    number = _read_digits(amount["digits"], mark)
    sign = (amount["lead"] + amount["minus"] + amount["trail"]).replace("−", "-")
    has_two_units = amount["unit_before"] and amount["unit_after"]
    if number is None or sign not in ("", "+", "-", "()") or has_two_units:
        raise InvalidValueError("is not a number with a decimal comma" if mark == "," else "is not a number")
    if number and sign in ("-", "()"):
        number = number.copy_negate()
    return number, amount["unit_before"] or amount["unit_after"]


def detect_decimal_mark(field: str, values: Iterable[str]) -> tuple[str, bool]:
    """The mark that a column's own values prove, and whether any value could be read with the other."""
    evidence = Evidence()
    for value in values:
        # Once the point is proven, only a comma or a second point could speak against it.
        harmless_points = 1 if "." in evidence.proofs else 0
        if "," not in value and value.count(".") <= harmless_points:
            continue
        amount = _match_amount(value)
        if amount:
            evidence.add(value, [mark for mark in _FORMS if _read_digits(amount["digits"], mark) is not None])
    mark = evidence.conclude(
        mixed=f"{field} mixes decimal points and commas",
        ambiguous=f"{field} has an ambiguous decimal mark",
        cure='Set decimal to "." or "," in the mapping',
    )
    return mark or ".", bool(evidence.ambiguous_value)
