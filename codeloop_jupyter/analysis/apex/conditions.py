"""What is known to be true at a place in the code."""

from collections.abc import Iterator

from .model import Expr, Region


def known_conditions(region: Region, *, certain: bool = True, after: int = 0) -> Iterator[tuple[Expr, bool]]:
    """Each simple test that a region is under, with its outcome there.

    With `certain` false, also those of which only one need hold, as in `a || b`. Tests that stand before the
    offset `after` are left out.
    """
    for each in region.outward():
        if each.condition and each.condition.at >= after:
            yield from _split(each.condition, each.holds, certain)


def _split(test: Expr, holds: bool, certain: bool) -> Iterator[tuple[Expr, bool]]:
    operator = test.name if test.kind == "operator" else None
    if operator == "!":
        yield from _split(test.args[0], not holds, certain)
    elif operator in ("&&", "||"):
        # Every part of a true `&&` is true, and every part of a false `||` is false.
        decides_every_part = (operator, holds) in (("&&", True), ("||", False))
        if decides_every_part or not certain:
            for part in test.args:
                yield from _split(part, holds, certain)
    elif operator in ("==", "!=") and test.args[-1].is_literal("true", "false"):
        if (operator, test.args[-1].name) in (("==", "false"), ("!=", "true")):
            holds = not holds
        yield from _split(test.args[0], holds, certain)
    else:
        yield test, holds


def equal_sides(test: Expr, holds: bool) -> tuple[Expr, ...]:
    """The values that a test shows to be equal, if any."""
    operators = ("==", "===") if holds else ("!=", "!==", "<>")
    if test.kind == "operator" and test.name in operators:
        return test.args
    if holds and test.is_call("equals", "equalsignorecase") and test.target:
        return test.target, *test.args
    return ()


def found_missing(test: Expr, holds: bool) -> Expr | None:
    """The value that a test shows to be null, empty, without some key, or a flag."""
    sides = equal_sides(test, holds)
    if len(sides) == 2 and any(side.is_literal("null", "0") for side in sides):
        value = next((side for side in sides if side.kind != "literal"), None)
        if value and value.is_call("get", "size"):
            return value.target
        return value
    if not holds and test.is_call("containskey", "contains"):
        return test.target
    if holds and test.is_call("isempty", "isblank"):
        return test.args[0] if test.args else test.target
    if test.kind in ("name", "field"):
        return test
    return None
