"""Classes that leave record sharing to chance, or turn it off for anybody who calls."""

from collections.abc import Iterator

from ...findings import Finding, Severity
from ..model import Class
from ..operations import Operation
from .context import RuleContext, step

_MODES = {"with sharing", "without sharing", "inherited sharing"}


def check(context: RuleContext) -> Iterator[Finding]:
    for owner in context.classes:
        if owner.kind != "class":
            continue
        operations = [each for method in owner.methods for each in context.operations[method]]
        exposed = [operation for operation in operations if _follows_its_class(operation, context)]
        if not exposed:
            continue
        mode = _sharing_mode(owner, context)
        if not mode and not context.defaults_to_user_mode(owner):
            yield from _no_mode(owner, exposed[0], context)
        elif mode == "without sharing":
            yield from _remote_methods(exposed, context)


def _no_mode(owner: Class, example: Operation, context: RuleContext) -> Iterator[Finding]:
    severity: Severity = "high" if any(map(context.is_entry, owner.methods)) else "low"
    reason = f"{owner.label} reads or writes records, and its caller decides whether sharing rules apply."
    fix = "Declare it `with sharing`, or `inherited sharing` if the caller should decide."
    yield from context.report(
        "ApexSharingViolations", severity, owner, reason, fix, [step(example.label, example.expr)]
    )


def _remote_methods(operations: list[Operation], context: RuleContext) -> Iterator[Finding]:
    for method in dict.fromkeys(operation.expr.method for operation in operations):
        if method.is_remote:
            reason = f"Clients can call {method.label}, and it reaches records that are not shared with them."
            fix = "Make the class `with sharing`, and move what needs more into a small class of its own."
            yield from context.report("RemoteMethodWithoutSharing", "medium", method, reason, fix)


def _sharing_mode(owner: Class, context: RuleContext) -> str:
    """A class takes its mode from the one that it extends, and never from the one around it."""
    return next((mode for each in context.program.lineage(owner) for mode in each.modifiers & _MODES), "")


def _follows_its_class(operation: Operation, context: RuleContext) -> bool:
    """Whether the class's sharing mode decides which records an operation reaches."""
    method = operation.expr.method
    if method.in_test_code or not operation.access or context.is_configuration(operation):
        return False
    if operation.mode == "user":
        # WITH SECURITY_ENFORCED checks fields, but unlike user mode it leaves sharing to the class.
        return operation.expr.query is not None and "enforced" in operation.expr.query.mode
    return operation.mode == "system" or not context.defaults_to_user_mode(method.owner)
