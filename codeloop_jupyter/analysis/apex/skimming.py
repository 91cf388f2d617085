"""Finds what a review can pass over. Tests are half of a project, and nothing calls them.

In a test that asserts, a rule can fault only a loop, a catch or a record's id. Other statements are not read, and
the plain ones among them are not even parsed. A pattern has shown those to be well formed.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from .plain import ANY_CODE, ANY_STATEMENT, COMMENT_OR_STRING, GAP, PLAIN_STATEMENT, pattern

_REST_OF_HEAD = r"[a-z0-9_ \t\n]{1,300}+\(\s*+\)\s*+\{"
_TESTS = (pattern(rf"@istest\b(?:\s*+\([a-z =]*+\))?{_REST_OF_HEAD}"), pattern(rf"testmethod\s++\w{_REST_OF_HEAD}"))
_ASSERTION = pattern(r"(?:system\.assert|assert\.)[a-z.]*+\(")
_INNER_ASSERTION = pattern(rf"\n[ \t]*+{_ASSERTION.pattern}")
# What belongs to the statement before it.
_CONTINUATION = pattern(r"(?:else|catch|finally|while)\b|[^a-z_]")
_LOOP = pattern(r"(?:for|while)\s*+[(/]")
_DECLARATION = pattern(r"[^=;(){}]+[ \t\n>\]]\w++\s*+[=;,]")
_EMPTY_CATCH_OR_ID = pattern(r"catch[^{/]*+(?:/|\{\s*+[/};])|00\w{3,13}'(?<=\w{15}')")
_MAX_PLAIN_LENGTH = 2000
# Tests repeat themselves.
_plain = lru_cache(maxsize=20_000)(PLAIN_STATEMENT.fullmatch)

# Its start, its end, the next one's start, and its parts if it is plain.
_Statement = tuple[int, int, int, re.Match[str] | None]


@dataclass
class Skim:
    # Stretches in order, without which the text is still Apex.
    unparsed: list[tuple[int, int]] = field(default_factory=list)
    # The offsets of statements that are parsed only for their syntax.
    unread: set[int] = field(default_factory=set)


def skim(lowered: str) -> Skim:
    found = Skim()
    for statements in _tests(lowered) if "@istest" in lowered and "'''" not in lowered else ():
        test = _skim_test(statements, lowered)
        found.unread |= test.unread
        for start, end in reversed(test.unparsed):
            is_joined = found.unparsed and found.unparsed[-1][1] == start
            found.unparsed.append((found.unparsed.pop()[0] if is_joined else start, end))
    return found


def _end(skipped: re.Pattern[str], text: str, start: int, stop: int = sys.maxsize) -> int:
    return match.end() if (match := skipped.match(text, start, stop)) else start


def _tests(text: str) -> Iterator[list[_Statement]]:
    """The statements of each test method."""
    at = 0
    for start, end in sorted([head.span() for test in _TESTS for head in test.finditer(text)]):
        while at < start and (at := _end(ANY_CODE, text, at, start)) < start:
            if not (around := COMMENT_OR_STRING.match(text, at)):
                return
            at = around.end()
        if at > start or text[start - 1 : start].isidentifier():
            continue
        statements, at = [], _end(GAP, text, end)
        while not text.startswith("}", at):
            stop = text.find(";", at, at + _MAX_PLAIN_LENGTH) + 1
            if not (plain := _plain(text[at:stop])) and (stop := _end(ANY_STATEMENT, text, at)) == at:
                return
            gap = GAP.match(text, stop)
            statements.append((at, stop, at := gap.end() if gap else stop, plain))
        yield statements


def _skim_test(statements: list[_Statement], text: str) -> Skim:
    """From the last statement back. Nothing, for a test that may assert through a helper, where every call counts."""
    found, has_assertion, is_before_loop, continued_to = Skim(), False, False, 0
    for start, end, following, plain in reversed(statements):
        if plain and not continued_to:
            if not has_assertion and (call := _ASSERTION.match(text, start)) and text[end - 2] == ")":
                has_assertion = True
                found.unparsed.append((call.end(), end - 2))
            elif is_before_loop and plain["declared"]:
                found.unparsed.append((start + plain.end("declared"), end - 1))
            else:
                found.unparsed.append((start, following))
        elif _CONTINUATION.match(text, start):
            continued_to = continued_to or end
        else:
            stop, continued_to = continued_to or end, 0
            is_loop, asserts = _LOOP.search(text, start, stop), not has_assertion and _asserts(text, start, stop)
            is_needed = is_loop or asserts or (is_before_loop and _DECLARATION.match(text, start))
            if not is_needed and not _EMPTY_CATCH_OR_ID.search(text, start, stop):
                found.unread.add(start)
            has_assertion, is_before_loop = has_assertion or asserts, is_before_loop or bool(is_loop)
    return found if has_assertion else Skim()


def _asserts(text: str, start: int, end: int) -> bool:
    inner = _INNER_ASSERTION.search(text, start, end)
    return bool(_ASSERTION.match(text, start) or (inner and text.find("/*", start, inner.start()) < 0))
