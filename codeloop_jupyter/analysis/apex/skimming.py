"""Reads only what a review can fault in a test method. Tests are half of a project, and nothing calls them."""

import re
from bisect import bisect_left

from tree_sitter import Node

from .grammar import TYPE
from .statements import Statements

_ASSERTION = re.compile(r"system\.assert|assert\.")
_LOOP_OR_CATCH = re.compile(r"(?:for|while|catch)\s*[(/]")
_ZEROS_OF_AN_ID = re.compile(r"00\w{5}")


def skim(reader: Statements, body: Node) -> None:
    statements, text, start, end = body.named_children, reader.lowered, body.start_byte, body.end_byte
    assertion = next((node for node in reversed(statements) if _ASSERTION.match(text, node.start_byte)), None)
    if assertion is None:  # It may assert through a helper, so every call counts.
        reader.statement(body)
        return
    patterns = (_LOOP_OR_CATCH, _ZEROS_OF_AN_ID)
    notable = sorted(match.start() for pattern in patterns for match in pattern.finditer(text, start, end))
    for node in statements if notable else (assertion,):
        following = bisect_left(notable, node.start_byte)
        is_before_one = following < len(notable)
        if node is assertion or (is_before_one and notable[following] < node.end_byte):
            reader.statement(node)
        elif is_before_one and node.type == "local_variable_declaration":
            for declarator in node.children_by_field_name("declarator"):
                reader.declare(reader.type_in(node, TYPE), declarator.child(0))
