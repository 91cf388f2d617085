"""Finds the name that a misspelt one was meant to be."""

import difflib
from collections.abc import Iterable


def closest(name: str, known: Iterable[str], min_similarity: float = 0.8) -> str | None:
    matches = difflib.get_close_matches(name, known, 1, min_similarity)
    return matches[0] if matches else None
