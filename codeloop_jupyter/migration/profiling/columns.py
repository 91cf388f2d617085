"""What a column's counts mean: its type, how it is written, and what damage it has taken."""

import re
from collections import Counter

from ...text import plural
from ..engines import View
from ..names import words_of
from .counting import KINDS, Counts
from .result import ColumnProfile

_LEAST_SHARE_OF_TYPE = 0.75
_DATES = ("plain_date", "either_date", "day_first", "month_first")
_DECIMALS = ("either_decimal", "point_decimal", "comma_decimal")
# A column is of the first type whose kinds cover most of its values.
_TYPES = {
    "boolean": ("truth", "bit"),
    "integer": ("integer", "bit"),
    "number": (*_DECIMALS, "integer", "bit"),
    "date": _DATES,
    "email": ("email",),
    "id": ("id",),
    "phone": ("phone", "integer", "zero_padded"),
    "url": ("url",),
}
_PERSONAL_NAME = re.compile(
    r"(?:first|last|given|family|middle|maiden|full|contact|nick|sur|fore) ?name|e ?mail|phone|mobile|\bfax\b|street"
    r"|address|post(?:al)? ?code|\bzip|birth|\bdob\b|\bssn\b|social security|passport|national id|tax id|\biban\b"
    r"|card n|gender|\bsex\b|ethnic|religio|salary|diagnos|licen[cs]e n"
)


def _is_ruled_out(type_name: str, counts: Counts) -> bool:
    """Whether something speaks against a type that most values would fit."""
    kinds = counts.kinds
    match type_name:
        case "boolean":
            has_both_bits = counts.distinct == 2 and counts.filled > 2
            return bool(kinds["integer"]) or not (kinds["truth"] or has_both_bits)
        case "integer":
            return any(kinds[kind] for kind in ("zero_padded", *_DECIMALS))
        case "number":
            return bool(kinds["zero_padded"])
        case "phone":
            return kinds["phone"] < counts.usable / 2
    return False


def _likely_type(counts: Counts) -> tuple[str, int]:
    """With the number of values that do not fit it."""
    if not counts.filled:
        return "blank", 0
    for name, members in _TYPES.items():
        fitting = sum(counts.kinds[kind] for kind in members)
        if fitting and fitting >= _LEAST_SHARE_OF_TYPE * counts.usable and not _is_ruled_out(name, counts):
            if name == "date" and counts.with_time:
                name = "datetime"
            return name, counts.filled - fitting
    return "text", 0


def _proven_form(kinds: Counter[str], forms: dict[str, str], undecided: str) -> str | None:
    """`forms` says which form each kind of value proves. The kind `undecided` could be either."""
    proven = [form for kind, form in forms.items() if kinds[kind]]
    if len(proven) > 1:
        return "mixed"
    if proven:
        return proven[0]
    if kinds[undecided]:
        return "ambiguous"
    return None


def _decimal_mark(name: str, counts: Counts, view: View) -> str | None:
    if not view.table or name not in view.table.numeric:
        return _proven_form(counts.kinds, {"point_decimal": ".", "comma_decimal": ","}, "either_decimal")
    # Cells that came as numbers have a point, which says nothing of the text cells beside them.
    if counts.kinds["comma_decimal"]:
        return "mixed"
    texts = view.table.numeric[name]
    if texts and all(re.fullmatch(KINDS["either_decimal"], text) for text in texts):
        return "ambiguous"
    return "."


def _is_cut_to_15_digits(value: str) -> bool:
    return len(value) > 15 and not value[15:].strip("0")


def _damage(name: str, counts: Counts, type_name: str) -> list[str]:
    kinds = counts.kinds
    words = words_of(name)
    # How many values are nothing but digits, by their length.
    digits = {len(shape): count for shape, count in counts.shapes if not shape.strip("9")}

    found = {"cut to scientific notation": kinds["excel_rounded"], "replaced by an Excel error": kinds["excel_error"]}
    if kinds["excel_date"] < counts.filled / 2:
        found["turned into a day and month"] = kinds["excel_date"]
    found["spelt as a word for none, such as NULL"] = kinds["null_word"]
    found['wrapped as ="…"'] = kinds["text_formula"]
    found["with garbled characters"] = counts.garbled
    if re.search(r"\bzip|post(?:al)? ?code", words) and max(digits, default=0) >= 5 and not kinds["zero_padded"]:
        found["short of a leading zero"] = sum(count for length, count in digits.items() if length < 5)
    if re.search(r"date|\bdob\b", words):
        found["left as an Excel day number"] = digits.get(5, 0)
    if type_name == "integer" and counts.distinct > 2 and all(_is_cut_to_15_digits(value) for value, _ in counts.top):
        found["with zeros past the 15th digit"] = counts.filled
    return [f"{plural(count, 'value')} {what}" for what, count in found.items() if count]


def _looks_personal(name: str, counts: Counts, type_name: str) -> bool:
    if sum(counts.kinds[kind] for kind in ("email", "phone", "national_id")) > counts.filled / 4:
        return True
    return type_name not in ("boolean", "blank") and bool(_PERSONAL_NAME.search(words_of(name)))


def profile_column(name: str, counts: Counts, view: View) -> ColumnProfile:
    type_name, misfits = _likely_type(counts)
    date_order = None
    decimal = None
    if type_name in ("date", "datetime"):
        date_order = _proven_form(counts.kinds, {"day_first": "DMY", "month_first": "MDY"}, "either_date")
    elif type_name == "number":
        decimal = _decimal_mark(name, counts, view)
    return ColumnProfile(
        name=name,
        type=type_name,
        misfits=misfits,
        blanks=view.rows - counts.filled,
        distinct=counts.distinct,
        min_length=min(counts.lengths, default=0),
        max_length=max(counts.lengths, default=0),
        padded=counts.padded,
        top=counts.top,
        patterns=counts.shapes,
        date_order=date_order,
        decimal=decimal,
        damage=_damage(name, counts, type_name),
        personal=_looks_personal(name, counts, type_name),
    )
