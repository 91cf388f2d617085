"""The words of a task or of code, in a form in which the two can be matched."""

import re

_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_a-zA-Z]+")
_FILLER = """about add after all also and any are before bug but can change code does each file fix for from function
    has have how into its make method more new not now only our please should some than that the their them then there
    these they this update use was what when where which will with without would you your"""


def words_of(text: str) -> list[str]:
    """parseEvents, parse_events and "Parse events" all give parse and events."""
    return [part.lower() for part in _PART.findall(text)]


def key_words(text: str) -> list[str]:
    """The stems of the words that say what a text is about."""
    filler = set(_FILLER.split())
    words = (word for word in words_of(text) if len(word) > 2 and word not in filler)
    return [re.sub(r"(?<=\w{3})(ing|ies|ed|es|s|e|y)$", "", word) for word in words]
