"""Reads an Apex debug log."""

import json
import re

from ...errors import RefusedError, UsageError
from ...text import without_colours
from ..sources import PathLike, Scope
from .reading import read_events
from .result import Log
from .summary import summarise

MAX_LOG_BYTES = 200_000_000


def _unwrapped(text: str) -> str:
    """The logs in what `sf apex get log --json` or `sf apex run --json` printed. Other text stays as it is."""
    if not re.match(r"\s*\{", text):
        return text
    try:
        printed = json.loads(text)
    except (ValueError, RecursionError):
        return text
    result = printed.get("result") or printed.get("data")
    entries = result if isinstance(result, list) else [result]
    logs = []
    for entry in entries:
        if isinstance(entry, dict):
            entry = entry.get("log") or entry.get("logs")
        if isinstance(entry, str):
            logs.append(entry)
    return "\n".join(logs) or text


def log(path: PathLike, *, scope: Scope | None = None) -> Log:
    """Summarise a debug log: its call tree, time by method, limits, repeated queries and exceptions."""
    scope = scope or Scope.anywhere()
    try:
        source = scope.read(scope.locate(path), MAX_LOG_BYTES)
    except RefusedError as error:
        raise UsageError(f"{path} cannot be read: {error}.") from None
    # `sf apex tail log --color` leaves colour codes in what is saved.
    text = without_colours(_unwrapped(source.text))
    transaction = read_events(text, scope.check_stop)
    if transaction is None:
        raise UsageError(f"{path} is not an Apex debug log: no line is like `12:00:00.0 (1000)|EXECUTION_STARTED`.")
    return summarise(source.path, transaction)
