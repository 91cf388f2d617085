"""What is known to be true at a place in the code."""

from collections.abc import Iterator

from .model import Expr, Region


def facts(region: Region, *, certain: bool = True, after: int = 0) -> Iterator[tuple[Expr, bool]]:
    """Each simple test that a region is under, with its outcome there.

    With `certain` false, also those of which only one need hold, as in `a || b`. Tests that stand before the
    offset `after` are left out.
    """
    for each in region.outward():
        if each.condition and each.condition.at >= after:
            yield from _split(each.condition, each.holds, certain)


def _split(test: Expr, holds: bool, certain: bool) -> Iterator[tuple[Expr, bool]]:
    if test.kind != "operator":
        yield test, holds
    elif test.name == "!":
        yield from _split(test.args[0], not holds, certain)
    elif test.name in ("&&", "||"):
        if holds == (test.name == "&&") or not certain:
            for part in test.args:
                yield from _split(part, holds, certain)
    elif test.name in ("==", "!=") and test.args[-1].kind == "literal" and test.args[-1].name in ("true", "false"):
        yield from _split(test.args[0], holds == ((test.name == "==") == (test.args[-1].name == "true")), certain)
    else:
        yield test, holds


def equal_sides(test: Expr, holds: bool) -> tuple[Expr, ...]:
    """The values that a test shows to be equal, if any."""
    if test.kind == "operator" and test.name in (("==", "===") if holds else ("!=", "!==", "<>")):
        return test.args
    if holds and test.kind == "call" and test.name in ("equals", "equalsignorecase") and test.target:
        return test.target, *test.args
    return ()


def found_missing(test: Expr, holds: bool) -> Expr | None:
    """The value that a test shows to be null, empty, without some key, or a flag."""
    sides = equal_sides(test, holds)
    if len(sides) == 2 and any(side.kind == "literal" and side.name in ("null", "0") for side in sides):
        value = next((side for side in sides if side.kind != "literal"), None)
        return value.target if value and value.kind == "call" and value.name in ("get", "size") else value
    if test.kind == "call":
        if test.name in ("containskey", "contains"):
            return None if holds else test.target
        if test.name in ("isempty", "isblank") and holds:
            return test.args[0] if test.args else test.target
    return test if test.kind in ("name", "field") else None
