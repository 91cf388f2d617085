"""Turns the expressions of one method into `Expr`s, and files each where the rules look for it."""

import re
from collections.abc import Callable
from functools import lru_cache

from tree_sitter import Node

from ..trees import parts
from .grammar import ARGUMENTS, FIELD, LEFT, NAME, OBJECT, OPERATOR, RIGHT, TYPE, by_kind_id
from .model import Expr, Method, Query, Region, Variable

# Comments and strings match too, with nothing in the group.
_MODE = re.compile(r"//.*|/\*[\s\S]*?\*/|'(?:[^'\\]|\\.)*'|with\s+(user_mode|system_mode|security_enforced)")
_LITERALS = {"int", "boolean", "null_literal", "decimal_floating_point_literal"}


@lru_cache(maxsize=20_000)
def type_name(written: str) -> str:
    """One spelling for a type: `System.Foo []` is `list<foo>`."""
    name = re.sub(r"\s+|\b(?:system|schema)\.", "", written)
    return f"list<{name[:-2]}>" if name.endswith("[]") else name


class Expressions:
    def __init__(self, method: Method, lowered: str) -> None:
        self.method, self.lowered = method, lowered
        self.region = Region(method)
        self.variables: dict[str, Variable] = {parameter.name: parameter for parameter in method.parameters}

    def word(self, node: Node | None) -> str:
        return self.lowered[node.start_byte : node.end_byte] if node else ""

    def expression(self, node: Node | None) -> Expr:
        if node is None:
            return Expr("other", "", self.method.at, self.region)
        return _READERS[node.kind_id](self, node)

    def type_in(self, node: Node, field: int) -> str:
        kind = node.child_by_field_id(field)
        return type_name(self.lowered[kind.start_byte : kind.end_byte]) if kind else ""

    def _all(self, node: Node | None) -> tuple[Expr, ...]:
        if not node or not (count := node.named_child_count):
            return ()
        found = []
        # To list the children makes an object of every bracket and comma too.
        for part in map(node.named_child, range(count)) if count < 5 else node.named_children:
            if part and not part.is_extra:
                found.append(_READERS[part.kind_id](self, part))
        return tuple(found)

    def _other(self, node: Node) -> Expr:
        return Expr("other", "", node.start_byte, self.region, None, self._all(node))

    def _literal(self, node: Node) -> Expr:
        return Expr("literal", self.word(node), node.start_byte, self.region)

    def _string(self, node: Node) -> Expr:
        text = self.method.owner.file.source.text[node.start_byte + 1 : node.end_byte - 1]
        expr = Expr("string", text, node.start_byte, self.region)
        self.method.strings.append(expr)
        return expr

    def _name(self, node: Node) -> Expr:
        at = node.start_byte
        return self._named(self.lowered[at : node.end_byte], at)

    def _named(self, name: str, at: int) -> Expr:
        variable = self.variables.get(name)
        expr = Expr("name", name, at, self.region, None, (), variable)
        if variable:
            variable.mentions += 1
        else:
            self.method.members.append(expr)
        return expr

    def _field(self, node: Node) -> Expr:
        start = node.start_byte
        holder, _, name = self.lowered[start : node.end_byte].partition(".")
        # Most are just `a.b`, and the text is quicker to ask than the tree.
        if holder.isidentifier() and name.isidentifier():
            target, at = self._named(holder, start), start + len(holder) + 1
        else:
            member = node.child_by_field_id(FIELD) or node
            target, name, at = self.expression(node.child(0)), self.word(member), member.start_byte
        expr = Expr("field", name, at, self.region, target)
        self.method.members.append(expr)
        return expr

    def _call(self, node: Node) -> Expr:
        start, arguments = node.start_byte, node.child_by_field_id(ARGUMENTS)
        holder, dot, name = self.lowered[start : arguments.start_byte if arguments else start].rpartition(".")
        if name.isidentifier() and (not dot or holder.isidentifier()):
            target, at = self._named(holder, start) if dot else None, start + len(holder) + len(dot)
        else:
            receiver = node.child_by_field_id(OBJECT)
            member = node.child_by_field_id(NAME) or node.child_by_field_name("constructor") or node
            target, name, at = self.expression(receiver) if receiver else None, self.word(member), member.start_byte
        expr = Expr("call", name, at, self.region, target, self._all(arguments))
        self.method.calls.append(expr)
        if target and target.variable:
            target.variable.changes.append(expr)
        return expr

    def _new(self, node: Node) -> Expr:
        name, args = self.type_in(node, TYPE), []
        if node.type == "array_creation_expression" and "<" not in name:
            name = f"list<{name}>"
        expr = Expr("new", name, node.start_byte, self.region)
        contents = node.child_by_field_id(ARGUMENTS) or node.child_by_field_name("value")
        for child in parts(contents) if contents else ():
            if child.type == "assignment_expression" and (label := child.child(0)):  # new Account(Name = 'x')
                self.method.members.append(Expr("field", self.word(label), label.start_byte, self.region, expr))
                args.append(self.expression(child.child_by_field_id(RIGHT)))
            else:
                args.append(self.expression(child))
        expr.args = tuple(args)
        self.method.calls.append(expr)
        return expr

    def _index(self, node: Node) -> Expr:
        target = self.expression(node.child_by_field_name("array"))
        index = self.expression(node.child_by_field_name("index"))
        expr = Expr("index", "", node.start_byte, self.region, target, (index,))
        self.method.indexings.append(expr)
        return expr

    def _cast(self, node: Node) -> Expr:
        is_test = node.type == "instanceof_expression"
        name = type_name(self.word(node.child_by_field_name("right" if is_test else "type")))
        value = self.expression(node.child_by_field_name("left" if is_test else "value"))
        expr = Expr("cast", name, node.start_byte, self.region, value)
        self.method.casts.append(expr)
        return Expr("operator", "instanceof", expr.at, self.region, None, (expr,)) if is_test else expr

    def _binary(self, node: Node) -> Expr:
        # A long `a + b + c` leans left, and is read without recursion.
        at, operator = node.start_byte, self.word(node.child_by_field_id(OPERATOR))
        operands, left = [node.child_by_field_id(RIGHT)], node.child_by_field_id(LEFT)
        while left and left.type == "binary_expression" and self.word(left.child_by_field_id(OPERATOR)) == operator:
            operands.append(left.child_by_field_id(RIGHT))
            left = left.child_by_field_id(LEFT)
        args = tuple([self.expression(operand) for operand in (left, *reversed(operands))])
        return Expr("choice" if operator == "??" else "operator", operator, at, self.region, None, args)

    def _unary(self, node: Node) -> Expr:
        operand = self.expression(node.child_by_field_name("operand"))
        return Expr("operator", self.word(node.child(0)), node.start_byte, self.region, None, (operand,))

    def _ternary(self, node: Node) -> Expr:
        outer, condition, options = self.region, self.expression(node.child_by_field_name("condition")), []
        for name, holds in (("consequence", True), ("alternative", False)):
            self.region = Region(self.method, outer, outer.loop, condition, holds)
            options.append(self.expression(node.child_by_field_name(name)))
        self.region = outer
        return Expr("choice", "?", node.start_byte, outer, condition, tuple(options))

    def _parenthesized(self, node: Node) -> Expr:
        inner = node.named_child(0)
        return self.expression(next(iter(parts(node)), None) if inner and inner.is_extra else inner)

    def _assignment(self, node: Node) -> Expr:
        target, value = self.expression(node.child_by_field_id(LEFT)), self.expression(node.child_by_field_id(RIGHT))
        return self.assign(target, value, node.end_byte, self.word(node.child_by_field_id(OPERATOR)))

    def assign(self, target: Expr, value: Expr, end: int, operator: str = "=") -> Expr:
        """An assignment stands at its end, after all that it reads."""
        expr = Expr("assign", operator, end - 1, self.region, target, (value,))
        self.method.assignments.append(expr)
        holder = target.target if target.kind == "index" and target.target else target
        if holder.variable:
            holder.variable.changes.append(expr)
        return expr

    def _dml(self, node: Node) -> Expr:
        records = self.expression(node.child_by_field_name("target"))
        mode = next((child for child in node.named_children if child.type == "dml_security_mode"), None)
        if other := node.child_by_field_name("merge_with"):
            self.expression(other)
        if key := node.child_by_field_name("upsert_key"):
            name = self.word(key).rpartition(".")[2]
            record = Expr("each", "", key.start_byte, self.region, records)
            self.method.members.append(Expr("field", name, key.start_byte, self.region, record))
        args = (self._literal(mode),) if mode else ()
        expr = Expr("dml", self.word(node.child(0)), node.start_byte, self.region, records, args)
        self.method.statements.append(expr)
        return expr

    def _query(self, node: Node) -> Expr:
        query, body = Query(), next(iter(parts(node)), node)
        query.is_search = body.type == "sosl_query_body"
        query.mode = " ".join(_MODE.findall(self.lowered, node.start_byte, node.end_byte)).strip()
        for clause in body.named_children:
            if clause.type in ("where_clause", "limit_clause"):
                query.is_bounded = True
            elif clause.type == "select_clause" and not body.child_by_field_name("group_by_clause"):
                query.is_bounded = all(re.match(r"count\s*\(", self.word(item)) for item in parts(clause))
        self._query_part(body, query, "")
        expr = Expr("query", "", node.start_byte, self.region, query=query)
        self.method.statements.append(expr)
        return expr

    def _query_part(self, node: Node, query: Query, source: str) -> None:
        kind = node.type
        if kind == "field_identifier":
            query.fields.append((source, "".join(self.word(node).split()), node.start_byte))
        elif kind == "bound_apex_expression":
            self._all(node)
        elif kind == "string_literal":
            self._string(node)
        else:
            if kind == "soql_query_body":
                source = "".join(self.word(node.child_by_field_name("from_clause")).split()[1:2]).rstrip(",")
                query.objects.append(source)
            elif kind == "sobject_return":
                query.objects.append(source := self.word(node.child(0)))
            for child in node.named_children:
                self._query_part(child, query, source)

    def _class_literal(self, node: Node) -> Expr:
        expr = Expr("cast", type_name(self.word(node.child(0))), node.start_byte, self.region)
        self.method.casts.append(expr)
        return Expr("other", "", expr.at, self.region, None, (expr,))


_BY_NAME: dict[str, Callable[[Expressions, Node], Expr]] = {
    **dict.fromkeys(_LITERALS, Expressions._literal),
    **dict.fromkeys(("identifier", "this", "super"), Expressions._name),
    **dict.fromkeys(("method_invocation", "explicit_constructor_invocation"), Expressions._call),
    **dict.fromkeys((f"{kind}_creation_expression" for kind in ("object", "array", "map")), Expressions._new),
    **dict.fromkeys(("cast_expression", "instanceof_expression"), Expressions._cast),
    "string_literal": Expressions._string,
    "field_access": Expressions._field,
    "array_access": Expressions._index,
    "binary_expression": Expressions._binary,
    "unary_expression": Expressions._unary,
    "ternary_expression": Expressions._ternary,
    "parenthesized_expression": Expressions._parenthesized,
    "assignment_expression": Expressions._assignment,
    "dml_expression": Expressions._dml,
    "query_expression": Expressions._query,
    "class_literal": Expressions._class_literal,
}
_READERS = by_kind_id(_BY_NAME, Expressions._other)
