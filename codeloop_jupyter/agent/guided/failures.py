"""Cuts the output of failed tests down to what a small model can use."""

import re

from ...text import one_line

_MAX_FAILURES = 2
_MAX_LINES = 14
_MAX_LINE = 160
_PYTEST_HEADING = re.compile(r"^_{3,} .+ _{3,}$", re.MULTILINE)
# The statement that failed, what it raised, and where.
_PYTEST_DETAIL = re.compile(r"^(?:[>E] .*\w.*|\S+:\d+:.*)$", re.MULTILINE)
_NOISE = re.compile(r"^E +(?:\+ +where .*<|Use -v|\? )")


def digest(output: str) -> str:
    sections = _PYTEST_HEADING.split(output)[1 : 1 + _MAX_FAILURES]
    lines = []
    for section in sections:
        details = [line for line in _PYTEST_DETAIL.findall(section) if not _NOISE.match(line)]
        lines += details[-(_MAX_LINES // len(sections)) :]
    if not lines:
        lines = [line for line in output.splitlines() if line.strip()][-2 * _MAX_LINES :]
    return "\n".join(one_line(" ".join(line.split()), _MAX_LINE) for line in lines)
