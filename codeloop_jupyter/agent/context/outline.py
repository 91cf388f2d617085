"""What a source file defines, read with tree-sitter."""

import functools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ...redaction import redact

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Language:
    """A language's name for people, and tree-sitter's name for it where its grammar is used."""

    name: str
    grammar: Any = None


_ENDINGS = {
    Language("Python", "python"): "py pyi",
    Language("Apex", "apex"): "cls trigger apex",
    Language("JavaScript", "javascript"): "js jsx mjs cjs",
    Language("TypeScript", "typescript"): "ts",
    Language("TypeScript", "tsx"): "tsx",
    Language("Java", "java"): "java",
    Language("Scala", "scala"): "scala",
    Language("C#", "csharp"): "cs",
    Language("Go", "go"): "go",
    Language("Rust", "rust"): "rs",
    Language("Ruby", "ruby"): "rb",
    Language("PHP", "php"): "php",
    Language("Shell", "bash"): "sh bash",
    Language("C or C++"): "c h cc cpp hpp",
    Language("Kotlin"): "kt",
    Language("Swift"): "swift",
    Language("R"): "r",
    Language("Julia"): "jl",
    Language("SQL"): "sql soql",
    Language("HTML"): "html page cmp vue svelte",
    Language("CSS"): "css scss",
}
# By file ending.
LANGUAGES = {ending: language for language, endings in _ENDINGS.items() for ending in endings.split()}
MAX_SOURCE_BYTES = 512 * 1024

Kind = Literal["container", "routine", "value"]
_NODE_TYPES: dict[Kind, re.Pattern[str]] = {
    "container": re.compile(
        r"(class|interface|enum|struct|trait|object|record|module)(_(definition|declaration|item))?"
    ),
    "routine": re.compile(r"method|(\w*function|method|constructor|trigger)_(definition|declaration|item|signature)"),
    "value": re.compile(
        r"assignment|variable_declarator|\w*field_definition|(type|const|type_alias)_(spec|item|declaration)"
    ),
}
_MAX_DEPTH = 10
_MAX_SIGNATURE = 140


@dataclass(frozen=True)
class Symbol:
    """A class, function or variable that a file defines."""

    # With the classes around it, as in Cart.total.
    name: str
    kind: Kind
    # Without a body or a value.
    signature: str
    # Its first and its last line, from 1, with any decorators.
    line: int
    end_line: int

    @property
    def own_name(self) -> str:
        return self.name.rpartition(".")[2]


def ending_of(path: str) -> str:
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    if not stem:
        return ""
    return ending.lower()


def is_source(path: str) -> bool:
    return ending_of(path) in LANGUAGES


def _tree(path: str, text: str) -> "Node | None":
    language = LANGUAGES.get(ending_of(path))
    if language is None or language.grammar is None or len(text) > MAX_SOURCE_BYTES:
        return None
    from tree_sitter_language_pack import get_parser

    return get_parser(language.grammar).parse(text.encode(errors="replace")).root_node


@functools.lru_cache(100)
def symbols(path: str, text: str) -> tuple[Symbol, ...]:
    root = _tree(path, text)
    if root is None:
        return ()
    return tuple(_defined_in(root, "", 0))


def _defined_in(parent: "Node", prefix: str, depth: int) -> Iterator[Symbol]:
    if depth == _MAX_DEPTH:
        return
    for node in parent.named_children:
        kind = _kind(node.type)
        name_node = node.child_by_field_name("name") or node.child_by_field_name("left")
        if kind is None or name_node is None:
            yield from _defined_in(node, prefix, depth + 1)
            continue
        name = _text(name_node)
        if not name.rstrip("?!=").replace("$", "").isidentifier():
            continue
        whole = parent if parent.type == "decorated_definition" else node
        signature = _signature(node, kind, name_node)
        yield Symbol(prefix + name, kind, signature, whole.start_point.row + 1, whole.end_point.row + 1)
        if kind == "container":
            yield from _defined_in(node, f"{prefix}{name}.", depth + 1)


@functools.cache
def _kind(node_type: str) -> Kind | None:
    return next((kind for kind, pattern in _NODE_TYPES.items() if pattern.fullmatch(node_type)), None)


def _text(node: "Node", end_byte: int | None = None) -> str:
    end_byte = end_byte or node.end_byte
    return (node.text or b"")[: end_byte - node.start_byte].decode(errors="replace")


def _signature(node: "Node", kind: Kind, name: "Node") -> str:
    body = node.child_by_field_name("body")
    if kind == "value":
        heading = _text(node, name.end_byte)
    elif body:
        heading = _text(node, body.start_byte)
    else:
        heading = _text(node)
    heading = " ".join(heading.split()).rstrip(":")
    if len(heading) <= _MAX_SIGNATURE:
        return heading
    # Half a secret would not be recognised later.
    return redact(heading)[:_MAX_SIGNATURE]


def syntax_doubt(path: str, text: str) -> str | None:
    """Empty where the text parses, and None where there is no grammar. A grammar may lag behind its language."""
    node = _tree(path, text)
    if node is None:
        return None
    if not node.has_error:
        return ""
    while faulty := [child for child in node.children if child.has_error]:
        node = faulty[0]
    return f"it does not parse at line {node.start_point.row + 1}"
