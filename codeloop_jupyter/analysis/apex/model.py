"""What is kept of an Apex file once its parse tree is dropped. Names and types are in lower case."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..sources import Source

Kind = Literal[
    "name", "field", "call", "new", "index", "cast", "operator", "choice", "assign", "each",
    "string", "literal", "query", "dml", "other",
]  # fmt: skip

_REMOTE = {
    "auraenabled",
    "remoteaction",
    "invocablemethod",
    "httpget",
    "httppost",
    "httpput",
    "httppatch",
    "httpdelete",
}


@dataclass(slots=True, eq=False)
class Region:
    """A stretch of a method that runs under one condition."""

    method: "Method"
    parent: "Region | None" = None
    # The innermost loop that repeats this code.
    loop: "Loop | None" = None
    condition: "Expr | None" = None
    # What the condition is known to be here.
    holds: bool = True
    on_failure: bool = False

    def outward(self) -> "Iterator[Region]":
        region: Region | None = self
        while region:
            yield region
            region = region.parent


@dataclass(slots=True, eq=False)
class Loop:
    at: int
    end: int
    outer: "Loop | None"
    variable: "Variable | None" = None


@dataclass(slots=True, eq=False)
class Query:
    objects: list[str] = field(default_factory=list)
    # The object or child relationship, the path of a field from there, and its offset.
    fields: list[tuple[str, str, int]] = field(default_factory=list)
    is_search: bool = False
    is_bounded: bool = False
    # Such as `user_mode`.
    mode: str = ""


@dataclass(slots=True, eq=False)
class Expr:
    kind: Kind
    # A member, a type, an operator or a DML verb; for a string, its text in its own case.
    name: str
    at: int
    region: Region
    target: "Expr | None" = None
    args: "tuple[Expr, ...]" = ()
    # The local variable or parameter that a name stands for.
    variable: "Variable | None" = None
    query: Query | None = None

    @property
    def method(self) -> "Method":
        return self.region.method

    @property
    def dotted(self) -> str:
        """`a.b.c` for a chain of names, and for a call on one. Empty for anything else."""
        names, link = [self.name], self.target
        while link and link.kind in ("name", "field") and not link.variable:
            names.append(link.name)
            link = link.target
        return "" if link or self.variable or self.kind not in ("name", "field", "call") else ".".join(reversed(names))

    def walk(self) -> "Iterator[Expr]":
        pending = [self]
        while pending:
            expr = pending.pop()
            yield expr
            pending += expr.args
            if expr.target:
                pending.append(expr.target)


@dataclass(slots=True, eq=False)
class Variable:
    name: str
    type: str
    at: int
    owner: "Class"
    # None for a field.
    method: "Method | None" = None
    # Its place among the parameters.
    position: int | None = None
    modifiers: frozenset[str] = frozenset()
    # For a local: assignments to it and calls on it, in order.
    changes: list[Expr] = field(default_factory=list)
    mentions: int = 0
    is_property: bool = False
    accessors: "tuple[Method, ...]" = ()

    @property
    def label(self) -> str:
        return self.owner.file.spelled(self.at, self.name)


@dataclass(slots=True, eq=False)
class Catch:
    """A catch block with no statement."""

    at: int
    variable: str
    has_comment: bool
    # The extent of the try block.
    tried: range


@dataclass(slots=True, eq=False)
class Method:
    name: str
    at: int
    owner: "Class"
    kind: Literal["method", "constructor", "get", "set", "initializer", "body"] = "method"
    returns: str = "void"
    modifiers: frozenset[str] = frozenset()
    annotations: dict[str, str] = field(default_factory=dict)
    has_body: bool = True
    has_loop: bool = False
    parameters: list[Variable] = field(default_factory=list)
    locals: list[Variable] = field(default_factory=list)
    # Calls and `new`, inner ones first.
    calls: list[Expr] = field(default_factory=list)
    # Fields, and names that are not local.
    members: list[Expr] = field(default_factory=list)
    # Queries and DML statements.
    statements: list[Expr] = field(default_factory=list)
    assignments: list[Expr] = field(default_factory=list)
    results: list[Expr] = field(default_factory=list)
    strings: list[Expr] = field(default_factory=list)
    indexings: list[Expr] = field(default_factory=list)
    casts: list[Expr] = field(default_factory=list)
    empty_catches: list[Catch] = field(default_factory=list)
    is_test: bool = field(init=False)
    in_test_code: bool = field(init=False)

    def __post_init__(self) -> None:
        self.is_test = "istest" in self.annotations or "testmethod" in self.modifiers
        self.in_test_code = self.is_test or self.owner.is_test

    @property
    def label(self) -> str:
        if self.kind in ("initializer", "body"):
            return self.owner.label
        if self.kind == "constructor":
            return f"new {self.owner.label}"
        return f"{self.owner.label}.{self.owner.file.spelled(self.at, self.name)}"

    @property
    def is_remote(self) -> bool:
        """Whether a browser, a flow or an API client can call it."""
        return "webservice" in self.modifiers or not _REMOTE.isdisjoint(self.annotations)


@dataclass(slots=True, eq=False)
class Class:
    label: str
    at: int
    file: "File"
    kind: Literal["class", "interface", "enum", "trigger", "script"]
    outer: "Class | None" = None
    modifiers: frozenset[str] = frozenset()
    annotations: dict[str, str] = field(default_factory=dict)
    extends: str = ""
    implements: tuple[str, ...] = ()
    fields: dict[str, Variable] = field(default_factory=dict)
    methods: list[Method] = field(default_factory=list)
    # For a trigger: its object, and events such as "before insert".
    object: str = ""
    events: tuple[str, ...] = ()
    key: str = field(init=False)
    is_test: bool = field(init=False)

    def __post_init__(self) -> None:
        self.key, self.is_test = self.label.lower(), "istest" in (self.outer or self).annotations


@dataclass(slots=True, eq=False)
class File:
    source: Source
    classes: list[Class] = field(default_factory=list)
    # The offsets that a @SuppressWarnings covers, and the names in it.
    suppressions: list[tuple[range, frozenset[str]]] = field(default_factory=list)
    error: tuple[int, str] | None = None
    # Whether it holds only what a review needs of its tests.
    is_skimmed: bool = False
    _spellings: dict[str, str] = field(default_factory=dict)

    def spelled(self, at: int, name: str) -> str:
        """A name as the file writes it, there or soon after."""
        if (there := self.source.text[at : at + len(name)]).lower() == name:
            return there
        text = self.source.text[at : at + 2000]
        start = text.lower().find(name)
        return text[start : start + len(name)] if start >= 0 else name

    def spelled_anywhere(self, name: str) -> str:
        """A type's name as the file writes it."""
        if name not in self._spellings:
            text, at = self.source.text, -1
            lowered = text.encode("ascii", "replace").lower().decode()
            while (at := lowered.find(name, at + 1)) >= 0:
                is_word = not text[at - 1 : at].isalnum() and not text[at + len(name) : at + len(name) + 1].isalnum()
                if is_word and not text[at : at + len(name)].islower():
                    break
            self._spellings[name] = text[at : at + len(name)] if at >= 0 else name
        return self._spellings[name]
