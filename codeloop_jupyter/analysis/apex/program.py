"""All of a project's Apex together: what each name means, and who calls whom."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from .model import Class, Expr, File, Method, Variable
from .types import NUMBERS, PRIMITIVES, element, platform_result

_TRIGGER_RECORDS = {"new": "list<{}>", "old": "list<{}>", "newmap": "map<id,{}>", "oldmap": "map<id,{}>"}
_CHANGES_A_COLLECTION = {"add", "addall", "put", "putall", "set"}


class Program:
    def __init__(self, files: Iterable[File], namespace: str = "") -> None:
        self.files, self.namespace = list(files), namespace
        self._prefix = f"{namespace}."
        self.all_classes = [owner for file in self.files for owner in file.classes]
        self.classes = {c.key: c for c in reversed(self.all_classes) if c.kind not in ("trigger", "script")}
        self.methods = [method for owner in self.all_classes for method in owner.methods]
        # By class, name and number of parameters.
        self._named: dict[tuple[Class, str, int], list[Method]] = defaultdict(list)
        for method in self.methods:
            if method.kind in ("method", "constructor"):
                self._named[method.owner, method.name, len(method.parameters)].append(method)
        self.future_names = {method.name for method in self.methods if "future" in method.annotations}
        self._inner_names = {key.rpartition(".")[2] for key in self.classes if "." in key}
        self._lineages: dict[Class, list[Class]] = {}
        self._qualified: dict[tuple[str, Class], str] = {}
        self._signatures: dict[Method, tuple[str, ...]] = {}
        self._field_changes: dict[Variable, list[Expr]] = {}
        self._types: dict[Expr, str] = {}
        self._callees: dict[Expr, tuple[Method, ...]] = {}

    def find_class(self, name: str, within: Class) -> Class | None:
        if name in self._inner_names:
            for owner in (*self.lineage(within), *(self.lineage(within.outer) if within.outer else ())):
                if found := self.classes.get(f"{owner.key}.{name}"):
                    return found
        return self.classes.get(name) or self.classes.get(name.removeprefix(self._prefix))

    def lineage(self, owner: Class) -> list[Class]:
        """A class, then all that it extends and implements."""
        if owner not in self._lineages:
            lineage = self._lineages[owner] = [owner]
            for name in filter(None, (owner.extends, *owner.implements)):
                if parent := self.find_class(name.partition("<")[0], owner):
                    lineage += [each for each in self.lineage(parent) if each not in lineage]
        return self._lineages[owner]

    def qualified(self, name: str, within: Class) -> str:
        """A type as written in a class, with the full name of each inner class in it."""
        if name in PRIMITIVES:
            return name
        if "<" not in name:
            if name not in self._inner_names and not name.startswith(self._prefix):
                return name
            return found.key if (found := self.find_class(name, within)) else name
        if (known := self._qualified.get((name, within))) is None:
            known = re.sub(r"[\w.]+", lambda m: c.key if (c := self.find_class(m[0], within)) else m[0], name)
            self._qualified[name, within] = known
        return known

    def _holders(self, expr: Expr) -> list[Class]:
        """The classes in which a member may be declared, nearest first."""
        owner, target = expr.region.method.owner, expr.target
        if target is None:
            return [*self.lineage(owner), *self.lineage(owner.outer)] if owner.outer else self.lineage(owner)
        if target.kind == "name" and target.name in ("this", "super"):
            return self.lineage(owner)[target.name == "super" :]
        holder = self.classes.get(self.type_of(target))
        return self.lineage(holder) if holder else []

    def variable_of(self, expr: Expr) -> Variable | None:
        if expr.variable or expr.kind not in ("name", "field"):
            return expr.variable
        for holder in self._holders(expr):
            if expr.name in holder.fields:
                return holder.fields[expr.name]
        return None

    def type_of(self, expr: Expr) -> str:
        """Empty where it is not known. The name of a type has that type."""
        if variable := expr.variable:
            return self.qualified(variable.type, variable.owner)
        if (known := self._types.get(expr)) is None:
            known = self._types[expr] = self._work_out_type(expr)
        return known

    def _work_out_type(self, expr: Expr) -> str:
        owner, target = expr.region.method.owner, expr.target
        match expr.kind:
            case "name" | "field":
                if variable := self.variable_of(expr):
                    return self.qualified(variable.type, variable.owner)
                if target is None:
                    return owner.key if expr.name == "this" else self.qualified(expr.name, owner)
                return self._member_type(expr, self.type_of(target))
            case "call":
                if callees := self.callees(expr):
                    return self.qualified(callees[0].returns, callees[0].owner)
                return platform_result(self.type_of(target) if target else "", expr.name)
            case "new" | "cast":
                return self.qualified(expr.name, owner)
            case "index" | "each" if target:
                return element(self.type_of(target))
            case "query" if expr.query and expr.query.objects and not expr.query.is_search:
                return f"list<{expr.query.objects[0]}>"
            case "string":
                return "string"
            case "literal" if expr.name != "null":
                return "boolean" if expr.name in ("true", "false") else "decimal" if "." in expr.name else "integer"
            case "operator" if expr.name == "+":
                return "string" if any(self.type_of(arg) == "string" for arg in expr.args) else ""
            case "operator":
                return "decimal" if expr.name in ("-", "*", "/") else "boolean"
            case "choice" | "assign":
                return next(filter(None, map(self.type_of, expr.args)), "")
        return ""

    def _member_type(self, expr: Expr, holder: str) -> str:
        if holder == "trigger" and expr.name in _TRIGGER_RECORDS:
            return _TRIGGER_RECORDS[expr.name].format(expr.method.owner.object or "sobject")
        if holder in ("system", "schema", self.namespace or "system"):
            return expr.name
        if (inner := f"{holder}.{expr.name}") in self.classes:
            return inner
        if owner := self.classes.get(holder):
            return holder if owner.kind == "enum" else ""
        return "id" if expr.name == "id" else ""

    def callees(self, expr: Expr) -> tuple[Method, ...]:
        """The declarations that a call or a `new` may mean: several only where overloads cannot be told apart."""
        if (known := self._callees.get(expr)) is None:
            name, owner = expr.name, expr.region.method.owner
            if expr.kind == "new":
                made = self.classes.get(self.type_of(expr))
                name, holders = "new", [made] if made else []
            elif name in ("this", "super"):
                name, holders = "new", self.lineage(owner)[name == "super" :][:1]
            else:
                holders = self._holders(expr)
            known = self._callees[expr] = self._best_overloads(expr, name, holders) if holders else ()
        return known

    def _best_overloads(self, call: Expr, name: str, holders: list[Class]) -> tuple[Method, ...]:
        named: list[Method] = []
        for holder in holders:
            named += self._named.get((holder, name, len(call.args)), ())
        if len(named) < 2:
            return tuple(named)
        found: dict[tuple[str, ...], Method] = {}
        for method in named:
            found.setdefault(self._signature(method), method)
        given = [self.type_of(arg) for arg in call.args]
        scores = {method: sum(map(self._fit, given, signature)) for signature, method in found.items()}
        best = max(scores.values())
        return tuple([method for method, score in scores.items() if score == best])

    def _signature(self, method: Method) -> tuple[str, ...]:
        if method not in self._signatures:
            self._signatures[method] = tuple([self.qualified(each.type, method.owner) for each in method.parameters])
        return self._signatures[method]

    def _fit(self, given: str, wanted: str) -> int:
        if not given or given == wanted:
            return 3 if given else 0
        if "<" in given or "<" in wanted:
            same = given.partition("<")[0] == wanted.partition("<")[0]
            return min(2, self._fit(element(given), element(wanted))) if same else 0 if wanted == "object" else -9
        if owner := self.classes.get(given):
            return 2 if any(each.key == wanted for each in self.lineage(owner)) else 0 if wanted == "object" else -9
        if {given, wanted} <= NUMBERS or {given, wanted} == {"id", "string"}:
            return 2
        return 2 if wanted == "sobject" and given not in PRIMITIVES else 0 if wanted == "object" else -9

    @cached_property
    def overrides(self) -> dict[Method, list[Method]]:
        """For a method, those that override or implement it."""
        found = defaultdict(list)
        for method in self.methods:
            for parent in self.lineage(method.owner)[1:] if method.kind == "method" else ():
                for base in self._named.get((parent, method.name, len(method.parameters)), ()):
                    if self._signature(base) == self._signature(method):
                        found[base].append(method)
        return dict(found)

    def runs(self, expr: Expr) -> Iterator[Method]:
        """The code that a call, a `new` or the use of a property runs, as far as that is certain."""
        if expr.kind in ("name", "field"):
            if (variable := self.variable_of(expr)) and variable.accessors and expr.method not in variable.accessors:
                wanted = "set" if any(each.target is expr for each in expr.method.assignments) else "get"
                yield from (accessor for accessor in variable.accessors if accessor.kind == wanted)
            return
        for callee in self.callees(expr):
            if callee.has_body:
                yield callee
            elif len(real := [m for m in self.overrides.get(callee, ()) if m.has_body and not m.in_test_code]) == 1:
                yield real[0]
        if expr.kind == "new" and (made := self.classes.get(self.type_of(expr))):
            for owner in self.lineage(made):
                yield from (m for m in owner.methods[:2] if m.kind == "initializer" and not m.modifiers)

    @cached_property
    def uses(self) -> dict[Method, list[tuple[Expr, Method]]]:
        """For a method, each place in it that runs other code of the project, and that code."""
        declared = {"this", "super", *(name for _, name, _ in self._named)}
        types = {key.rpartition(".")[2] for key in self.classes}
        properties = {method.name for method in self.methods if method.kind in ("get", "set")}
        found: dict[Method, list[tuple[Expr, Method]]] = {}
        for method in self.methods:
            uses = found[method] = []
            for call in method.calls:
                if call.name not in declared if call.kind == "call" else call.name.rpartition(".")[2] not in types:
                    continue
                is_on_collection = call.target and call.target.variable and "<" in call.target.variable.type
                for callee in () if is_on_collection else self.runs(call):
                    uses.append((call, callee))
            for member in method.members:
                if member.name in properties:
                    uses += [(member, accessor) for accessor in self.runs(member)]
        return found

    @cached_property
    def callers(self) -> dict[Method, list[Expr]]:
        found: dict[Method, list[Expr]] = {method: [] for method in self.methods}
        for uses in self.uses.values():
            for expr, callee in uses:
                found[callee].append(expr)
        return found

    def changes(self, variable: Variable) -> list[Expr]:
        """Assignments to a variable, and calls that put something in it."""
        if variable.method is None:
            if variable not in self._field_changes:
                named = self._changes_by_name.get(variable.name, ())
                self._field_changes[variable] = [each for each, target in named if self.variable_of(target) is variable]
            return self._field_changes[variable]
        return [each for each in variable.changes if each.kind == "assign" or each.name in _CHANGES_A_COLLECTION]

    @cached_property
    def _changes_by_name(self) -> dict[str, list[tuple[Expr, Expr]]]:
        """Each change of what may be a field, with its target."""
        found = defaultdict(list)
        for method in self.methods:
            for change in method.assignments + [call for call in method.calls if call.name in _CHANGES_A_COLLECTION]:
                if (target := change.target) and not target.variable:
                    found[target.name].append((change, target))
        return dict(found)
