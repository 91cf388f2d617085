"""Reads one Apex file into its classes, fields and methods."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from ..sources import Source
from ..trees import first_error, parse, parts
from .grammar import NAME, TYPE, VALUE, declarators
from .model import Class, ClassKind, Expr, File, Method, Variable, ascii_lower
from .modifiers import read_modifiers
from .skimming import skim
from .statements import StatementReader
from .types import type_name

_STRING = r"'(?:[^'\\\n]|\\.)*'"
COMMENTS_AND_STRINGS = re.compile(rf"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|'''[\s\S]*?(?:'''|\Z)|{_STRING}")
_MODE = r"(?i:\bwith\s+(?:user|system)_mode\b)"
_BEYOND_THE_GRAMMAR = re.compile(rf"{COMMENTS_AND_STRINGS.pattern}|\b(?i:trigger|boolean)(?=\s*\.)|{_MODE}")
_AUTOMATIC_PROPERTY = re.compile(r"\s*\{\s*get;\s*set;\s*\}")
_TYPE_DECLARATIONS: dict[str, ClassKind] = {
    "class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
    "trigger_declaration": "trigger",
}
_STATIC = frozenset({"static"})


def _placeholder(match: re.Match[str]) -> str:
    """Valid Apex that the grammar rejects, as text of the same length that it takes."""
    text = match[0]
    if text.startswith("'''"):
        return "'" + " " * (len(text) - 2) + "'"
    if text.startswith(("/", "'")):  # A comment or a string, matched only so that nothing inside it is.
        return text
    if text.lower().startswith("with"):  # The grammar takes it in SOQL, but not in SOSL. It is read from the text.
        return " " * len(text)
    return "x" * len(text)


def read_file(source: Source, *, skim_tests: bool = False) -> File:
    root = parse("apex", source.text)
    if root.has_error or "'''" in source.text:
        root = parse("apex", _BEYOND_THE_GRAMMAR.sub(_placeholder, source.text))
    file = File(source)
    error_offset = first_error(root)
    if error_offset is not None:
        file.error = error_offset, "it has a syntax error here"
    try:
        _DeclarationReader(file, skim_tests).read(root)
    except RecursionError:
        return File(source, error=(0, "it is nested too deeply"))
    return file


class _DeclarationReader:
    """Adds the classes of a parse tree to its file, and hands their code to statement readers."""

    def __init__(self, file: File, skim_tests: bool) -> None:
        self.file = file
        self.lowered = ascii_lower(file.source.text)
        self._skim_tests = skim_tests

    def _word(self, node: Node | None) -> str:
        return self.lowered[node.start_byte : node.end_byte] if node else ""

    def read(self, root: Node) -> None:
        outside_types = []
        for node in parts(root):
            if node.type in _TYPE_DECLARATIONS:
                self._type(node, None)
            else:
                outside_types.append(node)
        if outside_types and not self.file.error:
            script = Class(self.file.source.location.stem, 0, self.file, "script")
            self.file.classes.append(script)
            self._top_level_code(outside_types, script)

    def _type(self, node: Node, outer: Class | None) -> None:
        name = node.child_by_field_id(NAME) or node
        label = self.file.source.text[name.start_byte : name.end_byte]
        if outer:
            label = f"{outer.label}.{label}"
        modifiers, annotations = read_modifiers(node, self.file, self.lowered)
        owner = Class(label, name.start_byte, self.file, _TYPE_DECLARATIONS[node.type], outer, modifiers, annotations)
        self.file.classes.append(owner)
        for child in node.named_children:
            if child.type == "superclass":
                owner.extends = type_name(self._word(parts(child)[-1]))
            elif child.type in ("interfaces", "extends_interfaces"):
                owner.implements = tuple(type_name(self._word(each)) for each in parts(parts(child)[-1]))
        if owner.kind == "trigger":
            self._trigger(node, owner)
        elif owner.kind != "enum":
            self._members(node.child_by_field_name("body"), owner)

    def _trigger(self, node: Node, trigger: Class) -> None:
        trigger.object = self._word(node.child_by_field_name("object"))
        events = [event for event in node.children_by_field_name("events") if event.is_named]
        trigger.events = tuple(" ".join(self._word(event).split()) for event in events)
        blocks = parts(node.child_by_field_name("body"))
        self._top_level_code([statement for block in blocks for statement in parts(block)], trigger)

    def _top_level_code(self, nodes: list[Node], owner: Class) -> None:
        """The body of a trigger or a script, where methods and classes may stand among the statements."""
        reader = self._add_method(Method("", owner.at, owner, "body"))
        for node in nodes:
            if node.type == "method_declaration":
                self._method(node, owner)
            elif node.type in _TYPE_DECLARATIONS:
                self._type(node, owner)
            else:
                reader.statement(node)
        reader.finish()

    def _add_method(self, method: Method) -> StatementReader:
        """Add a method to its class, and give the reader for its code."""
        method.owner.methods.append(method)
        return StatementReader(method, self.lowered)

    def _members(self, body: Node | None, owner: Class) -> None:
        owner.static_initializer = Method("", owner.at, owner, "initializer", modifiers=_STATIC)
        owner.instance_initializer = Method("", owner.at, owner, "initializer")
        static = self._add_method(owner.static_initializer)
        instance = self._add_method(owner.instance_initializer)
        for node in parts(body):
            match node.type:
                case "method_declaration" | "constructor_declaration":
                    self._method(node, owner)
                case "field_declaration":
                    modifiers, _ = read_modifiers(node, self.file, self.lowered)
                    self._fields(node, modifiers, static if "static" in modifiers else instance)
                case "static_initializer":
                    static.statement(node)
                case "block":
                    instance.statement(node)
                case kind if kind in _TYPE_DECLARATIONS:
                    self._type(node, owner)
        static.finish()
        instance.finish()

    def _fields(self, node: Node, modifiers: frozenset[str], initializer: StatementReader) -> None:
        owner = initializer.method.owner
        field_type = initializer.type_in(node, TYPE)
        for declarator in declarators(node, self.lowered):
            field = Variable(self._word(declarator.child(0)), field_type, declarator.start_byte, owner)
            field.modifiers = modifiers
            owner.fields[field.name] = field
            value = declarator.child_by_field_id(VALUE)
            if value:
                target = Expr("name", field.name, field.at, initializer.region)
                initializer.assign(target, initializer.expression(value), value.end_byte)
            if _AUTOMATIC_PROPERTY.fullmatch(self.lowered, declarator.end_byte, node.end_byte):
                field.has_public_setter = True
            elif self.lowered[node.end_byte - 1] == "}" and parts(node)[-1].type == "accessor_list":
                for accessor in parts(parts(node)[-1]):
                    self._accessor(accessor, field)

    def _accessor(self, node: Node, field: Variable) -> None:
        body = node.child_by_field_name("body")
        head_end = body.start_byte if body else node.end_byte - 1
        words = COMMENTS_AND_STRINGS.sub(" ", self.lowered[node.start_byte : head_end]).split()
        if "set" in words and "private" not in words and "protected" not in words:
            field.has_public_setter = True
        if body is None:
            return
        method = Method(field.name, field.at, field.owner, "get", field.type)
        method.modifiers = field.modifiers
        if "set" in words:
            method.kind = "set"
            method.parameters = (Variable("value", field.type, node.start_byte, field.owner, method, 0),)
        field.accessors += (method,)
        reader = self._add_method(method)
        reader.statement(body)
        reader.finish()

    def _method(self, node: Node, owner: Class) -> None:
        name = node.child_by_field_id(NAME) or node
        body = node.child_by_field_name("body")
        modifiers, annotations = read_modifiers(node, self.file, self.lowered)
        method = Method(self._word(name), name.start_byte, owner, "method", "void", modifiers, annotations, bool(body))
        if node.type == "constructor_declaration":
            method.kind = "constructor"
            method.name = "new"
        else:
            method.returns = type_name(self._word(node.child_by_field_id(TYPE)))
        method.parameters = tuple(self._parameters(node, method))
        reader = self._add_method(method)
        if body and self._skim_tests and method.is_test:
            self.file.is_skimmed = True
            skim(reader, body)
        else:
            reader.statement(body)
        reader.finish()

    def _parameters(self, node: Node, method: Method) -> Iterator[Variable]:
        for position, parameter in enumerate(parts(node.child_by_field_name("parameters"))):
            name = parameter.child_by_field_id(NAME) or parameter
            parameter_type = type_name(self._word(parameter.child_by_field_id(TYPE)))
            yield Variable(self._word(name), parameter_type, name.start_byte, method.owner, method, position)
