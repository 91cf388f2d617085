"""Dynamic queries whose text can come from outside."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

from ...findings import SEVERITIES, Finding, Severity, Step
from ..dataflow import Origins
from ..model import Expr, Method, Variable
from ..operations import DYNAMIC_SOQL, DYNAMIC_SOSL, Operation, platform_name
from ..types import element
from .context import RuleContext, step

_FIX = (
    "Bind the value (`:name`, or Database.queryWithBinds). Check a field or object name against a list of "
    "allowed ones. Inside quotation marks, String.escapeSingleQuotes also does."
)
_Trail = tuple[Step, ...]


@dataclass(frozen=True)
class _Taint:
    """Outside text, and the trail from it to the query."""

    severity: Severity
    what: str
    trail: _Trail


def check(context: RuleContext) -> Iterator[Finding]:
    for method in context.methods:
        if method.in_test_code:
            continue
        for operation in context.operations[method]:
            if not _is_dynamic_query(operation.expr):
                continue
            taints = list(_taints(operation, context))
            if taints:
                worst = min(taints, key=lambda taint: SEVERITIES.index(taint.severity))
                reason = f"The query's text holds {worst.what}, unescaped."
                yield from context.report(
                    "ApexSOQLInjection", worst.severity, operation.expr, reason, _FIX, worst.trail
                )


def _is_dynamic_query(expr: Expr) -> bool:
    return expr.kind == "call" and bool(expr.args) and platform_name(expr) in DYNAMIC_SOQL | DYNAMIC_SOSL


def _taints(operation: Operation, context: RuleContext) -> Iterator[_Taint]:
    """Go back from a query through fields and callers, nearest first."""
    dataflow = context.dataflow
    query = operation.expr.args[0]
    pending: deque[tuple[Origins, _Trail]] = deque(
        [(dataflow.origins(query), (step(operation.label, operation.expr),))]
    )
    # Code that only runs the query it is handed builds nothing: the fault, if any, is its caller's.
    is_built = bool(dataflow.literals(query))
    seen = set()
    while pending:
        origins, later_steps = pending.popleft()
        for origin, calls in origins.items():
            if origin in seen:
                continue
            seen.add(origin)
            trail = (*map(_call_step, reversed(calls)), *later_steps)
            if isinstance(origin, Expr):
                yield from _input_taint(origin, trail, context)
                continue
            trail = (_variable_step(origin), *trail)
            if origin.method is None:
                if _is_set_by_a_page(origin, context):
                    yield _Taint("high", f"the property {origin.label}, which a page can set", trail)
                pending.append((dataflow.stored_in(origin), trail))
                continue
            callers = [call for call in context.program.callers(origin.method) if not call.method.in_test_code]
            yield from _parameter_taint(origin, origin.method, trail, is_suspect=is_built and not callers)
            for call in callers:
                argument = call.argument(origin.position)
                if argument:
                    pending.append((dataflow.origins(argument), (step(call.method.label, call), *trail)))


def _input_taint(expr: Expr, trail: _Trail, context: RuleContext) -> Iterator[_Taint]:
    read = context.dataflow.input_read(expr)
    if read:
        yield _Taint("high" if read.is_direct else "medium", read.what, (step(read.what, expr), *trail))


def _parameter_taint(parameter: Variable, method: Method, trail: _Trail, *, is_suspect: bool) -> Iterator[_Taint]:
    """`is_suspect` says that the query is built from parts, and that the project holds no call of the method."""
    what = f"the parameter {parameter.label} of {method.label}"
    if method.is_remote:
        yield _Taint("high", f"{what}, which clients can call", trail)
    elif "global" in method.modifiers:
        yield _Taint("medium", f"{what}, which clients can call", trail)
    elif is_suspect and method.is_public and _is_text(parameter):
        yield _Taint("medium", f"{what}, which is public and whose callers are not known", trail)


def _call_step(call: Expr) -> Step:
    return step(f"{call.file.spelled(call.at, call.name)}()", call)


def _variable_step(variable: Variable) -> Step:
    source = variable.owner.file.source
    return Step(variable.label, source.path, source.line(variable.at))


def _is_text(variable: Variable) -> bool:
    return element(variable.type) in ("string", "object")


def _is_set_by_a_page(field: Variable, context: RuleContext) -> bool:
    is_public = "public" in field.modifiers or "global" in field.modifiers
    key = field.owner.key
    is_in_a_controller = key.endswith(("controller", "ctrl", "extension", "ext")) or key in context.page_controllers
    return is_public and field.has_public_setter and _is_text(field) and is_in_a_controller
