"""Repairs what a small model does to a Python file that it was asked to write out whole."""

import ast
import builtins
import symtable
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from ...errors import RefusedError

DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_GIVEN_NAMES = {*vars(builtins), "__file__", "__path__", "__builtins__", "__annotations__", "__class__"}
UNPARSABLE = (SyntaxError, ValueError, RecursionError)
_MAIN_GUARD = ("if", "__name__ == '__main__'")


class _UnclearError(Exception):
    pass


@dataclass(frozen=True)
class _Part:
    """A statement, with the comments and blank lines above it."""

    node: ast.stmt
    lines: list[str]
    # The number of lines above these.
    offset: int

    @cached_property
    def identity(self) -> object:
        """The same for a statement and for its changed form."""
        match self.node:
            case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
                return name
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                return ast.unparse(target)
            case ast.Expr(value=ast.Constant(value=str())):
                return "a docstring"
            case ast.If(test=test):
                return "if", ast.unparse(test)
        return "statement", ast.unparse(self.node)

    @property
    def acts(self) -> bool:
        """Whether it does more than define a name."""
        return isinstance(self.identity, tuple) and not (_is_heading(self) or self.identity == _MAIN_GUARD)

    @property
    def is_stray_method(self) -> bool:
        is_top_function = isinstance(self.node, ast.FunctionDef) and not self.node.col_offset
        return is_top_function and "(self" in self.lines[self.node.lineno - 1 - self.offset]


def with_lost_code(old: str, new: str) -> tuple[str, list[str]]:
    """A reply that lacks a function, class or method is a part of the file. Returns the whole, and what it lacked.

    Raises RefusedError where it is not plain how the part fits in.
    """
    try:
        before, after = parsed(old), parsed(new)
    except UNPARSABLE:
        return new, []
    kept = set(_names(after.body))
    lost = [name for name in dict.fromkeys(_names(before.body)) if name not in kept]
    if not lost:
        return new, []
    lost = [name for name in lost if name.rpartition(".")[0] not in lost]
    try:
        lines = _merged(_parts(before.body, old.split("\n"), 0), _parts(after.body, new.split("\n"), 0))
    except _UnclearError:
        raise RefusedError(f"it leaves out {', '.join(lost[:5])}. Write out the whole file") from None
    last_comments = old.split("\n")[before.body[-1].end_lineno :]
    return "\n".join([*lines, *last_comments]).strip("\n") + "\n", lost


def _names(body: list[ast.stmt], prefix: str = "") -> Iterator[str]:
    for node in body:
        if isinstance(node, DEFINITIONS):
            yield prefix + node.name
        if isinstance(node, ast.ClassDef):
            yield from _names(node.body, f"{prefix}{node.name}.")


def _merged(before: list[_Part], after: list[_Part]) -> list[str]:
    """The old statements in their order, each in its new form if it has one, and the new ones among them."""
    known = Counter(part.identity for part in before)
    changed: dict[object, list[_Part]] = {}
    for part in after:
        changed.setdefault(part.identity, []).append(part)
    if (
        any(known[identity] not in (0, len(parts)) for identity, parts in changed.items())
        or any(part.is_stray_method for part in after if not known[part.identity])
        # One may be the changed form of the other.
        or (
            any(part.acts for part in after if not known[part.identity])
            and any(part.acts for part in before if part.identity not in changed)
        )
    ):
        raise _UnclearError
    # What is new goes above the old statement that it precedes in the reply; or else, imports aside, at the end.
    above: dict[object, list[str]] = {}
    imports: list[str] = []
    waiting: list[str] = []
    for part in after:
        if part.identity in known:
            above.setdefault(part.identity, []).extend(waiting)
            waiting = []
        elif isinstance(part.node, ast.Import | ast.ImportFrom) or part.identity == "a docstring":
            imports += _text(part)
        else:
            blank_lines = [""] if part.node.col_offset else ["", ""]
            waiting += blank_lines + _text(part)

    lines: list[str] = []
    for part in before:
        if imports and not _is_heading(part):
            lines += imports
            imports = []
            if part.lines[0].strip():
                lines.append("")
        if part.identity == _MAIN_GUARD:
            lines += waiting
            waiting = []
        lines += above.pop(part.identity, [])
        if changed.get(part.identity):
            lines += _in_place_of(part, changed[part.identity].pop(0))
        else:
            lines += part.lines
    return lines + imports + waiting


def _in_place_of(old: _Part, new: _Part) -> list[str]:
    gap = old.lines[: len(old.lines) - len(_text(old))]
    comments = []
    if not _text(new)[0].lstrip().startswith("#"):
        comments = list(_leading_comments(old))
    if (
        isinstance(old.node, ast.ClassDef)
        and isinstance(new.node, ast.ClassDef)
        and not set(_names(old.node.body)) <= set(_names(new.node.body))
    ):
        before, after = _members(old, old.node), _members(new, new.node)
        if before[0].node.col_offset != after[0].node.col_offset:
            raise _UnclearError
        heading = [line for line in new.lines[: after[0].offset - new.offset] if line.strip()]
        return gap + comments + heading + _merged(before, after)
    return gap + comments + _text(new)


def _parts(body: list[ast.stmt], lines: list[str], offset: int) -> list[_Part]:
    parts = []
    start = offset
    for node in body:
        end = node.end_lineno or node.lineno
        if node.lineno <= start:  # Two statements share a line.
            raise _UnclearError
        parts.append(_Part(node, lines[start - offset : end - offset], start))
        start = end
    return parts


def _members(part: _Part, node: ast.ClassDef) -> list[_Part]:
    if not part.lines[node.lineno - 1 - part.offset].partition("#")[0].rstrip().endswith(":"):
        raise _UnclearError
    return _parts(node.body, part.lines[node.lineno - part.offset :], node.lineno)


def _text(part: _Part) -> list[str]:
    return part.lines[next(number for number, line in enumerate(part.lines) if line.strip()) :]


def _leading_comments(part: _Part) -> Iterator[str]:
    for line in _text(part):
        if line.strip() and not line.lstrip().startswith("#"):
            return
        yield line


def _is_heading(part: _Part) -> bool:
    return part.identity == "a docstring" or isinstance(part.node, ast.Import | ast.ImportFrom)


def parsed(text: str) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(text)


def undefined_names(text: str) -> set[str]:
    """Global names that the text reads and nothing in it binds. Empty where that cannot be told."""
    try:
        if any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(parsed(text))):
            return set()
        with warnings.catch_warnings(action="ignore"):
            scopes = [symtable.symtable(text, "", "exec")]
    except UNPARSABLE:
        return set()
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols() if symbol.is_global()]
    bound = {symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()}
    return {symbol.get_name() for symbol in symbols if symbol.is_referenced()} - bound - _GIVEN_NAMES
