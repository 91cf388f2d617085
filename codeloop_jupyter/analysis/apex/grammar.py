"""The Apex grammar's kinds of node and its fields, by number. Asking by name costs a search on every node."""

from collections import defaultdict
from typing import TypeVar

from tree_sitter import Node

from ..trees import language

Value = TypeVar("Value")
_APEX = language("apex")
_ERROR = 0xFFFF


def _field_id(name: str) -> int:
    return _APEX.field_id_for_name(name) or 0


ARGUMENTS = _field_id("arguments")
CONDITION = _field_id("condition")
DECLARATOR = _field_id("declarator")
FIELD = _field_id("field")
LEFT = _field_id("left")
NAME = _field_id("name")
OBJECT = _field_id("object")
OPERATOR = _field_id("operator")
RIGHT = _field_id("right")
TYPE = _field_id("type")
VALUE = _field_id("value")


def declarators(node: Node, text: str) -> list[Node]:
    """Of a field or a local variable."""
    first = node.child_by_field_id(DECLARATOR)
    # Nearly always there is just one, and the text is quicker to ask than the tree.
    if first and text.startswith((";", "{", " {"), first.end_byte):
        return [first]
    return node.children_by_field_id(DECLARATOR)


def by_kind_id(by_name: dict[str, Value], default: Value) -> dict[int, Value]:
    """A table by the names of kinds of node, as one by their numbers."""
    table: dict[int, Value] = defaultdict(lambda: default)
    for kind_id in (*range(_APEX.node_kind_count), _ERROR):
        name = _APEX.node_kind_for_id(kind_id)
        if name in by_name:
            table[kind_id] = by_name[name]
    return table
