"""A component's JavaScript: its imports, and the members of its class."""

from collections import defaultdict
from dataclasses import dataclass

from tree_sitter import Node

from ..findings import Finding, Severity, finding_at
from ..sources import Source
from ..trees import descendants, parse, parts

_WRITES = ("assignment_expression", "augmented_assignment_expression", "update_expression")


@dataclass(frozen=True)
class Import:
    """One name that a script imports, and the statement that does so."""

    module: str
    # What the module calls it, or "default".
    exported: str
    node: Node


@dataclass(frozen=True)
class Member:
    """A field or a method of a component's class."""

    name: str
    node: Node
    # By name, each decorator's arguments.
    decorators: dict[str, list[Node]]

    @property
    def wire_adapter(self) -> Node | None:
        """The `a` of `@wire(a, b)`."""
        return next(iter(self.decorators.get("wire", ())), None)

    @property
    def wire_options(self) -> Node | None:
        """The `b` of `@wire(a, b)`."""
        arguments = self.decorators.get("wire", [])
        return arguments[1] if len(arguments) > 1 else None


class Script:
    """A parsed JavaScript file. `component` is the class that it exports by default."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.root = parse("javascript", source.text)
        # By type.
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        for node in descendants(self.root):
            self.nodes[node.type].append(node)
        # By the name that this script uses.
        self.imports: dict[str, Import] = {}
        for statement in self.nodes["import_statement"]:
            self._add_imports(statement)
        self.component = self._default_class()
        self.members: list[Member] = []
        if self.component:
            self.members = [self._member(node) for node in parts(self.component.child_by_field_name("body"))]
        # Each with what it writes to.
        self.writes = [(node, parts(node)[0]) for kind in _WRITES for node in self.nodes[kind]]

    def text(self, node: Node | None) -> str:
        return self.source.text[node.start_byte : node.end_byte] if node else ""

    def field(self, node: Node | None, name: str) -> str:
        return self.text(node.child_by_field_name(name)) if node else ""

    def calls_of(self, function: str) -> list[Node]:
        return [call for call in self.nodes["call_expression"] if self.field(call, "function") == function]

    def own_property(self, node: Node) -> str:
        """The `x` of `this.x`. Empty for anything else."""
        if node.type == "member_expression" and self.field(node, "object") == "this":
            return self.field(node, "property")
        return ""

    def finding(self, rule: str, severity: Severity, node: Node, reason: str, fix: str) -> Finding:
        return finding_at(self.source, node.start_byte, rule, severity, reason, fix)

    def _add_imports(self, statement: Node) -> None:
        module = self.field(statement, "source")[1:-1]
        for node in descendants(statement):
            if node.type == "import_specifier":
                exported = self.field(node, "name")
                self.imports[self.field(node, "alias") or exported] = Import(module, exported, statement)
            elif node.type == "identifier" and node.parent and node.parent.type != "import_specifier":
                self.imports[self.text(node)] = Import(module, "default", statement)

    def _default_class(self) -> Node | None:
        exports = self.nodes["export_statement"]
        default = next((each for each in exports if any(child.type == "default" for child in each.children)), None)
        if default is None:
            return None
        value = default.child_by_field_name("declaration") or default.child_by_field_name("value")
        if value and value.type in ("class", "class_declaration"):
            return value
        classes = self.nodes["class_declaration"]
        return next((each for each in classes if self.field(each, "name") == self.text(value)), None)

    def _member(self, node: Node) -> Member:
        decorators = {}
        for decorator in node.children_by_field_name("decorator"):
            expression = parts(decorator)[0]  # `api`, or `wire(…)`
            name = self.field(expression, "function") or self.text(expression)
            decorators[name] = parts(expression.child_by_field_name("arguments"))
        name = self.field(node, "name") or self.field(node, "property")
        return Member(name.strip("'\""), node, decorators)

    @property
    def ancestors(self) -> list[str]:
        """The modules that its base class and mixins come from. Empty names stand for what is not imported."""
        heritage = [node for node in parts(self.component) if node.type == "class_heritage"]
        names = (self.text(node) for each in heritage for node in descendants(each) if node.type == "identifier")
        return [self.imports[name].module if name in self.imports else "" for name in names]
