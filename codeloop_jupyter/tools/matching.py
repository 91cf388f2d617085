"""Finds the one place that a search text means, forgiving only white space that models get wrong."""

import os
import re
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from ..errors import RefusedError
from ..safety.files import MAX_FILE_BYTES
from ..text import byte_size
from .base import NoChangeError

_MIN_SIMILARITY = 50
_MAX_NEAREST_LINES = 30
_MAX_LINES_NAMED = 8


class NoMatchError(RefusedError):
    """The search text is nowhere in the text."""


@dataclass(frozen=True)
class _Match:
    """Lines that are the search text, but for their indentation."""

    first_line: int
    # The indentation that the search text has in common, and what the file has in its place.
    search_indent: str
    file_indent: str


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _common_indent(lines: list[str]) -> str:
    return os.path.commonprefix([_indent(line) for line in lines if line.strip()])  # noqa: RUF071 - not paths


def _dedented(lines: list[str], indent: str) -> list[str]:
    return [line.removeprefix(indent).rstrip() for line in lines]


def _starts(text: str, search: str) -> list[int]:
    """Where `search` begins, overlaps included. Stops once there are plainly too many."""
    found: list[int] = []
    position = text.find(search)
    while position >= 0 and len(found) <= _MAX_LINES_NAMED:
        found.append(position)
        position = text.find(search, position + 1)
    return found


def _several(lines: list[int]) -> RefusedError:
    named = ", ".join(map(str, lines[:_MAX_LINES_NAMED]))
    if len(lines) > _MAX_LINES_NAMED:
        named += ", …"
    return RefusedError(f"the search text matches in several places (lines {named}). Add lines around the one you mean")


def _loose_matches(lines: list[str], wanted: list[str]) -> list[_Match]:
    if not any(map(str.strip, wanted)):
        return []
    # Candidates come from one linear search over the lines without their outer white space.
    bare = "\n" + "\n".join(line.strip() for line in lines) + "\n"
    needle = "\n" + "\n".join(line.strip() for line in wanted) + "\n"
    search_indent = _common_indent(wanted)
    shape = _dedented(wanted, search_indent)
    matches: list[_Match] = []
    line = counted = 0
    position = bare.find(needle)
    while position >= 0 and len(matches) <= _MAX_LINES_NAMED:
        line += bare.count("\n", counted, position)
        counted = position
        block = lines[line : line + len(wanted)]
        file_indent = _common_indent(block)
        if _dedented(block, file_indent) == shape:
            matches.append(_Match(line, search_indent, file_indent))
        position = bare.find(needle, position + 1)
    return matches


def _shifted(lines: list[str], match: _Match) -> list[str]:
    old = match.search_indent
    new = match.file_indent
    while old and new and old[-1] == new[-1]:
        old = old[:-1]
        new = new[:-1]
    if not all(line.startswith(old) for line in lines if line.strip()):
        raise RefusedError("the search text is indented differently from the file. Copy the file's indentation")
    return [new + line.removeprefix(old) if line.strip() else line for line in lines]


def _lacks_indentation(text: str, start: int, search: str, replacement: str) -> bool:
    """Whether a whole line matched without all of its indentation, and the lines added to it lack the same."""
    line_start = text.rfind("\n", 0, start) + 1
    line = text[line_start:].partition("\n")[0]
    first, *added = replacement.rstrip("\n").split("\n")
    is_whole_line = start > line_start and line.strip() == search.strip()
    # Added lines that already stand at the file's depth are meant as they are.
    return is_whole_line and any(map(str.strip, added)) and _common_indent(added) == _indent(first) == _indent(search)


def _splits_word(text: str, position: int) -> bool:
    return position > 0 and bool(re.fullmatch(r"\w\w", text[position - 1 : position + 1]))


def _is_already_made(text: str, start: int, search: str, replacement: str) -> bool:
    """Whether the match at `start` is part of the replacement, as after an edit that only adds text."""
    if replacement.split() == search.split():
        return False
    for offset in _starts(replacement, search):
        begin = start - offset
        end = begin + len(replacement)
        is_there = begin >= 0 and text.startswith(replacement, begin)
        if is_there and not _splits_word(text, begin) and not _splits_word(text, end):
            return True
    return False


def _already_made(text: str, start: int) -> NoChangeError:
    line = text.count("\n", 0, start) + 1
    return NoChangeError(
        f"this edit is already there (line {line}), so it was not made twice. "
        "To add the text once more, put all of the present text in `search`"
    )


def _replace_at(text: str, start: int, search: str, replacement: str) -> str:
    if _is_already_made(text, start, search, replacement):
        raise _already_made(text, start)
    return text[:start] + replacement + text[start + len(search) :]


def replace_once(text: str, search: str, replacement: str) -> str:
    """All three texts use "\\n" for line ends."""
    starts = _starts(text, search)
    if len(starts) > 1:
        raise _several([text.count("\n", 0, start) + 1 for start in starts])
    if starts and not _lacks_indentation(text, starts[0], search, replacement):
        return _replace_at(text, starts[0], search, replacement)

    lines = text.split("\n")
    wanted = search.removesuffix("\n").split("\n")
    matches = _loose_matches(lines, wanted)
    if not matches:
        raise NoMatchError("the search text is not in the file")
    if len(matches) > 1:
        raise _several([match.first_line + 1 for match in matches])
    first = matches[0].first_line
    if not replacement:
        return "\n".join(lines[:first] + lines[first + len(wanted) :])
    start = sum(len(line) + 1 for line in lines[:first])
    new = _shifted(replacement.removesuffix("\n").split("\n"), matches[0])
    return _replace_at(text, start, "\n".join(lines[first : first + len(wanted)]), "\n".join(new))


def replace_everywhere(text: str, search: str, replacement: str) -> str:
    """Replace each exact match that has not had this edit yet."""
    if search not in text:
        return replace_once(text, search, replacement)
    if len(text) + text.count(search) * (len(replacement) - len(search)) > MAX_FILE_BYTES:
        raise RefusedError(f"the limit for a file is {byte_size(MAX_FILE_BYTES)}")
    if search not in replacement:
        return text.replace(search, replacement)

    def replaced(match: re.Match[str]) -> str:
        if _is_already_made(text, match.start(), search, replacement):
            return search
        return replacement

    result = re.sub(re.escape(search), replaced, text)
    if result == text:
        raise _already_made(text, text.index(search))
    return result


def nearest(text: str, search: str) -> str:
    """The lines that are most like the search text, or nothing where none is close."""
    lines = text.split("\n")
    wanted = search.strip("\n").split("\n")[:_MAX_NEAREST_LINES]
    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    candidates = process.extract(
        wanted[anchor][:200],
        [line[:200] for line in lines],
        scorer=fuzz.WRatio,
        limit=20,
        score_cutoff=_MIN_SIMILARITY,
    )

    def block(first: int) -> str:
        return "\n".join(line[:500] for line in lines[first : first + len(wanted)])

    firsts = [max(index - anchor, 0) for _, _, index in candidates]
    best = max(firsts, key=lambda first: fuzz.ratio(block(first), search[:15000]), default=None)
    if best is None:
        return ""
    return f"The nearest text begins at line {best + 1}:\n{block(best)}"
