"""Splitting a typed line into words, and quoting a word so that it comes back whole.

The rules are a shell's, except that nothing is expanded and a Windows path keeps its backslashes.
"""

import re
import shlex
import subprocess
import sys

from .errors import UsageError

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
# What a shell's Tab key or a dropped file escapes. A backslash before anything else is itself.
_ESCAPED = r"""\\[ \t!"#$&'()*,:;<=>?@\[\]^`{|}~]"""
_PLAIN_PIECE = re.compile(rf"""{_QUOTED}|[^\s"']""")
_PIECE_WITH_ESCAPES = re.compile(rf"{_ESCAPED}|{_PLAIN_PIECE.pattern}")
# C:\, \\server, .\folder or folder\name, also as the value of --flag=.
_WINDOWS_PATH = re.compile(r"(--[\w-]+=)?([A-Za-z]:\\|\\\\|[\w.-]*\\[\w.])")
_FILE_MENTION = re.compile(r"(?<![\w@])@file:(?=\S)")


def first_word(text: str) -> tuple[str, str]:
    """The first word without its quotes and escapes, and the rest of the text as it was written."""
    text = text.lstrip()
    word, end = _word_at(text, 0)
    return word, text[end:]


def _word_at(text: str, position: int) -> tuple[str, int]:
    pattern = _PIECE_WITH_ESCAPES
    if sys.platform == "win32" or _WINDOWS_PATH.match(text, position):
        pattern = _PLAIN_PIECE
    pieces = []
    while position < len(text) and not text[position].isspace():
        match = pattern.match(text, position)
        if match is None:
            raise UsageError("A quotation mark is not closed.")
        piece = match[0]
        if piece[0] in "\"'":
            pieces.append(piece[1:-1])
        else:
            pieces.append(piece[-1])
        position = match.end()
    return "".join(pieces), position


def split_words(text: str) -> list[str]:
    words = []
    while text.strip():
        word, text = first_word(text)
        words.append(word)
    return words


def word_and_rest(text: str) -> tuple[str, str]:
    """Split prose at its first white space. Quotation marks mean nothing here."""
    match text.split(None, 1):
        case [word, rest]:
            return word, rest
        case _:
            return text.strip(), ""


def quote(word: object) -> str:
    """A path or a name, as it must be typed in a command: in this system's shell, a magic or the chat."""
    if sys.platform == "win32":
        return subprocess.list2cmdline([str(word)])
    return shlex.quote(str(word))


def with_quoted_mentions(task: str) -> str:
    """Spell each mention of a path with spaces one way, as @file:"my notes.md". All else stays as written."""
    parts = []
    copied = 0
    for mention in _FILE_MENTION.finditer(task):
        start = mention.end()
        if start < copied or task[start] == '"':
            continue
        path, end = _mentioned_path(task, start)
        if " " in path and '"' not in path:
            parts.append(f'{task[copied:start]}"{path}"')
            copied = end
    return "".join(parts) + task[copied:]


def _mentioned_path(task: str, start: int) -> tuple[str, int]:
    """A mention stands in a sentence, so an apostrophe opens no quotation and punctuation may follow it."""
    quoted = re.compile(r"'([^'\n]+)'").match(task, start)
    if quoted:
        return quoted[1], quoted.end()
    escaped = re.compile(rf"(?:{_ESCAPED}|\S){{1,4096}}").match(task, start)
    if escaped is None or sys.platform == "win32" or _WINDOWS_PATH.match(task, start):
        return "", start
    written = re.sub(r"(?<!\\)[.,;:!?)]+$", "", escaped[0])
    return re.sub(_ESCAPED, lambda escape: escape[0][1], written), start + len(written)
