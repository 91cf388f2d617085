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
    return sections[-1 if limit and number > int(limit[1]) else 0]


def _as_code(digits: str, parts: list[str]) -> str:
    """As Excel shows it, where the format makes a code of a number: 00000, "K-"0000 or \\0#########."""
    texts = [part.strip('"').removeprefix("\\") for part in parts]
    slots = [place for place, part in enumerate(parts) if part in ("0", "#")]
    prefixed = slots and slots[0] and texts[0].startswith(("0", "+"))
    if set(parts) & set(".,/Ee") or not (parts.count("0") > 1 or prefixed):
        return digits
    for place in reversed(slots):
        taken = digits if place == slots[0] else digits[-1:]
        texts[place], digits = taken or parts[place].replace("#", ""), digits[:-1]
    return "".join(texts).strip()


def cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime) and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date().isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return as_text(value)
    parts = [] if cell.number_format == "General" else _parts(cell.number_format, value)
    if "%" in parts:
        return as_text(float(f"{value * 100:.15g}")) + "%"
    # Excel keeps 15 digits, and never shows the noise of binary arithmetic below them.
    if isinstance(value, float) and not value.is_integer() and f"{value:.15g}" == f"{value:.12g}":
        value = float(f"{value:.15g}")
    text = as_text(value)
    return _as_code(text, parts) if parts and text.isdigit() else text
