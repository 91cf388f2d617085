"""Finds a syntax error that a write brings into a file that had none."""

import json
import tomllib
import warnings
from collections.abc import Callable
from pathlib import PurePosixPath
from xml.parsers import expat

_MAX_CHECKED_CHARACTERS = 2_000_000


def _python(text: str) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(text, "", "exec", dont_inherit=True)


def _yaml(text: str) -> None:
    import yaml

    try:
        for _ in yaml.parse(text):  # Events only: no tag is built and no alias is expanded.
            pass
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from None


def _xml(text: str) -> None:
    expat.ParserCreate().Parse(text, True)


_PARSERS: dict[str, Callable[[str], object]] = {
    ".py": _python,
    ".pyi": _python,
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": _yaml,
    ".yml": _yaml,
    ".xml": _xml,
}


def _error(parse: Callable[[str], object], text: str) -> str:
    try:
        parse(text)
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, expat.ExpatError) as error:
        return str(error)
    except (RecursionError, MemoryError):
        return "it is nested too deeply to parse"
    return ""


def introduced_error(path: str, before: str | None, after: str) -> str:
    parse = _PARSERS.get(PurePosixPath(path).suffix.lower())
    if parse is None or len(after) > _MAX_CHECKED_CHARACTERS:
        return ""
    error = _error(parse, after)
    if not error or (before and _error(parse, before)):
        return ""
    return f"This introduces a syntax error: {error}"
