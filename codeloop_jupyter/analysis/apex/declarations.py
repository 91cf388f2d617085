"""Reads one Apex file into its classes, fields and methods."""

import re

from tree_sitter import Node

from ..sources import Source
from ..trees import first_error, parse, parts
from .expressions import type_name
from .grammar import NAME, TYPE, VALUE, declarators
from .model import Class, Expr, File, Method, Variable
from .modifiers import read_modifiers
from .skimming import skim
from .statements import Statements

_STRING = r"'(?:[^'\\\n]|\\.)*'"
COMMENTS_AND_STRINGS = re.compile(rf"//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|'''[\s\S]*?(?:'''|\Z)|{_STRING}")
_MODE = r"(?i:\bwith\s+(?:user|system)_mode\b)"
_BEYOND_THE_GRAMMAR = re.compile(rf"{COMMENTS_AND_STRINGS.pattern}|\b(?i:trigger|boolean)(?=\s*\.)|{_MODE}")
_AUTOMATIC = re.compile(r"\s*\{\s*get;\s*set;\s*\}")
_TYPES = ("class_declaration", "interface_declaration", "enum_declaration", "trigger_declaration")


def _stand_in(match: re.Match[str]) -> str:
    """Valid Apex that the grammar rejects, as text of the same length that it takes."""
    text = match[0]
    if text.startswith("'''"):
        return "'" + " " * (len(text) - 2) + "'"
    if text[0] in "wW":  # The grammar takes it in SOQL, but not in SOSL. The mode is read from the text.
        return " " * len(text)
    return text if text[0] in "/'" else "x" * len(text)


def read_file(source: Source, *, skim_tests: bool = False) -> File:
    file, root = File(source), parse("apex", source.text)
    if root.has_error or "'''" in source.text:
        root = parse("apex", _BEYOND_THE_GRAMMAR.sub(_stand_in, source.text))
    if (offset := first_error(root)) is not None:
        file.error = offset, "it has a syntax error here"
    try:
        _Reader(file, skim_tests).read(root)
    except RecursionError:
        return File(source, error=(0, "it is nested too deeply"))
    return file


class _Reader:
    def __init__(self, file: File, skim_tests: bool) -> None:
        self.file, self._skim_tests = file, skim_tests
        # `lower` alone can change a text's length.
        self.lowered = file.source.text.encode("ascii", "replace").lower().decode()

    def _word(self, node: Node | None) -> str:
        return self.lowered[node.start_byte : node.end_byte] if node else ""

    def read(self, root: Node) -> None:
        loose = []
        for node in parts(root):
            if node.type in _TYPES:
                self._type(node, None)
            else:
                loose.append(node)
        if loose and not self.file.error:
            script = Class(self.file.source.location.stem, 0, self.file, "script")
            self.file.classes.append(script)
            body = self._body(script)
            for node in loose:
                self._method(node, script) if node.type == "method_declaration" else body.statement(node)

    def _body(self, owner: Class) -> Statements:
        owner.methods.append(method := Method("", owner.at, owner, "body"))
        return Statements(method, self.lowered)

    def _type(self, node: Node, outer: Class | None) -> None:
        name, body = node.child_by_field_id(NAME) or node, node.child_by_field_name("body")
        label = (f"{outer.label}." if outer else "") + self.file.source.text[name.start_byte : name.end_byte]
        owner = Class(label, name.start_byte, self.file, "class", outer, *read_modifiers(node, self.file, self.lowered))
        self.file.classes.append(owner)
        for child in node.named_children:
            if child.type == "superclass":
                owner.extends = type_name(self._word(parts(child)[-1]))
            elif child.type in ("interfaces", "extends_interfaces"):
                owner.implements = tuple(type_name(self._word(each)) for each in parts(parts(child)[-1]))
        if node.type == "trigger_declaration":
            owner.kind, owner.object = "trigger", self._word(node.child_by_field_name("object"))
            events = (event for event in node.children_by_field_name("events") if event.is_named)
            owner.events = tuple(" ".join(self._word(event).split()) for event in events)
            self._trigger_body(body, owner)
        elif node.type == "enum_declaration":
            owner.kind = "enum"
        else:
            owner.kind = "class" if node.type == "class_declaration" else "interface"
            self._members(body, owner)

    def _trigger_body(self, body: Node | None, owner: Class) -> None:
        reader = self._body(owner)
        for node in (node for block in (parts(body) if body else ()) for node in parts(block)):
            if node.type == "method_declaration":
                self._method(node, owner)
            elif node.type in _TYPES:
                self._type(node, owner)
            else:
                reader.statement(node)

    def _members(self, body: Node | None, owner: Class) -> None:
        # One for what runs once a transaction, and one for what runs with every `new`.
        initializers = {}
        for static in (True, False):
            method = Method("", owner.at, owner, "initializer", modifiers=frozenset(["static"] * static))
            owner.methods.append(method)
            initializers[static] = Statements(method, self.lowered)
        for node in body.named_children if body else ():
            if (kind := node.type) in ("method_declaration", "constructor_declaration"):
                self._method(node, owner)
            elif kind == "field_declaration":
                self._field(node, owner, initializers)
            elif kind in ("static_initializer", "block"):
                initializers[kind != "block"].statement(node)
            elif kind in _TYPES:
                self._type(node, owner)

    def _field(self, node: Node, owner: Class, initializers: dict[bool, Statements]) -> None:
        modifiers, _ = read_modifiers(node, self.file, self.lowered)
        kind, reader = type_name(self._word(node.child_by_field_id(TYPE))), initializers["static" in modifiers]
        for declarator in declarators(node, self.lowered):
            name = self._word(declarator.child(0))
            field = owner.fields[name] = Variable(name, kind, declarator.start_byte, owner, modifiers=modifiers)
            if value := declarator.child_by_field_id(VALUE):
                reader.assign(Expr("name", name, field.at, reader.region), reader.expression(value), value.end_byte)
            if _AUTOMATIC.fullmatch(self.lowered, declarator.end_byte, node.end_byte):
                field.is_property = True
            elif self.lowered[node.end_byte - 1] == "}" and (accessors := parts(node)[-1]).type == "accessor_list":
                self._accessors(accessors, field)

    def _accessors(self, node: Node, field: Variable) -> None:
        for accessor in parts(node):
            body = accessor.child_by_field_name("body")
            head = self.lowered[accessor.start_byte : body.start_byte if body else accessor.end_byte - 1]
            words = (COMMENTS_AND_STRINGS.sub(" ", head) if "/" in head else head).split()
            is_setter = "set" in words
            field.is_property |= is_setter and not {"private", "protected"} & set(words)
            if body:
                method = Method(field.name, field.at, field.owner, "set" if is_setter else "get", field.type)
                method.modifiers = field.modifiers
                if is_setter:
                    method.parameters.append(Variable("value", field.type, accessor.start_byte, field.owner, method, 0))
                field.owner.methods.append(method)
                field.accessors += (method,)
                Statements(method, self.lowered).statement(body)

    def _method(self, node: Node, owner: Class) -> None:
        name, body = node.child_by_field_id(NAME) or node, node.child_by_field_name("body")
        modifiers, annotations = read_modifiers(node, self.file, self.lowered)
        method = Method(self._word(name), name.start_byte, owner, "method", "void", modifiers, annotations, bool(body))
        if node.type == "constructor_declaration":
            method.kind, method.name = "constructor", "new"
        else:
            method.returns = type_name(self._word(node.child_by_field_id(TYPE)))
        parameters = node.child_by_field_name("parameters")
        for position, parameter in enumerate(parts(parameters) if parameters else ()):
            label = parameter.child_by_field_id(NAME) or parameter
            kind = type_name(self._word(parameter.child_by_field_id(TYPE)))
            method.parameters.append(Variable(self._word(label), kind, label.start_byte, owner, method, position))
        owner.methods.append(method)
        if body and self._skim_tests and method.is_test:
            self.file.is_skimmed = True
            skim(Statements(method, self.lowered), body)
        else:
            Statements(method, self.lowered).statement(body)
