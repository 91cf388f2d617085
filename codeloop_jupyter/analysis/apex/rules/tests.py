"""Tests that cannot fail, or that depend on the org they run in."""

from collections.abc import Iterator

from ...findings import Finding
from ..model import Class, Expr, Method
from .base import Subject


def is_assertion(call: Expr) -> bool:
    if call.kind != "call":
        return False
    return call.name.startswith(("assert", "verify")) or (call.target is not None and "assert" in call.target.name)


def check(subject: Subject) -> Iterator[Finding]:
    asserting = _asserting(subject) if any(method.is_test for method in subject.methods) else set()
    declarations: list[Class | Method] = [*subject.classes, *subject.methods]
    for each in declarations:
        if "seealldata=true" in each.annotations.get("istest", "").replace("'", ""):
            reason = f"{each.label} sees the org's own records, so it passes in one org and fails in the next."
            fix = "Remove SeeAllData, and create the records in a @TestSetup method."
            yield from subject.report("ApexUnitTestShouldNotUseSeeAllDataTrue", "medium", each, reason, fix)
        if isinstance(each, Method) and each.is_test and each not in asserting:
            reason = f"{each.label} asserts nothing, itself or through a helper, so a wrong result passes."
            fix = "Assert what the code should have done."
            yield from subject.report("ApexUnitTestClassShouldHaveAsserts", "medium", each, reason, fix)


def _asserting(subject: Subject) -> set[Method]:
    """Methods that assert, or call test code that does. An assertion in the code under test is not the test's."""
    program = subject.program
    pending = [
        method
        for method in program.methods
        if method.in_test_code and any(is_assertion(call) and _is_of_a_library(call, subject) for call in method.calls)
    ]
    found = set(pending)
    while pending:
        method = pending.pop()
        # A mock that asserts is called by the code under test, on behalf of the test that made it.
        makers = (
            program.callers[method.owner.methods[1]] if method.owner.outer and "static" not in method.modifiers else []
        )
        for call in (*program.callers[method], *makers):
            if call.method not in found:
                found.add(call.method)
                pending.append(call.method)
    return found


def _is_of_a_library(call: Expr, subject: Subject) -> bool:
    """A helper among the tests is judged by what it does, and not by its name."""
    callees = subject.program.callees(call)
    return not callees or not all(callee.in_test_code and callee.has_body for callee in callees)
