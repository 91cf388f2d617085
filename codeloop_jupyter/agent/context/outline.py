"""What a source file defines, read with tree-sitter."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node

# By file ending: the language's name for people, and its grammar if one is used.
LANGUAGES: dict[str, tuple[str, Any]] = {
    ending: (name, grammar)
    for name, grammar, endings in (
        ("Python", "python", "py pyi"),
        ("Apex", "apex", "cls trigger apex"),
        ("JavaScript", "javascript", "js jsx mjs cjs"),
        ("TypeScript", "typescript", "ts"),
        ("TypeScript", "tsx", "tsx"),
        ("Java", "java", "java"),
        ("Scala", "scala", "scala"),
        ("C#", "csharp", "cs"),
        ("Go", "go", "go"),
        ("Rust", "rust", "rs"),
        ("Ruby", "ruby", "rb"),
        ("PHP", "php", "php"),
        ("Shell", "bash", "sh bash"),
        ("C or C++", None, "c h cc cpp hpp"),
        ("Kotlin", None, "kt"),
        ("Swift", None, "swift"),
        ("R", None, "r"),
        ("Julia", None, "jl"),
        ("SQL", None, "sql soql"),
        ("HTML", None, "html page cmp vue svelte"),
        ("CSS", None, "css scss"),
    )
    for ending in endings.split()
}
MAX_SOURCE_BYTES = 512 * 1024

_CONTAINER = re.compile(r"(class|interface|enum|struct|trait|object|record|module)(_(definition|declaration|item))?")
_ROUTINE = re.compile(r"method|(\w*function|method|constructor|trigger)_(definition|declaration|item|signature)")
_VALUE = re.compile(
    r"assignment|variable_declarator|\w*field_definition|(type|const|type_alias)_(spec|item|declaration)"
)
_MAX_DEPTH = 10
_MAX_SIGNATURE = 140


@dataclass(frozen=True)
class Symbol:
    # With the classes around it, as in Cart.total.
    name: str
    # Without a body or a value.
    signature: str
    line: int

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


def ending_of(path: str) -> str:
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    return ending.lower() if stem else ""


def _tree(path: str, source: bytes) -> "Node | None":
    grammar = LANGUAGES.get(ending_of(path), ("", None))[1]
    if grammar is None or len(source) > MAX_SOURCE_BYTES:
        return None
    from tree_sitter_language_pack import get_parser

    return get_parser(grammar).parse(source).root_node


def symbols(path: str, text: str) -> list[Symbol]:
    source = text.encode(errors="replace")
    root = _tree(path, source)
    return list(_defined_in(root, source, "", 0)) if root else []


def _defined_in(parent: "Node", source: bytes, prefix: str, depth: int) -> Iterator[Symbol]:
    for node in parent.named_children if depth < _MAX_DEPTH else ():
        is_container, is_value = _CONTAINER.fullmatch(node.type), _VALUE.fullmatch(node.type)
        is_definition = is_container or is_value or _ROUTINE.fullmatch(node.type)
        name = (node.child_by_field_name("name") or node.child_by_field_name("left")) if is_definition else None
        if name is None:
            yield from _defined_in(node, source, prefix, depth + 1)
            continue
        own = source[name.start_byte : name.end_byte].decode(errors="replace")
        if not own.rstrip("?!=").replace("$", "").isidentifier():
            continue
        body = node.child_by_field_name("body")
        end = name.end_byte if is_value else body.start_byte if body else node.end_byte
        heading = source[node.start_byte : min(end, node.start_byte + 4 * _MAX_SIGNATURE)].decode(errors="ignore")
        yield Symbol(prefix + own, " ".join(heading.split()).rstrip(":")[:_MAX_SIGNATURE], name.start_point.row + 1)
        if is_container:
            yield from _defined_in(node, source, f"{prefix}{own}.", depth + 1)


def syntax_doubt(path: str, text: str) -> str | None:
    """Empty where the text parses, and None where there is no grammar. A grammar may lag behind its language."""
    node = _tree(path, text.encode(errors="replace"))
    if node is None or not node.has_error:
        return None if node is None else ""
    while faulty := next((child for child in node.children if child.has_error), None):
        node = faulty
    return f"it does not parse at line {node.start_point.row + 1}"
