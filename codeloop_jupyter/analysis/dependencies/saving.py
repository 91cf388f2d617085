"""Which objects a method saves records of, and so whose triggers, flows and validation rules it sets off."""

from collections.abc import Iterator

from ..apex.model import Expr, Method
from ..apex.operations import find_operations, platform_name
from ..apex.program import Program
from ..apex.types import PRIMITIVES, element
from ..apex.values import Values

NOT_OBJECTS = {*PRIMITIVES, "", "list", "set", "map", "sobject", "this", "super", "system", "schema", "trigger"}
_EVENTS = {"upsert": ("insert", "update"), "merge": ("update", "delete")}
_ANY_WRITE = ("insert", "update", "delete", "undelete")
_CONVERTED = ("lead", "account", "contact", "opportunity")

# An object, the events, the place, and whether it is certain.
Save = tuple[str, tuple[str, ...], Expr, bool]


def saves(method: Method, declared: set[str], program: Program, values: Values) -> Iterator[Save]:
    """`declared` are the objects that the method's types name."""
    for operation in find_operations(method, program, values):
        if operation.access not in ("", "read"):
            events = _EVENTS.get(operation.access, (operation.access,))
            # Records of no known type may be of any that the method comes by.
            for name in operation.objects or sorted(declared | _come_by(method, program)):
                yield name, events, operation.expr, bool(operation.objects)
    for call in method.calls:
        yield from _saved_by(call, program)


def _come_by(method: Method, program: Program) -> set[str]:
    return {_named(expr, program) for expr in (*method.calls, *method.members)}


def _saved_by(call: Expr, program: Program) -> Iterator[Save]:
    for callee in program.callees(call):
        # Code that takes a record of any kind may well save it. So may a test's factory that takes an object's name.
        for arg, parameter in zip(call.args, callee.parameters, strict=True):
            is_name = call.method.in_test_code and (arg.kind == "string" or parameter.type == "sobjecttype")
            if element(parameter.type) == "sobject" or (is_name and _makes_any_kind(callee, program)):
                yield arg.name if arg.kind == "string" else _named(arg, program), _ANY_WRITE, call, False
    if call.args and (call.name == "publish" or (call.name == "loaddata" and platform_name(call) == "test.loaddata")):
        yield _named(call.args[0], program), ("insert",), call, True
    elif call.name == "convertlead" and platform_name(call) == "database.convertlead":
        yield from ((name, ("insert", "update"), call, False) for name in _CONVERTED)


def _makes_any_kind(method: Method, program: Program) -> bool:
    near = (method, *(callee for call in method.calls for callee in program.callees(call)))
    return any(call.name == "newsobject" for each in near for call in each.calls)


def _named(expr: Expr, program: Program) -> str:
    """The object of some records, or of a token such as `Lead.SObjectType`. Empty for anything else."""
    if expr.kind == "field" and expr.name == "sobjecttype" and expr.target:
        return expr.target.name
    name = element(program.type_of(expr))
    is_a_type = expr.kind == "name" and not program.variable_of(expr)
    return "" if is_a_type or name in NOT_OBJECTS or name in program.classes else name
