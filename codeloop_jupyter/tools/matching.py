"""Finds the one place that a search text means, forgiving only white space that models get wrong."""

import os
from dataclasses import dataclass

from rapidfuzz import fuzz, process

from ..errors import RefusedError

_MIN_SIMILARITY = 50
_MAX_NEAREST_LINES = 30
_MAX_LINES_NAMED = 8


class NoMatchError(RefusedError):
    pass


@dataclass(frozen=True)
class _Match:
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
    named = ", ".join(map(str, lines[:_MAX_LINES_NAMED])) + (", …" if len(lines) > _MAX_LINES_NAMED else "")
    return RefusedError(f"the search text matches in several places (lines {named}). Add lines around the one you mean")


def _loose_matches(lines: list[str], wanted: list[str]) -> list[_Match]:
    # Candidates come from one linear search over the lines without their outer white space.
    bare = "\n" + "\n".join(line.strip() for line in lines) + "\n"
    needle = "\n" + "\n".join(line.strip() for line in wanted) + "\n"
    search_indent = _common_indent(wanted)
    shape = _dedented(wanted, search_indent)
    matches: list[_Match] = []
    line = counted = 0
    position = bare.find(needle)
    while position >= 0 and len(matches) <= _MAX_LINES_NAMED:
        line, counted = line + bare.count("\n", counted, position), position
        block = lines[line : line + len(wanted)]
        if _dedented(block, file_indent := _common_indent(block)) == shape:
            matches.append(_Match(line, search_indent, file_indent))
        position = bare.find(needle, position + 1)
    return matches


def _shifted(lines: list[str], match: _Match) -> list[str]:
    old, new = match.search_indent, match.file_indent
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    if not all(line.startswith(old) for line in lines if line.strip()):
        raise RefusedError("the search text is indented differently from the file. Copy the file's indentation")
    return [new + line.removeprefix(old) if line.strip() else line for line in lines]


def _lacks_indentation(text: str, start: int, search: str, replacement: str) -> bool:
    """Whether a whole line matched without all of its indentation, and the lines added to it lack the same."""
    line_start, line_end = text.rfind("\n", 0, start) + 1, (text + "\n").find("\n", start)
    line, (first, *added) = text[line_start:line_end], replacement.rstrip("\n").split("\n")
    is_whole_line = start > line_start and line.strip() == search.strip()
    # Added lines that already stand at the file's depth are meant as they are.
    return is_whole_line and any(map(str.strip, added)) and _common_indent(added) == _indent(first) == _indent(search)


def replace_once(text: str, search: str, replacement: str) -> str:
    """All three texts use "\\n" for line ends."""
    starts = _starts(text, search)
    if len(starts) > 1:
        raise _several([text.count("\n", 0, start) + 1 for start in starts])
    if starts and not _lacks_indentation(text, starts[0], search, replacement):
        return text.replace(search, replacement, 1)

    lines, wanted = text.split("\n"), search.removesuffix("\n").split("\n")
    new = replacement.removesuffix("\n").split("\n") if replacement else []
    matches = _loose_matches(lines, wanted) if search.strip() else []
    if not matches:
        raise NoMatchError("the search text is not in the file")
    if len(matches) > 1:
        raise _several([match.first_line + 1 for match in matches])
    first = matches[0].first_line
    return "\n".join(lines[:first] + _shifted(new, matches[0]) + lines[first + len(wanted) :])


def nearest(text: str, search: str) -> str:
    """The lines that are most like the search text, or nothing where none is close."""
    lines, wanted = text.split("\n"), search.strip("\n").split("\n")[:_MAX_NEAREST_LINES]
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
    return "" if best is None else f"The nearest text begins at line {best + 1}:\n{block(best)}"
