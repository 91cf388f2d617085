"""Puts the code that a model wrote for one passage into the passage's file."""

import ast
import os
import textwrap

from rapidfuzz import fuzz

from ...errors import RefusedError
from ...tools.elision import refuse_elision
from ...tools.syntax import introduced_error
from ..context.outline import Symbol, symbols
from ..replies import UnchangedError
from ..single_shot.python_merge import UNPARSABLE, parsed, undefined_names
from .passages import Passage


def spliced(file_text: str, passage: Passage, code: str) -> str:
    """The file's new text. Raises RefusedError where the code is broken, or changes nothing."""
    path = passage.path
    code = textwrap.dedent(code).strip("\n")
    refuse_elision(passage.text, code)
    imports: list[str] = []
    if passage.symbol and path.endswith(".py"):
        imports, code = _python_parts(file_text, passage.symbol, textwrap.dedent(passage.text), code)
    elif passage.symbol:
        code = _definition(path, passage.symbol, passage.text, code) or code
    _refuse_lost_definitions(passage, code)

    lines = file_text.split("\n")
    lines[passage.line - 1 : passage.end_line] = _indented(code, _indentation(passage.text))
    text = "\n".join(lines)
    error = introduced_error(path, file_text, text)
    if error:
        raise RefusedError(error.replace("This introduces", "it has", 1))
    if path.endswith(".py"):
        text = _with_imports(file_text, text, imports)
    if _essence(path, text) == _essence(path, file_text):
        raise UnchangedError("that is the same code as before")
    return text


def _indentation(text: str) -> str:
    margins = [line[: len(line) - len(line.lstrip())] for line in text.split("\n") if line.strip()]
    return os.path.commonprefix(margins)  # noqa: RUF071 - not paths


def _indented(code: str, margin: str) -> list[str]:
    """textwrap would also break lines at a form feed inside a string."""
    return [margin + line if line.strip() else line for line in code.split("\n")]


def _lines_of(symbol: Symbol, code: str) -> str:
    return textwrap.dedent("\n".join(code.split("\n")[symbol.line - 1 : symbol.end_line]))


def _definition(path: str, wanted: Symbol, old: str, code: str) -> str:
    """A model likes to add the class around a method, and examples. Empty where the definition is not there."""
    found = [symbol for symbol in symbols(path, code) if symbol.own_name == wanted.own_name]
    # A getter and its setter have the same name, and so do overloads.
    return max((_lines_of(symbol, code) for symbol in found), key=lambda new: fuzz.ratio(old, new), default="")


def _refuse_lost_definitions(passage: Passage, code: str) -> None:
    if passage.symbol and passage.is_routine:
        names = [passage.symbol.own_name]
    else:
        names = [symbol.own_name for symbol in symbols(passage.path, textwrap.dedent(passage.text))]
    for name in names:
        if name not in code:
            raise RefusedError(f"it leaves out {name}. Write out all of the code that you were shown")


def _python_parts(file_text: str, wanted: Symbol, old: str, code: str) -> tuple[list[str], str]:
    """The reply's imports, and the definition followed by any new functions."""
    try:
        body = parsed(code).body
    except UNPARSABLE as error:
        raise RefusedError(f"it has a syntax error: {error}") from None
    imports = [ast.unparse(node) for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    definition = _definition("reply.py", wanted, old, code)
    if definition:
        definition = _with_preamble(old, definition)

    known = {symbol.own_name for symbol in symbols("file.py", file_text)}
    added = [
        _lines_of(symbol, code)
        for symbol in symbols("reply.py", code)
        if symbol.kind == "routine" and symbol.own_name not in known and not symbol.own_name.startswith("test")
    ]
    if not (definition or added):
        raise RefusedError(f"it does not define {wanted.own_name}")
    gap = "\n\n" if "." in wanted.name else "\n\n\n"
    return imports, gap.join([definition or old, *added])


def _with_preamble(old: str, new: str) -> str:
    """A small model drops a function's decorators and its docstring."""
    try:
        before, after = parsed(old).body[0], parsed(new).body[0]
    except UNPARSABLE:
        return new
    functions = ast.FunctionDef | ast.AsyncFunctionDef
    if not (isinstance(before, functions) and isinstance(after, functions)):
        return new
    old_lines, lines = old.split("\n"), new.split("\n")
    docstring, first = before.body[0], after.body[0]
    has_own_line = first.lineno > after.lineno and docstring.lineno > before.lineno
    lost_docstring = ast.get_docstring(before) and not ast.get_docstring(after)
    if lost_docstring and has_own_line and first.col_offset == docstring.col_offset:
        position = first.lineno - 1
        while lines[position - 1].lstrip().startswith("#"):
            position -= 1
        lines[position:position] = old_lines[docstring.lineno - 1 : docstring.end_lineno]
    if before.decorator_list and not after.decorator_list:
        lines = old_lines[: before.lineno - 1] + lines
    return "\n".join(lines)


def _with_imports(old: str, new: str, imports: list[str]) -> str:
    """Adds those of the imports that the file now needs."""
    for statement in imports:
        lines = new.split("\n")
        lines.insert(_end_of_imports(new), statement)
        candidate = "\n".join(lines)
        if undefined_names(candidate) < undefined_names(new):
            new = candidate
    missing = sorted(undefined_names(new) - undefined_names(old))
    if missing:
        raise RefusedError(f"it uses {', '.join(missing[:5])} without importing or defining it")
    return new


def _end_of_imports(text: str) -> int:
    try:
        body = parsed(text).body
    except UNPARSABLE:
        return 0
    end = int(text.startswith("#!"))
    for node in body:
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_docstring or isinstance(node, ast.Import | ast.ImportFrom)):
            break
        end = node.end_lineno or node.lineno
    return end


def _essence(path: str, text: str) -> str:
    """The same for two texts that differ only in layout, and for Python in comments."""
    if path.endswith(".py"):
        try:
            return ast.dump(parsed(text))
        except UNPARSABLE:
            return text
    return " ".join(text.split())
