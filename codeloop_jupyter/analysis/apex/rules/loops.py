"""Queries, DML, callouts, jobs and describes that a loop repeats, itself or through the methods that it calls."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from ...findings import Finding, Severity, Step
from ..conditions import facts, found_missing
from ..model import Expr, Method, Variable
from ..operations import Cost, Operation
from .base import Subject, step

_ADVICE: dict[Cost, tuple[str, str]] = {
    "SOQL": ("may run 100 queries", "Collect the keys, query once before the loop, and look the rows up in a map."),
    "SOSL": ("may run 20 searches", "Search once, before the loop."),
    "DML": ("may run 150 DML statements", "Collect the records in a list, and write it once after the loop."),
    "callout": ("may make 100 callouts", "Send the records in one request, or spread them over queueable jobs."),
    "async": ("may start 50 jobs at most", "Start one job after the loop, and give it all the records."),
    "email": ("may call sendEmail 10 times", "Collect the messages, and send them in one call after the loop."),
    "describe": ("has 10 s of CPU time", "Describe once before the loop, and keep the result."),
}
_SMALLEST_BATCH = 50
# Parameters, by position, and the value that each must have.
_Switches = frozenset[tuple[int, bool]]


@dataclass(frozen=True)
class _Route:
    """How a method comes to run an operation."""

    operation: Operation
    through: Expr
    rest: "_Route | None" = None

    def steps(self) -> Iterator[Step]:
        route = self
        while route.rest:
            yield step(route.rest.through.method.label, route.through)
            route = route.rest
        yield step(route.operation.label, route.through)


def _rule(cost: Cost) -> str:
    return "OperationWithHighCostInLoop" if cost == "describe" else "OperationWithLimitsInLoop"


def check(subject: Subject) -> Iterator[Finding]:
    routes = _routes(subject)
    for method in (method for method in subject.methods if method.has_loop):
        found = [_Route(operation, operation.expr) for operation in subject.operations[method] if _counts(operation)]
        found += [_Route(Operation(call, "describe"), call) for call in method.calls if _is_fixed_describe(call)]
        for call, callee in subject.program.uses[method]:
            if call.region.loop and not _is_over_workers(call, subject):
                onward = (route for (_, needs), route in routes[callee].items() if _can_meet(call, needs))
                found += [_Route(route.operation, call, route) for route in onward]
        reported = set()
        for route in found:
            key = route.through, route.operation.cost
            loop = route.through.region.loop
            if loop and key not in reported and not _is_rationed(route.through, subject, loop.at):
                reported.add(key)
                yield from _report(route, subject)


def _report(route: _Route, subject: Subject) -> Iterator[Finding]:
    operation, place = route.operation, route.through
    (limit, fix), source = _ADVICE[operation.cost], place.method.owner.file.source
    loop = f"the loop on line {source.line(place.region.loop.at if place.region.loop else place.at)}"
    if route.rest:
        reason = f"{route.rest.through.method.label} is called in {loop}, and leads to {operation.label}."
    else:
        reason = f"{operation.label} runs in {loop}."
    is_minor = place.method.in_test_code or operation.cost == "describe"
    severity: Severity = "low" if is_minor else "medium" if place.region.on_failure else "high"
    trail = route.steps() if route.rest else ()
    yield from subject.report(_rule(operation.cost), severity, place, f"{reason} A transaction {limit}.", fix, trail)


def _counts(operation: Operation) -> bool:
    return not (operation.cost == "SOQL" and operation.reads_only_metadata)


def _is_fixed_describe(call: Expr) -> bool:
    return call.name == "getdescribe" and call.region.loop is not None and call.dotted.count(".") > 1


def _routes(subject: Subject) -> dict[Method, dict[tuple[Cost, _Switches], _Route]]:
    """For each method, the shortest way to each kind of operation that it runs whenever it is called."""
    routes: dict[Method, dict[tuple[Cost, _Switches], _Route]] = defaultdict(dict)
    pending: deque[tuple[_Route, _Switches]] = deque()
    for operations in subject.operations.values():
        for operation in filter(_counts, operations):
            expr = operation.expr
            if not subject.is_suppressed(_rule(operation.cost), expr.method.owner.file, expr.at):
                pending.append((_Route(operation, expr), frozenset()))
    while pending:
        route, inherited = pending.popleft()
        place, method = route.through, route.through.method
        needs = inherited | _switches(place)
        key = route.operation.cost, needs
        if key in routes[method] or place.region.on_failure or "future" in method.annotations:
            continue
        if not _is_rationed(place, subject):
            routes[method][key] = route
            for call in subject.program.callers[method]:
                if _can_meet(call, needs):
                    pending.append((_Route(route.operation, call, route), _passed_on(call, needs)))
    return routes


def _switches(place: Expr) -> _Switches:
    flags = ((test.variable, holds) for test, holds in facts(place.region))
    return frozenset((flag.position, holds) for flag, holds in flags if flag and flag.position is not None)


def _can_meet(call: Expr, needs: _Switches) -> bool:
    """False for `save(records, false)`, where the DML is under `if (commitNow)`."""
    given = ((call.args[position], wanted) for position, wanted in needs if position < len(call.args))
    return not any(arg.kind == "literal" and arg.name == str(not wanted).lower() for arg, wanted in given)


def _passed_on(call: Expr, needs: _Switches) -> _Switches:
    given = ((call.args[position].variable, wanted) for position, wanted in needs if position < len(call.args))
    return frozenset((flag.position, wanted) for flag, wanted in given if flag and flag.position is not None)


def _is_over_workers(call: Expr, subject: Subject) -> bool:
    """A loop over handlers, or over the custom metadata that names them, runs each of them once."""
    item = call.region.loop.variable if call.region.loop else None
    if item and item.type.endswith("__mdt"):
        return True
    is_on_item = item is not None and call.target is not None and call.target.variable is item
    return is_on_item and not all(callee.has_body for callee in subject.program.callees(call))


def _is_rationed(place: Expr, subject: Subject, after: int = 0) -> bool:
    """Whether code runs only to fill a cache, or to flush a full batch."""
    for test, holds in facts(place.region, certain=False, after=after):
        if holds and _is_batch_full(test):
            return True
        missing = found_missing(test, holds)
        if missing and (variable := subject.program.variable_of(missing)):
            is_keyed = any(part.name in ("get", "contains", "containskey") for part in test.walk())
            if _is_cache(variable, place, subject, is_keyed=is_keyed):
                return True
    return False


def _is_batch_full(test: Expr) -> bool:
    if test.kind != "operator" or test.name not in (">", ">=", "==") or len(test.args) != 2:
        return False
    size, limit = test.args
    if size.name != "size" or not size.target or (limit.name.isdigit() and int(limit.name[:9]) < _SMALLEST_BATCH):
        return False
    emptyings = (*test.method.assignments, *(call for call in test.method.calls if call.name == "clear"))
    return any(each.at > test.at and each.target and each.target.name == size.target.name for each in emptyings)


def _is_cache(variable: Variable, place: Expr, subject: Subject, *, is_keyed: bool) -> bool:
    program, loop = subject.program, place.region.loop
    if is_keyed and variable.type.startswith(("map<id,", "set<id>")):
        return False  # One miss for every record.
    if variable.method is None:
        near = {place.method, *(callee for _, callee in program.uses[place.method])}
        return any(change.method in near for change in program.changes(variable))
    changes = program.changes(variable)
    if loop and variable.at < loop.at:
        return variable is not loop.variable and any(place.region in change.region.outward() for change in changes)
    # `found = cache.get(key); if (found == null)`
    reads = (part.target for change in changes for part in change.walk() if part.name == "get" and part.target)
    fields = (field for read in reads if (field := program.variable_of(read)) and field.method is None)
    return any(_is_cache(field, place, subject, is_keyed=True) for field in fields)
