"""Dropped exceptions, queries without bounds, and triggers that see only their first record."""

import re
from collections.abc import Iterator

from ...findings import Finding, Severity, Step
from ..model import Expr, Method, Variable
from .base import Subject, step
from .tests import is_assertion

_TRIGGER_LISTS = {"trigger.new", "trigger.old", "system.trigger.new", "system.trigger.old"}
_WHOLE_QUERY = re.compile(r"(?is)\s*select\s(?!\s*count\s*\().*\sfrom\s+\w+\s*(?:with\s+\w+\s*)?(?:order\s+by\s.*)?")
_MAX_HOPS = 100
_SMALL_OBJECTS = {"organization", "currencytype", "recordtype", "opportunitystage", "leadstatus", "casestatus"}


def check(subject: Subject) -> Iterator[Finding]:
    for method in subject.methods:
        yield from _empty_catches(method, subject)
        if not method.in_test_code:
            yield from _unbounded_queries(method, subject)
    yield from _single_records(subject)


def _empty_catches(method: Method, subject: Subject) -> Iterator[Finding]:
    for catch in method.empty_catches:
        fails_otherwise = any(call.at in catch.tried and is_assertion(call) for call in method.calls)
        if catch.variable not in ("ignored", "expected") and not (method.in_test_code and fails_otherwise):
            reason = "The exception is dropped, so a failure looks like success."
            fix = "Handle it, log it or let it pass. If it is harmless, name the variable `ignored`."
            severity: Severity = "low" if catch.has_comment else "medium"
            yield from subject.report("EmptyCatchBlock", severity, (method.owner.file, catch.at), reason, fix)


def _unbounded_queries(method: Method, subject: Subject) -> Iterator[Finding]:
    for operation in subject.operations[method]:
        expr = operation.expr
        if operation.cost != "SOQL" or subject.is_configuration(operation):
            continue
        if expr.query:
            # A batch job is meant to go through every record.
            locators = (call for call in method.calls if call.name.startswith(("getquerylocator", "getcursor")))
            is_open = not expr.query.is_bounded and not any(expr in call.args for call in locators)
        else:
            text = expr.args[0].name if expr.name == "query" and expr.args and expr.args[0].kind == "string" else ""
            is_open = bool(_WHOLE_QUERY.fullmatch(text[:5000])) and not re.search(r"(?i)\s(where|limit)\s", text)
        if is_open and _SMALL_OBJECTS.isdisjoint(operation.objects):
            reason = f"{operation.label} reads every record, and fails above 50,000."
            yield from subject.report("AvoidNonRestrictiveQueries", "medium", expr, reason, "Add WHERE or LIMIT.")


def _single_records(subject: Subject) -> Iterator[Finding]:
    for method in subject.methods:
        if method.in_test_code:
            continue
        picks = method.indexings + [call for call in method.calls if call.name == "get" and len(call.args) == 1]
        picks = [pick for pick in picks if pick.args[0].kind == "literal" and pick.args[0].name == "0"]
        for pick in picks:
            # The first record tells the type of them all.
            if not pick.target or any(c.target is pick and c.name == "getsobjecttype" for c in method.calls):
                continue
            variable = pick.target.variable
            if variable and not _is_only_picked(variable, picks):
                continue
            if (way := _way_from_trigger(pick.target, subject, set())) is not None:
                reason = "Only the first record is handled, though a trigger gets up to 200 at once."
                trail = (*way, step("[0]", pick)) if way else ()
                fix = "Loop over all the records."
                yield from subject.report("AvoidDirectAccessTriggerMap", "high", pick, reason, fix, trail)


def _is_only_picked(variable: Variable, picks: list[Expr]) -> bool:
    counted = sum(change.name in ("size", "isempty") for change in variable.changes)
    return variable.mentions <= counted + sum(bool(pick.target and pick.target.variable is variable) for pick in picks)


def _way_from_trigger(records: Expr, subject: Subject, seen: set[Variable]) -> list[Step] | None:
    """How a trigger's list gets here. None if it does not."""
    if records.kind == "cast" and records.target:
        return _way_from_trigger(records.target, subject, seen)
    if records.dotted in _TRIGGER_LISTS or records.dotted in ("trigger.newmap.values", "trigger.oldmap.values"):
        return []
    variable = subject.program.variable_of(records)
    if variable is None or variable in seen or len(seen) > _MAX_HOPS:
        return None
    seen.add(variable)
    given = [change.args[0] for change in subject.program.changes(variable) if change.kind == "assign"]
    if variable.method and variable.position is not None:
        calls = subject.program.callers[variable.method]
        given += [call.args[variable.position] for call in calls if variable.position < len(call.args)]
    for value in given:
        if (way := _way_from_trigger(value, subject, seen)) is not None:
            return [*way, step(value.method.label, value)]
    return None
