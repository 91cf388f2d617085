"""How the names that people type are matched to columns, fields and sheets."""

import difflib
import functools
import re
import unicodedata
from collections.abc import Iterable

from ..errors import UsageError
from ..text import one_line
from .excerpts import listed

_MAX_NAMES_LISTED = 30


@functools.lru_cache(maxsize=8192)
def folded(name: str) -> str:
    """A name without its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name)).casefold() or name


def same_name(name: str, names: Iterable[str]) -> str | None:
    """The one of `names` that `name` spells, exactly or else loosely."""
    names = list(names)
    if name in names:
        return name
    for form in (str.casefold, folded):
        found = [other for other in names if form(other) == form(name)]
        if len(found) == 1:
            return found[0]
    return None


def find_name(name: str, names: Iterable[str], owner: str, noun: str = "column") -> str:
    """Like `same_name`, but where there is none it raises an error with a hint."""
    names = list(names)
    found = same_name(name, names)
    if found:
        return found
    close = difflib.get_close_matches(name, names, 1)
    hint = f"Did you mean {close[0]!r}?" if close else f"It has: {listed(names, _MAX_NAMES_LISTED)}."
    raise UsageError(one_line(f"{owner} has no {noun} {name!r}. {hint}"))


@functools.lru_cache(maxsize=8192)
def words_of(name: str) -> str:
    """`BillingPostal_Code2` is "billing postal code 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|[\W_]+", " ", name)
    return " ".join(spaced.casefold().split())
