"""What Apex uses."""

import re

from ..apex.model import Class, Expr, Method
from ..apex.program import Program
from ..apex.types import element
from ..apex.values import Values
from .graph import Component, Graph, Key
from .saving import NOT_OBJECTS, saves

CUSTOM_NAME = re.compile(r"\b(?:([A-Za-z]\w*)\.)?([A-Za-z]\w*__(?:c|e|mdt|b|x))\b", re.IGNORECASE)
_QUERIED = re.compile(r"(?i)\bselect\s(.+?)\sfrom\s+(\w+)(.*)", re.DOTALL)


def add_apex(graph: Graph, program: Program) -> None:
    reader = _Reader(graph, program)
    for owner in program.all_classes:
        reader.add_class(owner)
    reader.add_dispatch()


def class_key(owner: Class) -> Key:
    return ("trigger" if owner.kind == "trigger" else "class"), owner.key


def use_names_in(text: str, user: Key, line: int, graph: Graph) -> None:
    """Custom objects and fields that a string names."""
    for holder, name in CUSTOM_NAME.findall(text) if "__" in text else ():
        is_object = holder and not holder.lower().endswith("__r") and text.strip() == f"{holder}.{name}"
        graph.use(user, graph.field(holder if is_object else "", name), line, certain=False)
        graph.use(user, graph.object(name), line, certain=False)


class _Reader:
    def __init__(self, graph: Graph, program: Program) -> None:
        self.graph, self.program, self.values = graph, program, Values(program)
        self._overriding = {method for methods in program.overrides.values() for method in methods}
        self._constructed: set[Class] = set()

    def add_class(self, owner: Class) -> None:
        graph, key, source, top = self.graph, class_key(owner), owner.file.source, owner.outer or owner
        kind = (
            "trigger"
            if top.kind == "trigger"
            else "script"
            if top.kind == "script"
            else "test"
            if top.is_test
            else "class"
        )
        component, line = Component(kind, top.label, source.path), source.line(owner.at)
        graph.components |= dict.fromkeys((key, ("new", owner.key), *owner.methods, *owner.fields.values()), component)
        for name in (owner.extends, *owner.implements):
            self._use_type(key, name, owner, line)
        for field in owner.fields.values():
            self._use_type(field, field.type, owner, source.line(field.at))
            for accessor in field.accessors:
                graph.use(field, accessor, line)
        # Whoever makes an instance sets off its overrides, and what the platform calls back, such as `execute`.
        lineage = self.program.lineage(owner)
        is_called_back = any(not self.program.find_class(name, c) for c in lineage for name in c.implements)
        for method in (method for holder in lineage for method in holder.methods):
            is_implicit = method.kind == "initializer" or (method.kind == "constructor" and not method.parameters)
            is_public = not {"public", "global"}.isdisjoint(method.modifiers) and "static" not in method.modifiers
            if is_implicit or method in self._overriding or (is_called_back and is_public):
                graph.use(("new", owner.key), method, line)
        for method in owner.methods:
            self._add_method(method)
        if owner.kind == "trigger":
            graph.use(key, graph.object(owner.object), line)
            for event in owner.events:
                for part in (key, *owner.methods):
                    graph.use(graph.saving(owner.object, event.split()[-1]), part, line)

    def add_dispatch(self) -> None:
        """A class that no code constructs is made by name, so any call of its base may be a call of it."""
        for base, overrides in self.program.overrides.items():
            for method in overrides:
                if method.owner not in self._constructed and not method.in_test_code:
                    self.graph.use(base, method, base.owner.file.source.line(base.at), certain=False)

    def _use_type(self, user: Key, name: str, within: Class, line: int) -> list[str]:
        """Gives the objects that the type names."""
        if name in NOT_OBJECTS:
            return []
        objects = []
        for word in re.findall(r"[\w.]+", name):
            if owner := self.program.find_class(word, within):
                self.graph.use(user, class_key(owner), line)
            elif word not in NOT_OBJECTS and "." not in word:
                self.graph.use(user, self.graph.object(word), line)
                objects.append(word)
        return objects

    def _add_method(self, method: Method) -> None:
        graph, owner, line = self.graph, method.owner, method.owner.file.source.line
        typed = [(each.type, each.at) for each in (*method.parameters, *method.locals)]
        typed += [(each.name, each.at) for each in (*method.casts, *method.calls) if each.kind != "call"]
        objects = {
            o
            for name, at in (*typed, (method.returns, method.at))
            for o in self._use_type(method, name, owner, line(at))
        }
        for call in method.calls:
            self._add_call(call, line(call.at))
        for member in method.members:
            self._add_member(member, line(member.at))
        for literal in method.strings:
            self._add_string(literal, line(literal.at))
        if method.kind == "initializer":
            for target in (each.target for each in method.assignments if each.target):
                if field := self.program.variable_of(target):
                    graph.use(field, method, line(field.at))
        for query in (statement.query for statement in method.statements if statement.query):
            holders = {name: graph.related(query.objects[0], name) or name for name in query.objects[1:]}
            for name in query.objects:
                graph.use(
                    method,
                    graph.object(holders.get(name, name)),
                    line(query.fields[0][2] if query.fields else method.at),
                )
            for holder, path, at in query.fields:
                known = holders.get(holder, holder)
                graph.use_path(method, "" if known.endswith("__r") else known, path, line(at))
        for name, events, place, certain in saves(method, objects, self.program, self.values):
            for event in events if name else ():
                graph.use(method, graph.saving(name, event), line(place.at), certain=certain)

    def _add_call(self, call: Expr, line: int) -> None:
        graph, program, method = self.graph, self.program, call.method
        for callee in program.callees(call):
            graph.use(method, callee, line)
        if call.kind == "new" and (made := program.classes.get(program.type_of(call))):
            graph.use(method, ("new", made.key), line)
            if not method.in_test_code:
                self._constructed.update(program.lineage(made))
        elif call.name in ("get", "put") and call.target and call.args and call.args[0].kind == "string":
            holder = self._object_of(call.target)
            if holder and "<" not in holder:
                graph.use(method, graph.field(holder, call.args[0].name), line)

    def _object_of(self, record: Expr) -> str:
        """The object of a record, or that a token such as `Account.fields` is of. Empty where it is not known."""
        if record.kind == "field" and record.target:
            if record.name in ("fields", "sobjecttype"):
                return self._object_of(record.target)
            if record.target.name == "sobjecttype" and record.target.dotted.count(".") <= 1:
                return record.name
        name = self.program.type_of(record)
        if not name and record.kind == "field" and record.target:
            return self.graph.related(self._object_of(record.target), record.name)
        name = element(name) if record.kind == "query" else name
        return "" if name in NOT_OBJECTS or name in self.program.classes else name

    def _add_member(self, member: Expr, line: int) -> None:
        graph, program, method, target = self.graph, self.program, member.method, member.target
        if field := program.variable_of(member):
            graph.use(method, field, line)
        elif owner := program.classes.get(program.type_of(member)):
            graph.use(method, class_key(owner), line)
            if member.name not in ("this", "super"):
                graph.use(method, owner.methods[0] if owner.methods else class_key(owner), line)
        elif target is None:
            if member.name.endswith(("__c", "__mdt", "__e")):
                graph.use(method, graph.object(member.name), line)
        elif member.name == "class" and (owner := program.classes.get(program.type_of(target))):
            graph.use(method, ("new", owner.key), line, certain=False)
        elif member.name == "sobjecttype" or target.name == "sobjecttype":
            if name := self._object_of(member):
                graph.use(method, graph.object(name), line)
        elif target.dotted in ("page", "system.page", "flow.interview"):
            graph.use(method, (target.name.replace("interview", "flow"), member.name), line)
        elif program.type_of(target) not in program.classes:
            name = member.name[:-1] + "c" if member.name.endswith("__r") else member.name
            graph.use_path(method, self._object_of(target), name, line)

    def _add_string(self, literal: Expr, line: int) -> None:
        graph, method, text = self.graph, literal.method, literal.name
        use_names_in(text, method, line, graph)
        if owner := self.program.classes.get(text.lower()):
            for key in (class_key(owner), ("new", owner.key)):
                graph.use(method, key, line, certain=False)
        elif query := _QUERIED.match(text.lstrip()[:10_000]):
            graph.use(method, graph.object(query[2]), line)
            for path in re.findall(r"(?<![:\w.])[A-Za-z][\w.]*", f"{query[1]} {query[3]}"):
                graph.use_path(method, query[2], path, line, certain=False)
