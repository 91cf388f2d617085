"""Parse trees. Only ASCII reaches a parser, so that a node's byte offsets are offsets into the text too."""

import functools
import threading
from collections.abc import Iterator
from typing import Literal

from tree_sitter import Language, Node, Parser
from tree_sitter_language_pack import get_language

Grammar = Literal["apex", "javascript"]


# A parser that is used again keeps its buffers.
_parsers = threading.local()


@functools.cache
def language(grammar: Grammar) -> Language:
    return get_language(grammar)


def parse(grammar: Grammar, text: str) -> Node:
    data = text.encode("ascii", "replace")
    if not text.isascii():
        # A letter's stand-in is a letter, since JavaScript allows any in a name.
        data = text.translate({ord(c): " " if c.isspace() else "x" for c in set(text) if not c.isascii()}).encode()
    parsers: dict[Grammar, Parser] = vars(_parsers)  # type: ignore[assignment]
    if grammar not in parsers:
        parsers[grammar] = Parser(language(grammar))
    return parsers[grammar].parse(data).root_node


def first_error(root: Node) -> int | None:
    """The offset of the first thing that the grammar could not place."""
    if not root.has_error:
        return None
    node = root
    while child := next((child for child in node.children if child.has_error), None):
        node = child
    return node.start_byte


def descendants(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(node.named_children)


def parts(node: Node) -> list[Node]:
    """A node's named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]
