"""Recognises what costs a governor limit, or touches records."""

import re
from dataclasses import dataclass
from typing import Literal

from .model import Expr, Method
from .program import Program
from .types import element
from .values import Values

Cost = Literal["SOQL", "SOSL", "DML", "callout", "async", "email", "describe"]

_QUERIES = ("query", "countquery", "getquerylocator", "getcursor")
DYNAMIC_SOQL = {f"database.{name}{binds}" for name in _QUERIES for binds in ("", "withbinds")}
DYNAMIC_SOSL = {"search.query", "search.find"}
_VERBS = ("insert", "update", "upsert", "delete", "undelete", "merge")
_DML_CALLS = {f"database.{verb}{when}": verb for verb in _VERBS for when in ("", "async", "immediate")}
_DESCRIBES = ("getglobaldescribe", "describesobjects", "describetabs", "getappdescribe", "getmoduledescribe")
_GROUPS: dict[Cost, tuple[str, ...]] = {
    "SOQL": tuple(DYNAMIC_SOQL),
    "SOSL": tuple(DYNAMIC_SOSL),
    "DML": (
        *_DML_CALLS,
        *("database.convertlead", "database.emptyrecyclebin", "database.setsavepoint", "database.rollback"),
        *("approval.process", "approval.lock", "approval.unlock", "eventbus.publish", "system.runas"),
    ),
    "callout": ("webservicecallout.invoke",),
    "async": ("system.enqueuejob", "system.schedule", "system.schedulebatch", "database.executebatch"),
    "email": ("messaging.sendemail",),
    "describe": tuple(f"schema.{name}" for name in _DESCRIBES),
}
_COSTS = {name: cost for cost, names in _GROUPS.items() for name in names}
_METHOD_NAMES = {name.partition(".")[2] for name in _COSTS}
_FROM = re.compile(r"\bfrom\s+(\w+)", re.IGNORECASE)
_MODE = re.compile(r"user_mode|system_mode|security_enforced", re.IGNORECASE)


@dataclass(frozen=True)
class Operation:
    expr: Expr
    cost: Cost
    # "read" or a DML verb, where permissions apply.
    access: str = ""
    # Empty where they are not known.
    objects: tuple[str, ...] = ()
    # Where the code chooses one.
    mode: Literal["", "user", "system"] = ""

    @property
    def reads_only_metadata(self) -> bool:
        """Custom metadata has no permissions to check, and its queries have no limit."""
        return bool(self.objects) and all(name.endswith("__mdt") for name in self.objects)

    @property
    def label(self) -> str:
        file = self.expr.method.owner.file
        objects = ", ".join(file.spelled_anywhere(name) for name in self.objects[:3])
        if self.expr.kind == "call" and not objects:
            return f"{file.spelled(self.expr.at, self.expr.name)}()"
        if self.access == "read":
            return f"{self.cost} on {objects}" if objects else self.cost
        return f"{self.access} {objects}".strip()


def platform_name(call: Expr) -> str:
    """Such as `database.query`, also where it is written with its namespace."""
    name = call.dotted
    return name[7:] if name.startswith("system.") and name.count(".") > 1 else name


def _mode(written: str) -> Literal["", "user", "system"]:
    return "user" if "user" in written or "enforced" in written else "system" if "system" in written else ""


def find_operations(method: Method, program: Program, values: Values) -> list[Operation]:
    found = []
    for expr in method.statements:
        if query := expr.query:
            objects = tuple(query.objects if query.is_search else query.objects[:1])
            mode = _mode(query.mode)
            found.append(Operation(expr, "SOSL" if query.is_search else "SOQL", "read", objects, mode))
        elif expr.target:
            mode = _mode(expr.args[0].name if expr.args else "")
            found.append(Operation(expr, "DML", expr.name, _objects(expr.target, program), mode))
    for call in method.calls:
        if call.name in _METHOD_NAMES and (cost := _COSTS.get(name := platform_name(call))):
            if not (call.args and call.args[0].kind == "query" and name in DYNAMIC_SOQL):
                found.append(_platform_call(call, cost, name, program, values))
        elif call.name == "send" and call.target and program.type_of(call.target) == "http":
            found.append(Operation(call, "callout"))
        elif call.name in program.future_names and any("future" in m.annotations for m in program.callees(call)):
            found.append(Operation(call, "async"))
    return found


def _objects(records: Expr, program: Program) -> tuple[str, ...]:
    name = element(program.type_of(records))
    return () if name in ("", "sobject", "id", "object") else (name,)


def _platform_call(call: Expr, cost: Cost, name: str, program: Program, values: Values) -> Operation:
    if not call.args or not (name in _DML_CALLS or cost in ("SOQL", "SOSL")):
        return Operation(call, cost)
    levels = [arg for arg in call.args[1:] if program.type_of(arg) == "accesslevel" or "accesslevel" in _words(arg)]
    # A level held in a variable is a choice too, though it is not known which.
    mode = _mode(_words(levels[0])) or "system" if levels else ""
    if name in _DML_CALLS:
        return Operation(call, cost, _DML_CALLS[name], _objects(call.args[0], program), mode)
    texts = values.texts(call.args[0])
    objects = {found.lower() for text in texts for found in _FROM.findall(text)}
    mode = mode or _mode("".join(_MODE.findall(" ".join(texts))).lower())
    return Operation(call, cost, "read", tuple(objects) if len(objects) == 1 else (), mode)


def _words(expr: Expr) -> str:
    return " ".join(part.name for part in expr.walk() if part.name != "system")
