"""The keywords and annotations before a declaration."""

import re

from tree_sitter import Node

from .model import File

# The keywords, and each annotation's arguments by its name.
Modifiers = tuple[frozenset[str], dict[str, str]]

# A project has few spellings, such as `public static`, and each of them thousands of times.
_known: dict[str, Modifiers] = {}
_MAX_KNOWN = 5000
_NONE: Modifiers = frozenset(), {}


def read_modifiers(node: Node, file: File, lowered: str) -> Modifiers:
    """A declaration's keywords and annotations. Notes any @SuppressWarnings among them."""
    first = node.child(0)
    if first is None or first.type != "modifiers":
        return _NONE
    written = lowered[first.start_byte : first.end_byte]
    known = _known.get(written)
    if known is None:
        if len(_known) > _MAX_KNOWN:
            _known.clear()
        known = _known[written] = _modifiers(first, lowered)
    keywords, annotations = known
    if "suppresswarnings" in annotations:
        names = frozenset(re.findall(r"[\w.]+", annotations["suppresswarnings"]))
        file.suppressions.append((range(node.start_byte, node.end_byte), names))
    return keywords, annotations


def _modifiers(node: Node, lowered: str) -> Modifiers:
    keywords = []
    annotations = {}
    for child in node.named_children:
        text = lowered[child.start_byte : child.end_byte]
        if child.type == "modifier":
            keywords.append(" ".join(text.split()))
        elif child.type == "annotation":
            name, _, arguments = text[1:].partition("(")
            annotations[name.strip()] = "".join(arguments.split())
    return frozenset(keywords), annotations
