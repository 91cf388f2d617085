"""A component's JavaScript: its imports, and the members of its class."""

from collections import defaultdict
from dataclasses import dataclass

from tree_sitter import Node

from ..findings import Finding, Severity
from ..sources import Source
from ..trees import descendants, parse, parts


@dataclass(frozen=True)
class Import:
    module: str
    # What the module calls it, or "default".
    exported: str
    node: Node


@dataclass(frozen=True)
class Member:
    name: str
    node: Node
    # By name, each decorator's arguments.
    decorators: dict[str, list[Node]]


class Script:
    def __init__(self, source: Source) -> None:
        self.source, self.root = source, parse("javascript", source.text)
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        for node in descendants(self.root):
            self.nodes[node.type].append(node)
        self.imports = {name: each for node in self.nodes["import_statement"] for name, each in self._imported(node)}
        self.component = self._default_class()
        body = self.component.child_by_field_name("body") if self.component else None
        self.members = [self._member(node) for node in (parts(body) if body else ())]
        writes = ("assignment_expression", "augmented_assignment_expression", "update_expression")
        # Each with what it writes to.
        self.writes = [(node, parts(node)[0]) for kind in writes for node in self.nodes[kind]]

    def text(self, node: Node | None) -> str:
        return self.source.text[node.start_byte : node.end_byte] if node else ""

    def field(self, node: Node | None, name: str) -> str:
        return self.text(node.child_by_field_name(name)) if node else ""

    def own_property(self, node: Node) -> str:
        """The `x` of `this.x`."""
        is_own = node.type == "member_expression" and self.field(node, "object") == "this"
        return self.field(node, "property") if is_own else ""

    def finding(self, rule: str, severity: Severity, node: Node, reason: str, fix: str) -> Finding:
        source, at = self.source, node.start_byte
        return Finding(rule, severity, source.path, source.line(at), source.column(at), reason, fix)

    def _imported(self, statement: Node) -> list[tuple[str, Import]]:
        module, found = self.field(statement, "source")[1:-1], []
        for node in descendants(statement):
            if node.type == "import_specifier":
                exported = self.field(node, "name")
                found.append((self.field(node, "alias") or exported, Import(module, exported, statement)))
            elif node.type == "identifier" and node.parent and node.parent.type != "import_specifier":
                found.append((self.text(node), Import(module, "default", statement)))
        return found

    def _default_class(self) -> Node | None:
        for statement in self.nodes["export_statement"]:
            if any(child.type == "default" for child in statement.children):
                value = statement.child_by_field_name("declaration") or statement.child_by_field_name("value")
                if value and value.type in ("class", "class_declaration"):
                    return value
                return next(
                    (c for c in self.nodes["class_declaration"] if self.field(c, "name") == self.text(value)), None
                )
        return None

    def _member(self, node: Node) -> Member:
        decorators = {}
        for used in (parts(decorator)[0] for decorator in node.children_by_field_name("decorator")):
            arguments = used.child_by_field_name("arguments")
            decorators[self.field(used, "function") or self.text(used)] = parts(arguments) if arguments else []
        return Member((self.field(node, "name") or self.field(node, "property")).strip("'\""), node, decorators)

    @property
    def ancestors(self) -> list[str]:
        """The modules that its base class and mixins come from. Empty names stand for what is not imported."""
        heritage = [node for node in parts(self.component) if node.type == "class_heritage"] if self.component else []
        names = (self.text(node) for each in heritage for node in descendants(each) if node.type == "identifier")
        return [self.imports[name].module if name in self.imports else "" for name in names]
