"""Follows a piece of text back to where it came from: through variables, fields, string methods and calls."""

from collections.abc import Iterable
from dataclasses import dataclass

from .conditions import equal_sides, facts
from .memo import Memo
from .model import Expr, Method, Region, Variable
from .program import Program
from .types import HARMLESS, element

# A string literal, a read of outside input, a parameter or a field; each with the calls that it came through.
Origin = Expr | Variable
Origins = dict[Origin, tuple[Expr, ...]]

_MAX_ORIGINS = 200
_MAX_STEPS = 20
_ESCAPES = {"escapesinglequotes", "urlencode", "converttohex", "base64encode", "generatedigest"}
# The result is made from the arguments too, and not only from the receiver.
_MIXES = {
    *("join", "format", "valueof", "replace", "replaceall", "replacefirst", "leftpad", "rightpad", "template"),
    *("serialize", "deserialize", "deserializeuntyped", "deserializestrict", "urldecode", "base64decode"),
}
_CHECKS_ITS_ARGUMENT = {"contains", "containskey", "matches"}
_CHECKS_ITSELF = {"isalpha", "isalphanumeric", "isalphanumericspace", "isalphaspace", "isnumeric"}
_TEXT_FIELDS = {"name", "firstname", "lastname", "email", "subject", "title", "company", "description"}
_TEXT = {"string", "object", "blob", ""}


@dataclass(frozen=True)
class Input:
    what: str
    # False where the text is typed by somebody, but not by the one who makes the request.
    is_direct: bool = True


class Values:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._once = Memo[Origins](circular={}).get  # A value made from itself adds nothing.

    def literals(self, expr: Expr) -> list[Expr]:
        """The string literals that may be part of a value."""
        found, pending, seen = [], list(self.origins(expr)), set()
        while pending:
            if (origin := pending.pop()) in seen:
                continue
            seen.add(origin)
            if isinstance(origin, Variable):
                pending += self.stored_in(origin) if origin.method is None else ()
            elif origin.kind == "string":
                found.append(origin)
        return found

    def texts(self, expr: Expr) -> list[str]:
        return [literal.name for literal in self.literals(expr)]

    def input_read(self, expr: Expr) -> Input | None:
        """The outside input that an expression reads, if it does."""
        holder = self.program.type_of(expr.target) if expr.target else ""
        if expr.name == "getparameters" and expr.kind == "call" and not self.program.callees(expr):
            return Input("a URL parameter")
        if expr.kind == "field" and expr.target:
            if holder == "restrequest" or expr.target.dotted.endswith("restcontext.request"):
                return Input("the REST request")
            if expr.name in _TEXT_FIELDS and expr.target.variable and holder not in self.program.classes:
                return None if holder in _TEXT or holder.endswith("__mdt") else Input("a record's text field", False)
        return None

    def origins(self, expr: Expr) -> Origins:
        if expr.kind == "string":
            return {expr: ()}
        kind = element(self.program.type_of(expr))
        is_enum = kind in self.program.classes and self.program.classes[kind].kind == "enum"
        if is_enum or (kind in HARMLESS and not self.program.type_of(expr).startswith("map<string")):
            return {}
        return self._once(expr, lambda: {} if self._is_checked(expr) else self._trace(expr))

    def _all(self, exprs: Iterable[Expr]) -> Origins:
        return _merged(map(self.origins, exprs))

    def _trace(self, expr: Expr) -> Origins:
        if self.input_read(expr):
            return {expr: ()}
        if expr.kind in ("name", "field"):
            return self._variable(expr)
        if expr.kind == "call":
            return self._call(expr)
        if expr.kind in ("cast", "index", "each") and expr.target:
            return self.origins(expr.target)
        if expr.kind == "new" and "<" not in expr.name:
            return {}
        return self._all(expr.args)

    def _variable(self, expr: Expr) -> Origins:
        variable = self.program.variable_of(expr)
        if variable is None:
            return {}
        if variable.method:
            return self._local(variable, expr)
        found: Origins = {variable: ()}
        if expr.target and not self.program.type_of(expr.target).endswith("__c"):
            found |= self.origins(expr.target)  # An object from outside has its fields from there too.
        return found

    def _local(self, variable: Variable, use: Expr) -> Origins:
        regions, is_initial = set(use.region.outward()), True
        reaching: list[Expr] = []
        for change in self.program.changes(variable):
            if change.at < use.at:
                replaces = change.name == "=" and change.target is not None and change.target.kind == "name"
                if replaces and (change.region in regions or _escapes_any_text(change, regions)):
                    reaching, is_initial = [], False
                reaching.append(change)
            elif (loop := use.region.loop) and variable.at < loop.at < change.at < loop.end:
                reaching.append(change)
        found = self._all(value for change in reaching for value in change.args[-1:])
        return {variable: (), **found} if is_initial and variable.position is not None else found

    def _call(self, call: Expr) -> Origins:
        if call.name in _ESCAPES:
            return {}
        if self.program.callees(call):
            return _merged(self._result(call, callee) for callee in self.program.runs(call))
        if call.name == "replaceall" and call.args and call.args[0].name.startswith(("[^", "\\\\W", "\\\\D")):
            return {}  # All but a listed set of characters is taken out.
        receiver = [call.target] if call.target else []
        if call.name in _MIXES:
            return self._all([*receiver, *(call.args[-1:] if call.name.startswith("replace") else call.args)])
        return self._all(receiver)

    def returned_by(self, method: Method) -> Origins:
        return self._once(method, lambda: self._all(method.results))

    def stored_in(self, field: Variable) -> Origins:
        def work_out() -> Origins:
            changes = (change for change in self.program.changes(field) if not change.method.in_test_code)
            values = (value for change in changes for value in change.args[-1:])
            return _merged((self._all(values), *(self.returned_by(a) for a in field.accessors if a.kind == "get")))

        return self._once(field, work_out)

    def _result(self, call: Expr, callee: Method) -> Origins:
        found = []
        for origin, way in self.returned_by(callee).items():
            if isinstance(origin, Variable) and origin.method is callee:
                found.append(self._given(call, origin))
            elif isinstance(origin, Variable) and self._is_state_of(call, origin):
                found.append(self._built_with(call, origin))
            else:
                found.append({origin: (call, *way[:_MAX_STEPS])})
        return _merged(found)

    def _given(self, call: Expr, parameter: Variable) -> Origins:
        given = self._all(call.args[parameter.position or 0 :][:1])
        return {origin: (call, *way[:_MAX_STEPS]) for origin, way in given.items()}

    def _is_state_of(self, call: Expr, field: Variable) -> bool:
        is_other = call.target is not None and call.target.name not in ("this", "super")
        return is_other and field.method is None and "static" not in field.modifiers

    def _built_with(self, call: Expr, field: Variable) -> Origins:
        """What this one builder was given for a field. Other callers of its class have builders of their own."""
        history: list[Expr] = []
        pending = [call.target] if call.target else []
        while pending:
            if (link := pending.pop()) not in history:
                history.append(link)
                changes = link.variable.changes if link.variable else []
                pending += [each.args[0] if each.kind == "assign" else each for each in changes]
                pending += [link.target] if link.target else []
        stored = self.stored_in(field)
        parameters = [origin for origin in stored if isinstance(origin, Variable) and origin.method]
        calls = [link for link in history if link.kind in ("call", "new")]
        given = [self._given(c, p) for c in calls for p in parameters if p.method in self.program.callees(c)]
        return _merged(({o: way for o, way in stored.items() if isinstance(o, Expr) and o.kind == "string"}, *given))

    def _is_checked(self, use: Expr) -> bool:
        """Whether a value is used only after it has matched a known one, or a pattern."""
        if use.kind not in ("name", "field") or not (variable := self.program.variable_of(use)):
            return False

        def mentions(exprs: Iterable[Expr]) -> bool:
            return any(self.program.variable_of(part) is variable for expr in exprs for part in expr.walk())

        for test, holds in facts(use.region):
            sides = equal_sides(test, holds)
            if any(side.kind == "string" for side in sides) and mentions(sides):
                return True
            # `allowed.get(name) != null`
            for side in equal_sides(test, not holds):
                if side.kind == "call" and side.name == "get" and mentions(side.args):
                    return True
            if holds and test.kind == "call" and test.target:
                if test.name in _CHECKS_ITS_ARGUMENT and mentions(test.args):
                    return True
                if test.name in (*_CHECKS_ITSELF, "matches") and mentions([test.target]):
                    return True
            if holds and test.kind == "call" and _sounds_like_a_check(test) and mentions(test.args):
                return True
        earlier = (call for call in use.method.calls if call.at < use.at and _sounds_like_a_check(call))
        return any(
            self.program.type_of(call) == "void" and call.region in use.region.outward() and mentions(call.args)
            for call in earlier
            if use not in call.args
        )


def _escapes_any_text(change: Expr, shared: set[Region]) -> bool:
    """`if (x != null) x = escape(x)` leaves nothing unescaped, but a test of something else may."""
    variable = change.target.variable if change.target else None
    tests = (each.condition for each in change.region.outward() if each.condition and each not in shared)
    return change.args[0].name in _ESCAPES and all(any(p.variable is variable for p in test.walk()) for test in tests)


def _sounds_like_a_check(call: Expr) -> bool:
    return any(word in call.name for word in ("valid", "allow", "whitelist", "safe"))


def _merged(many: Iterable[Origins]) -> Origins:
    found: Origins = {}
    for origins in many:
        for origin, way in origins.items():
            # Only literals are ever dropped, so no input is lost.
            if len(found) < _MAX_ORIGINS or isinstance(origin, Variable) or origin.kind != "string":
                found.setdefault(origin, way)
    return found
