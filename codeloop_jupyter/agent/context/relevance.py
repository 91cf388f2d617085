"""Ranks a project's files by how much a task is about them."""

import functools
import math
import os
import re
import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import RefusedError
from ...text import decode, with_newlines
from . import outline
from .clues import Clues
from .outline import Symbol

_MAX_OUTLINED = 30
_MAX_SEARCHED_FILES = 20_000
_MAX_SEARCHED_BYTES = 200_000_000
_FILES_WHOSE_IMPORTS_COUNT = 4

# Each is a multiple of how rare the word is among the files.
_WORD_IN_PATH = 2
_WORD_IN_TEXT = 1
_IDENTIFIER_IN_TEXT = 4
# Each is added as it is.
_IN_TRACEBACK = 40
_DEFINES_IDENTIFIER = 40
_WORD_IN_DEFINITION = 2
# The share of its score that a file passes on to what it imports.
_IMPORTED = 0.3

_WORD_BYTES = (string.ascii_letters + string.digits + "_").encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256)).lower()
_IMPORT = re.compile(r"^[ \t]*(?:from|import|use|#include)\b.*|\brequire\(.*|^\} from .*", re.MULTILINE)


@dataclass
class Candidate:
    """A file that may matter to the task."""

    path: str
    # Whether the task gives its name.
    is_named: bool
    score: float = 0.0
    symbols: tuple[Symbol, ...] = ()
    # The symbols whose names the task speaks of, best first.
    relevant: list[Symbol] = field(default_factory=list)
    # None where it is not source code, or cannot be read.
    text: str | None = None


@dataclass(frozen=True)
class Ranking:
    """The files that matter most, best first."""

    best: list[Candidate]
    # False where the project was too large to look into every source file.
    is_complete: bool


def rank(root: Path, paths: Sequence[str], clues: Clues, check_stop: Callable[[], None]) -> Ranking:
    scores = _scores_by_path(paths, clues)
    named = {path for path in paths if clues.names_file(path)}

    def order(path: str) -> tuple[bool, float, int]:
        return path not in named, -scores[path], path.count("/")

    sources = sorted(filter(outline.is_source, paths), key=order)
    vocabularies = _vocabularies(root, sources, check_stop)
    for word in clues.words:
        _add_for_term(scores, _holders(vocabularies, word), _WORD_IN_TEXT, len(vocabularies))
    for name in clues.identifiers:
        _add_for_term(scores, _holders(vocabularies, name), _IDENTIFIER_IN_TEXT, len(vocabularies))

    kept = dict.fromkeys([*sources, *(path for path in paths if scores[path] or path in named)])
    leaders = sorted(kept, key=order)[:_FILES_WHOSE_IMPORTS_COUNT]
    _add_for_imports(scores, root, leaders, sources)
    chosen = sorted(kept, key=order)[:_MAX_OUTLINED]
    best = [_outlined(root, Candidate(path, path in named, scores[path]), clues) for path in chosen]
    best.sort(key=lambda candidate: (not candidate.is_named, -candidate.score))
    return Ranking(best, is_complete=len(vocabularies) == len(sources))


def _scores_by_path(paths: Sequence[str], clues: Clues) -> dict[str, float]:
    scores = dict.fromkeys(paths, 0.0)
    lowered = [(path, path.lower()) for path in paths]
    for word in clues.words:
        _add_for_term(scores, [path for path, lower in lowered if word in lower], _WORD_IN_PATH, len(paths))
    stems = {_stem(frame.path) for frame in clues.frames}
    if stems:
        for path in paths:
            if _stem(path) in stems and any(frame.is_in(path) for frame in clues.frames):
                scores[path] += _IN_TRACEBACK
    return scores


def _add_for_term(scores: dict[str, float], holders: list[str], weight: float, among: int) -> None:
    """A term that few files hold says more."""
    if not holders:
        return
    gain = weight * math.log(1 + among / len(holders))
    for path in holders:
        scores[path] += gain


def _add_for_imports(scores: dict[str, float], root: Path, leaders: list[str], sources: list[str]) -> None:
    gains: dict[str, float] = {}
    for leader in reversed(leaders):
        imports = " ".join(_IMPORT.findall(_source_text(root, leader) or ""))
        gains |= dict.fromkeys(re.findall(r"[\w-]+", imports), _IMPORTED * scores[leader])
    for path in sources:
        scores[path] += gains.get(_stem(path), 0)


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _holders(vocabularies: dict[str, bytes], term: str) -> list[str]:
    wanted = term.lower().encode()
    return [path for path, vocabulary in vocabularies.items() if wanted in vocabulary]


def _vocabularies(root: Path, sources: list[str], check_stop: Callable[[], None]) -> dict[str, bytes]:
    found: dict[str, bytes] = {}
    room = _MAX_SEARCHED_BYTES
    for path in sources[:_MAX_SEARCHED_FILES]:
        check_stop()
        location = f"{root}/{path}"
        try:
            status = os.stat(location)  # noqa: PTH116 - a Path for each file is too slow
            found[path] = _vocabulary(location, status.st_mtime_ns, status.st_size)
        except OSError:
            found[path] = b""
            continue
        room -= min(status.st_size, outline.MAX_SOURCE_BYTES)
        if room < 0:
            break
    return found


@functools.lru_cache(_MAX_SEARCHED_FILES + 1000)
def _vocabulary(location: str, modified: int, size: int) -> bytes:
    """Each word of a file once, in lower case. The time and size are there to make a changed file miss the cache."""
    with open(location, "rb", buffering=0) as file:  # noqa: PTH123
        data = file.read(outline.MAX_SOURCE_BYTES)
    return b" ".join(set(data.translate(_ONLY_WORDS, delete=b"\0").split()))


def _source_text(root: Path, path: str) -> str | None:
    location = root / path
    try:
        if not outline.is_source(path) or location.stat().st_size > outline.MAX_SOURCE_BYTES:
            return None
        return with_newlines(decode(location.read_bytes()).text)
    except (OSError, RefusedError):
        return None


def _outlined(root: Path, candidate: Candidate, clues: Clues) -> Candidate:
    candidate.text = _source_text(root, candidate.path)
    if candidate.text is None:
        return candidate
    candidate.symbols = outline.symbols(candidate.path, candidate.text)
    merits = {symbol: _merit(symbol, clues) for symbol in candidate.symbols}
    candidate.relevant = sorted((symbol for symbol in merits if merits[symbol]), key=lambda symbol: -merits[symbol])
    candidate.score += max(merits.values(), default=0)
    return candidate


def _merit(symbol: Symbol, clues: Clues) -> float:
    if symbol.own_name in clues.identifiers:
        return _DEFINES_IDENTIFIER
    name = symbol.own_name.lower()
    return _WORD_IN_DEFINITION * sum(word in name for word in clues.words)
