"""Reads and writes in system mode for which nothing has checked the user's permissions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from ...findings import Finding, Severity
from ..memo import Memo
from ..model import Expr, Method
from ..operations import Operation
from ..types import HARMLESS, element
from .base import Subject, step

_MAX_DEPTH = 4
_CHECKS = {
    "isaccessible": "read",
    "isqueryable": "read",
    "iscreateable": "insert",
    "isupdateable": "update",
    "isdeletable": "delete",
    "isundeletable": "undelete",
    "ismergeable": "merge",
}
_ACCESS_TYPES = {"readable": "read", "creatable": "insert", "updatable": "update", "upsertable": "upsert"}
_IN_A_NAME = {
    "read": "read|accessible|view|query",
    "insert": "creat|insert|upsert",
    "update": "updat|edit|modif|upsert",
    "delete": "delet|destroy",
}
_ASKS = re.compile(r"^(?:check|assert|can|is|has|verify|ensure|enforce)")
_ABOUT_ACCESS = re.compile(r"secur|perm|access|crud|fls|cantheuser")
_FIXES = {
    "read": "Add WITH USER_MODE (or AccessLevel.USER_MODE), or WITH SYSTEM_MODE if that is meant.",
    "write": "Write `{} as user` (or pass AccessLevel.USER_MODE), or `as system` if that is meant.",
}
# Every user may read these, or may not be given them at all.
_SETUP_OBJECTS = {
    *("recordtype", "organization", "asyncapexjob", "crontrigger", "cronjobdetail", "apexclass", "apextrigger"),
    *("staticresource", "entitydefinition", "fielddefinition", "userrecordaccess", "currencytype"),
    *("datedconversionrate", "opportunitystage", "leadstatus", "casestatus", "taskstatus", "businesshours"),
}


@dataclass(frozen=True)
class _Check:
    access: str
    # Empty where it could be any.
    objects: frozenset[str]
    at: int

    def covers(self, access: str, operation: Operation) -> bool:
        fits = not self.objects or not operation.objects or not self.objects.isdisjoint(operation.objects)
        return fits and (self.access == access or (self.access == "upsert" and access in ("insert", "update")))


def check(subject: Subject) -> Iterator[Finding]:
    checks = _Checks(subject)
    for method in subject.methods:
        # A trigger acts for the system, whoever saved the record.
        if method.in_test_code or method.owner.kind == "trigger":
            continue
        for operation in subject.operations[method]:
            if not operation.access or operation.mode or subject.defaults_to_user_mode(method.owner):
                continue
            if operation.access == "read" and _is_open_read(operation, subject):
                continue
            needed = ("insert", "update") if operation.access == "upsert" else (operation.access,)
            if not all(checks.guard(access, operation, operation.expr) for access in needed):
                yield from _report(operation, subject)


def _is_open_read(operation: Operation, subject: Subject) -> bool:
    """Whether a query reads what is not guarded, or only names the records for a DML statement."""
    if subject.is_configuration(operation) or _SETUP_OBJECTS.issuperset(operation.objects or ("",)):
        return True
    return any(statement.target is operation.expr for statement in operation.expr.method.statements)


def _report(operation: Operation, subject: Subject) -> Iterator[Finding]:
    way = subject.way_from_entry(operation.expr.method)
    reason = f"{operation.label} runs in system mode, and nothing checks the user's permissions."
    reason += " No user request is known to lead here." if way is None else " A user's request leads here."
    fix = _FIXES["read"] if operation.access == "read" else _FIXES["write"].format(operation.access)
    trail = (*way, step(operation.label, operation.expr)) if way else ()
    severity: Severity = "low" if way is None else "high"
    yield from subject.report("ApexCRUDViolation", severity, operation.expr, reason, fix, trail)


class _Checks:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._program = subject, subject.program
        self._made = Memo[list[_Check]](circular=[])
        self._guarded: dict[tuple[str, tuple[str, ...], Expr], bool] = {}
        self._objects = {name for each in subject.operations.values() for op in each for name in op.objects}
        self._accessing = {
            method
            for method, operations in subject.operations.items()
            for operation in operations
            if operation.access and not operation.reads_only_metadata
        }

    def guard(self, access: str, operation: Operation, place: Expr, depth: int = 0) -> bool:
        """Whether a check is made on the way to a place: in its method, or in every one of its callers."""
        method, key = place.method, (access, operation.objects, place)
        # What was read may still be filtered afterwards.
        made = (each for each in self._in(method) if each.at < place.at or access == "read")
        if any(each.covers(access, operation) for each in made) or self._is_stripped(place, access, operation):
            return True
        if depth == _MAX_DEPTH or method.is_remote:
            return False
        if key not in self._guarded:
            callers = [c for c in self._program.callers[method] if not c.method.in_test_code and c.method is not method]
            self._guarded[key] = bool(callers) and all(self.guard(access, operation, c, depth + 1) for c in callers)
        return self._guarded[key]

    def _is_stripped(self, place: Expr, access: str, operation: Operation) -> bool:
        """`insert Security.stripInaccessible(…).getRecords()`, where the check stands after the verb."""
        inside = {part.at for part in place.walk()}
        return any(each.at in inside and each.covers(access, operation) for each in self._in(place.method))

    def _in(self, method: Method) -> list[_Check]:
        def work_out() -> list[_Check]:
            found = [each for call in method.calls if _may_be_a_check(call.name) for each in self._direct(call)]
            for call, callee in self._program.uses[method]:
                # A helper's checks count for its caller, unless it makes them for reads and writes of its own.
                if callee not in self._accessing and (made := self._in(callee)):
                    found += self._through(call, callee, made)
            return list(dict.fromkeys(found))

        return self._made.get(method, work_out)

    def _direct(self, call: Expr) -> Iterator[_Check]:
        if call.kind != "call" or not call.target or self._program.callees(call):
            return
        if call.name in _CHECKS:
            yield _Check(_CHECKS[call.name], self._named(call.target), call.at)
        elif call.name == "stripinaccessible" and len(call.args) > 1:
            known = _ACCESS_TYPES.get(call.args[0].name)
            for access in [known] if known else _ACCESS_TYPES.values():
                yield _Check(access, self._named(call.args[1]), call.at)
        elif _ABOUT_ACCESS.search(call.dotted.rpartition(".")[0]):  # A library that is not in the project.
            for access in _named_accesses(call.name):
                yield _Check(access, self._named(*call.args), call.at)

    def _through(self, call: Expr, helper: Method, made: list[_Check]) -> Iterator[_Check]:
        named, accesses = self._named(*call.args), _named_accesses(helper.name)
        is_checker = (
            helper.returns == "boolean" or _ASKS.match(helper.name) or _ABOUT_ACCESS.search(helper.label.lower())
        )
        for each in made:
            if (each.objects or named or is_checker) and (not accesses or each.access in (*accesses, "upsert")):
                yield _Check(each.access, each.objects or named, call.at)

    def _named(self, *exprs: Expr) -> frozenset[str]:
        """The objects that expressions name, directly or through local variables."""
        found, seen, pending = set(), set(), list(exprs)
        while pending:
            for part in pending.pop().walk():
                kind = element(self._program.type_of(part))
                if kind in self._objects or part.kind == "string":
                    found.add(part.name.lower().partition(".")[0] if part.kind == "string" else kind)
                elif part.kind in ("name", "field") and not part.variable and part.name in self._objects:
                    found.add(part.name)
                elif part.name == "sobjecttype" and part.target and part.target.dotted not in ("", "schema"):
                    found.add(f"={part.target.name}")
                elif part.target and part.target.dotted in ("sobjecttype", "schema.sobjecttype"):
                    found.add(f"={part.name}")
                elif (
                    part.variable
                    and part.variable not in seen
                    and kind not in HARMLESS - {"sobjecttype", "sobjectfield"}
                ):
                    seen.add(part.variable)
                    pending += [value for change in self._program.changes(part.variable) for value in change.args]
        # `=` marks an object that is certainly one, though nothing reads or writes it.
        return frozenset(name for name in found if name in self._objects or name.startswith("="))


@lru_cache(maxsize=20_000)
def _named_accesses(name: str) -> tuple[str, ...]:
    return tuple(access for access, words in _IN_A_NAME.items() if re.search(words, name))


def _may_be_a_check(name: str) -> bool:
    return name in _CHECKS or bool(_named_accesses(name))
