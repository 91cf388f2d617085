"""Dynamic queries whose text can come from outside."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from ...findings import SEVERITIES, Finding, Severity, Step
from ..model import Expr, Variable
from ..operations import DYNAMIC_SOQL, DYNAMIC_SOSL, Operation, platform_name
from ..types import element
from ..values import Origins
from .base import Subject, step

_FIX = (
    "Bind the value (`:name`, or Database.queryWithBinds). Check a field or object name against a list of "
    "allowed ones. Inside quotation marks, String.escapeSingleQuotes also does."
)


@dataclass(frozen=True)
class _Source:
    severity: Severity
    what: str
    trail: tuple[Step, ...]


def check(subject: Subject) -> Iterator[Finding]:
    for method in subject.methods:
        for operation in () if method.in_test_code else subject.operations[method]:
            call = operation.expr
            if call.kind == "call" and call.args and platform_name(call) in DYNAMIC_SOQL | DYNAMIC_SOSL:
                sources = _sources(call.args[0], operation, subject)
                if worst := min(sources, key=lambda source: SEVERITIES.index(source.severity), default=None):
                    reason = f"The query's text holds {worst.what}, unescaped."
                    yield from subject.report("ApexSOQLInjection", worst.severity, call, reason, _FIX, worst.trail)


def _sources(query: Expr, operation: Operation, subject: Subject) -> Iterator[_Source]:
    """Goes back from a query through fields and callers, nearest first."""
    values, seen = subject.values, set()
    pending: deque[tuple[Origins, tuple[Step, ...]]] = deque()
    pending.append((values.origins(query), (step(operation.label, operation.expr),)))
    # Code that only runs the query it is handed builds nothing: the fault, if any, is its caller's.
    is_built = bool(values.literals(query))
    while pending:
        origins, later = pending.popleft()
        for origin, calls in origins.items():
            if origin in seen:
                continue
            seen.add(origin)
            trail = (*(step(_called(call), call) for call in reversed(calls)), *later)
            if isinstance(origin, Expr):
                if read := values.input_read(origin):
                    yield _Source("high" if read.is_direct else "medium", read.what, (step(read.what, origin), *trail))
                continue
            source = origin.owner.file.source
            trail = (Step(origin.label, source.path, source.line(origin.at)), *trail)
            if origin.method is None:
                if _is_set_by_a_page(origin, subject):
                    yield _Source("high", f"the property {origin.label}, which a page can set", trail)
                pending.append((values.stored_in(origin), trail))
                continue
            method, position = origin.method, origin.position or 0
            callers = [call for call in subject.program.callers[method] if not call.method.in_test_code]
            what = f"the parameter {origin.label} of {method.label}"
            if method.is_remote or "global" in method.modifiers:
                yield _Source("high" if method.is_remote else "medium", f"{what}, which clients can call", trail)
            elif not callers and "public" in method.modifiers and _is_text(origin) and is_built:
                yield _Source("medium", f"{what}, which is public and whose callers are not known", trail)
            for call in (call for call in callers if position < len(call.args)):
                pending.append((values.origins(call.args[position]), (step(call.method.label, call), *trail)))


def _called(call: Expr) -> str:
    return f"{call.method.owner.file.spelled(call.at, call.name)}()"


def _is_text(variable: Variable) -> bool:
    return element(variable.type) in ("string", "object")


def _is_set_by_a_page(field: Variable, subject: Subject) -> bool:
    if not (field.is_property and _is_text(field)) or {"public", "global"}.isdisjoint(field.modifiers):
        return False
    key = field.owner.key
    return key in subject.page_controllers or key.endswith(("controller", "ctrl", "extension", "ext"))
