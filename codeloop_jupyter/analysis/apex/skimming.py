"""Reads only what a review can fault in a test method. Tests are half of a project, and nothing calls them."""

import re
from bisect import bisect_left

from tree_sitter import Node

from .grammar import TYPE
from .statements import StatementReader

_ASSERTION = re.compile(r"system\.assert|assert\.")
_LOOP_OR_CATCH = re.compile(r"(?:for|while|catch)\s*[(/]")
_ZEROS_OF_AN_ID = re.compile(r"00\w{5}")


def skim(reader: StatementReader, body: Node) -> None:
    """Read the last assertion, and the statements that may hold a loop, a catch or a record id."""
    statements = body.named_children
    assertion = next((node for node in reversed(statements) if _ASSERTION.match(reader.lowered, node.start_byte)), None)
    if assertion is None:  # It may assert through a helper, so every call counts.
        reader.statement(body)
        return
    suspects = _suspect_offsets(reader.lowered, body)
    if not suspects:
        reader.statement(assertion)
        return
    for node in statements:
        holds_a_suspect = bisect_left(suspects, node.start_byte) < bisect_left(suspects, node.end_byte)
        if holds_a_suspect or node is assertion:
            reader.statement(node)
        elif node.start_byte <= suspects[-1] and node.type == "local_variable_declaration":
            # A later statement needs its type, but not its value.
            for declarator in node.children_by_field_name("declarator"):
                reader.declare(reader.type_in(node, TYPE), declarator.child(0))


def _suspect_offsets(text: str, body: Node) -> list[int]:
    offsets: list[int] = []
    for pattern in (_LOOP_OR_CATCH, _ZEROS_OF_AN_ID):
        offsets += [match.start() for match in pattern.finditer(text, body.start_byte, body.end_byte)]
    return sorted(offsets)
