"""The Apex grammar's kinds of node and its fields, by number. Asking by name costs a search on every node."""

from collections import defaultdict
from typing import TypeVar

from tree_sitter import Node

from ..trees import language

Value = TypeVar("Value")
_APEX = language("apex")
_ERROR = 0xFFFF

ARGUMENTS, CONDITION, DECLARATOR, FIELD, LEFT, NAME, OBJECT, OPERATOR, RIGHT, TYPE, VALUE = (
    _APEX.field_id_for_name(name) or 0
    for name in (
        "arguments",
        "condition",
        "declarator",
        "field",
        "left",
        "name",
        "object",
        "operator",
        "right",
        "type",
        "value",
    )
)


def declarators(node: Node, text: str) -> list[Node]:
    """Of a field or a local variable. Nearly always there is just one."""
    first = node.child_by_field_id(DECLARATOR)
    return (
        [first]
        if first and text.startswith((";", "{", " {"), first.end_byte)
        else node.children_by_field_id(DECLARATOR)
    )


def by_kind_id(by_name: dict[str, Value], otherwise: Value) -> dict[int, Value]:
    names = {number: _APEX.node_kind_for_id(number) for number in (*range(_APEX.node_kind_count), _ERROR)}
    return defaultdict(lambda: otherwise, {n: by_name[name] for n, name in names.items() if name in by_name})
