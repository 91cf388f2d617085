"""Tests that cannot fail, or that depend on the org they run in."""

from collections.abc import Iterator

from ...findings import Finding
from ..model import Class, Expr, Method
from ..program import Program
from .context import RuleContext


def is_assertion(call: Expr) -> bool:
    if call.kind != "call":
        return False
    return call.name.startswith(("assert", "verify")) or (call.target is not None and "assert" in call.target.name)


def check(context: RuleContext) -> Iterator[Finding]:
    declarations: list[Class | Method] = [*context.classes, *context.methods]
    for declaration in declarations:
        if "seealldata=true" in declaration.annotations.get("istest", "").replace("'", ""):
            reason = f"{declaration.label} sees the org's own records, so it passes in one org and fails in the next."
            fix = "Remove SeeAllData, and create the records in a @TestSetup method."
            yield from context.report("ApexUnitTestShouldNotUseSeeAllDataTrue", "medium", declaration, reason, fix)
    tests = [method for method in context.methods if method.is_test]
    if not tests:
        return
    asserting = _asserting_methods(context.program)
    for test in tests:
        if test not in asserting:
            reason = f"{test.label} asserts nothing, itself or through a helper, so a wrong result passes."
            fix = "Assert what the code should have done."
            yield from context.report("ApexUnitTestClassShouldHaveAsserts", "medium", test, reason, fix)


def _asserting_methods(program: Program) -> set[Method]:
    """Methods that assert, or call test code that does. An assertion in the code under test is not the test's."""
    pending = [method for method in program.methods if method.in_test_code and _asserts_directly(method, program)]
    found = set(pending)
    while pending:
        method = pending.pop()
        callers = list(program.callers(method))
        # A mock that asserts is called by the code under test, on behalf of the test that made it.
        if method.owner.outer and method.owner.instance_initializer and not method.is_static:
            callers += program.callers(method.owner.instance_initializer)
        for call in callers:
            if call.method not in found:
                found.add(call.method)
                pending.append(call.method)
    return found


def _asserts_directly(method: Method, program: Program) -> bool:
    return any(is_assertion(call) and not _is_of_a_test_helper(call, program) for call in method.calls)


def _is_of_a_test_helper(call: Expr, program: Program) -> bool:
    """A helper among the tests is judged by what it does, and not by its name."""
    callees = program.callees(call)
    return bool(callees) and all(callee.in_test_code and callee.has_body for callee in callees)
