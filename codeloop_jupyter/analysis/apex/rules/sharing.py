"""Classes that leave record sharing to chance, or turn it off for anybody who calls."""

from collections.abc import Iterator

from ...findings import Finding
from ..model import Class, Method
from ..operations import Operation
from .base import Subject, step

_MODES = {"with sharing", "without sharing", "inherited sharing"}


def check(subject: Subject) -> Iterator[Finding]:
    for owner in subject.classes:
        exposed = [operation for method in owner.methods for operation in _exposed(method, subject)]
        if owner.kind != "class" or not exposed:
            continue
        mode = _mode(owner, subject)
        if not mode and not subject.defaults_to_user_mode(owner):
            is_entry = any(map(subject.is_entry, owner.methods))
            reason = f"{owner.label} reads or writes records, and its caller decides whether sharing rules apply."
            fix = "Declare it `with sharing`, or `inherited sharing` if the caller should decide."
            trail = [step(exposed[0].label, exposed[0].expr)]
            yield from subject.report("ApexSharingViolations", "high" if is_entry else "low", owner, reason, fix, trail)
        elif mode == "without sharing":
            for method in {operation.expr.method: None for operation in exposed if operation.expr.method.is_remote}:
                reason = f"Clients can call {method.label}, and it reaches records that are not shared with them."
                fix = "Make the class `with sharing`, and move what needs more into a small class of its own."
                yield from subject.report("RemoteMethodWithoutSharing", "medium", method, reason, fix)


def _mode(owner: Class, subject: Subject) -> str:
    """A class takes its mode from the one that it extends, and never from the one around it."""
    return next((mode for each in subject.program.lineage(owner) for mode in each.modifiers & _MODES), "")


def _exposed(method: Method, subject: Subject) -> Iterator[Operation]:
    for operation in () if method.in_test_code else subject.operations[method]:
        if operation.access and not subject.is_configuration(operation):
            # WITH SECURITY_ENFORCED checks fields, but unlike user mode it leaves sharing to the class.
            is_enforced_only = operation.expr.query is not None and "enforced" in operation.expr.query.mode
            is_user_mode = operation.mode == "user" and not is_enforced_only
            if not is_user_mode and (operation.mode or not subject.defaults_to_user_mode(method.owner)):
                yield operation
