"""A workbook's cell as text."""

import re
from datetime import datetime, time
from typing import Any

from openpyxl.utils.escape import unescape

from .typed import as_text

# A number format's parts: quoted or escaped text, padding, a [condition, colour or locale], or one character.
_PART = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\]]*\]|.')
_AT_MOST = re.compile(r"\[<=([0-9]+)\]")


def _parts(number_format: str, number: float) -> list[str]:
    """Of the format's first section, or of its second where the number is past a limit such as [<=99999]."""
    sections: list[list[str]] = [[]]
    for part in _PART.findall(number_format):
        if part == ";":
            sections.append([])
        elif part[0] not in "[_*":
            sections[-1].append(part)
    limit = _AT_MOST.match(number_format)
    if limit and number > int(limit[1]):
        return sections[-1]
    return sections[0]


def _as_code(digits: str, parts: list[str]) -> str:
    """As Excel shows it, where the format makes a code of a number: 00000, "K-"0000 or \\0#########."""
    texts = [part.strip('"').removeprefix("\\") for part in parts]
    slots = [place for place, part in enumerate(parts) if part in ("0", "#")]
    is_amount = any(part in (".", ",", "/", "E", "e") for part in parts)
    if is_amount or not slots:
        return digits
    is_zero_padded = parts.count("0") > 1
    has_prefix = slots[0] > 0 and texts[0].startswith(("0", "+"))
    if not is_zero_padded and not has_prefix:
        return digits
    # From the right, each slot takes a digit, and the first takes all that are left. With none left, 0 stays.
    for place in reversed(slots):
        taken = digits if place == slots[0] else digits[-1:]
        texts[place] = taken or parts[place].replace("#", "")
        digits = digits[:-1]
    return "".join(texts).strip()


def _number_text(number: float, number_format: str) -> str:
    parts = [] if number_format == "General" else _parts(number_format, number)
    if "%" in parts:
        return as_text(float(f"{number * 100:.15g}")) + "%"
    # Excel keeps 15 digits, and never shows the noise of binary arithmetic below them.
    if isinstance(number, float) and not number.is_integer() and f"{number:.15g}" == f"{number:.12g}":
        number = float(f"{number:.15g}")
    text = as_text(number)
    if parts and text.isdigit():
        return _as_code(text, parts)
    return text


def cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number_text(value, cell.number_format)
    return as_text(value)
