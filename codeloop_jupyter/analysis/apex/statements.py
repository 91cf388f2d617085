"""Reads a method's statements, noting for each expression which loops and conditions it is under."""

import re
from collections.abc import Callable

from tree_sitter import Node

from ..trees import parts
from .expressions import Expressions, type_name
from .grammar import CONDITION, NAME, TYPE, VALUE, by_kind_id, declarators
from .model import Catch, Expr, Loop, Region, Variable
from .modifiers import read_modifiers

_EXITS = {"return_statement", "throw_statement", "break_statement", "continue_statement"}
_BY_CHUNKS = re.compile(r"\+=\s*(?:[a-z_.]*(?:size|limit|chunk|max)|\d{3})")
_BLOCKS = {"block", "constructor_body", "trigger_body"}


def _last_statement(node: Node) -> str:
    while node.type == "block" and (count := node.named_child_count):
        last = node.named_child(count - 1)
        node = last if last and not last.is_extra else (parts(node) or node.named_children)[-1]
    return node.type


class Statements(Expressions):
    # The loop around the innermost try, which a throw may not leave.
    _catching: Loop | None = None

    def statement(self, node: Node | None) -> None:
        if node:
            _READERS[node.kind_id](self, node)

    def _bare(self, node: Node) -> None:
        if not node.is_extra:
            self.expression(node)

    def _children(self, node: Node) -> None:
        for child in node.named_children:
            _READERS[child.kind_id](self, child)

    def _expression(self, node: Node) -> None:
        self.expression(node.child(0))

    def _block(self, node: Node) -> None:
        outer, declared = self.region, len(self.method.locals)
        self._children(node)
        self.region = outer
        if len(self.method.locals) > declared:
            self._forget(declared)

    def _forget(self, kept: int) -> None:
        for variable in self.method.locals[kept:]:
            self.variables.pop(variable.name, None)

    def _branch(self, node: Node | None, region: Region) -> None:
        """Code that ends by leaving a loop is not repeated by it."""
        if node and region.loop and self.lowered.find("continue", node.start_byte, node.end_byte) < 0:
            last = _last_statement(node)
            if last == "break_statement":
                region.loop = region.loop.outer
            elif last in ("return_statement", "throw_statement"):
                region.loop = self._catching if last == "throw_statement" else None
        outer, self.region = self.region, region
        self.statement(node)
        self.region = outer

    def _inner(self, condition: Expr | None = None, holds: bool = True) -> Region:
        return Region(self.method, self.region, self.region.loop, condition, holds, self.region.on_failure)

    def declare(self, kind: str, name: Node | None) -> Expr:
        at = name.start_byte if name else self.method.at
        variable = Variable(self.word(name), kind, at, self.method.owner, self.method)
        self.method.locals.append(variable)
        self.variables[variable.name] = variable
        return Expr("name", variable.name, at, self.region, variable=variable)

    def _declaration(self, node: Node) -> None:
        if self.lowered[node.start_byte] == "@":
            read_modifiers(node, self.method.owner.file, self.lowered)
        kind = self.type_in(node, TYPE)
        for declarator in declarators(node, self.lowered):
            name = self.declare(kind, declarator.child(0))
            if value := declarator.child_by_field_id(VALUE):
                self.assign(name, self.expression(value), declarator.end_byte)

    def _if(self, first: Node) -> None:
        after, all_leave = self.region, True
        node: Node | None = first
        while node and node.type == "if_statement":
            condition = self.expression(node.child_by_field_id(CONDITION))
            body = node.child_by_field_name("consequence")
            self._branch(body, self._inner(condition))
            self.region = self._inner(condition, holds=False)
            # What follows a branch that leaves runs only if its condition was false.
            if all_leave := all_leave and body is not None and _last_statement(body) in _EXITS:
                after = self.region
            node = node.child_by_field_name("alternative")
        if node:
            self._branch(node, self._inner())
        self.region = after

    def _loop(self, node: Node) -> None:
        outer, declared = self.region, len(self.method.locals)
        self.method.has_loop = True
        loop: Loop | None = Loop(node.start_byte, node.end_byte, outer.loop)
        for start in node.children_by_field_name("init"):
            self.statement(start)
        if loop and (values := node.child_by_field_id(VALUE)):
            source = self.expression(values)
            name = self.declare(self.type_in(node, TYPE), node.child_by_field_id(NAME))
            self.assign(name, Expr("each", "", source.at, outer, source), values.end_byte)
            loop.variable = name.variable
            is_query = source.kind == "query" or source.dotted.startswith("database.query")
            kind = name.variable.type if name.variable else ""
            if kind == "sobjecttype" or (is_query and kind.startswith("list<")):
                loop = outer.loop  # One object, or 200 records, at a time: these are bulk forms.
        elif _BY_CHUNKS.search(self.word(node.child_by_field_name("update"))):
            loop = outer.loop
        self.region = self._inner()
        self.region.loop = loop
        for repeated in (*node.children_by_field_name("condition"), *node.children_by_field_name("update")):
            if repeated.is_named:
                self.statement(repeated)
        self._branch(node.child_by_field_name("body"), self._inner())
        self.region = outer
        self._forget(declared)

    def _try(self, node: Node) -> None:
        body = parts(node)[0]
        catching, self._catching = self._catching, self.region.loop
        # Not a branch: a try that ends by leaving the loop is a retry, and repeats when it fails.
        outer, self.region = self.region, self._inner()
        self._block(body)
        self.region, self._catching = outer, catching
        for clause in node.named_children:
            if clause.type == "finally_clause":
                self._children(clause)
            elif clause.type == "catch_clause":
                self._catch(clause, range(body.start_byte, body.end_byte))

    def _catch(self, clause: Node, tried: range) -> None:
        declared, parameter, body = len(self.method.locals), parts(clause)[0], clause.child_by_field_name("body")
        name = self.declare(self.type_in(parameter, TYPE), parameter.child_by_field_id(NAME))
        if body and not parts(body):
            self.method.empty_catches.append(Catch(clause.start_byte, name.name, body.named_child_count > 0, tried))
        region = self._inner()
        region.on_failure = True
        self._branch(body, region)
        self._forget(declared)

    def _switch(self, node: Node) -> None:
        subject, rules = self.expression(node.child_by_field_id(CONDITION)), node.child_by_field_name("body")
        for rule in parts(rules) if rules else ():
            declared, values = len(self.method.locals), []
            for label in parts(parts(rule)[0]):
                if label.type == "when_sobject_type":
                    self.declare(type_name(self.word(parts(label)[0])), parts(label)[-1])
                elif label.type == "string_literal":
                    values.append(self.expression(label))
            matched = Expr("operator", "==", rule.start_byte, self.region, None, (subject, *values[:1]))
            self._branch(parts(rule)[-1], self._inner(matched if values else None))
            self._forget(declared)

    def _return(self, node: Node) -> None:
        self.method.results += self._all(node)

    def _throw(self, node: Node) -> None:
        outer, self.region = self.region, self._inner()
        self.region.on_failure = True
        self._all(node)
        self.region = outer

    def _run_as(self, node: Node) -> None:
        system = Expr("name", "system", node.start_byte, self.region)
        self.method.calls.append(Expr("call", "runas", node.start_byte, self.region, system))
        self._children(node)


_BY_NAME: dict[str, Callable[[Statements, Node], None]] = {
    **dict.fromkeys(_BLOCKS, Statements._block),
    **dict.fromkeys((f"{kind}_statement" for kind in ("for", "enhanced_for", "while", "do")), Statements._loop),
    **dict.fromkeys(("static_initializer", "ERROR"), Statements._children),
    "expression_statement": Statements._expression,
    "local_variable_declaration": Statements._declaration,
    "if_statement": Statements._if,
    "try_statement": Statements._try,
    "switch_expression": Statements._switch,
    "return_statement": Statements._return,
    "throw_statement": Statements._throw,
    "run_as_statement": Statements._run_as,
}
_READERS = by_kind_id(_BY_NAME, Statements._bare)
