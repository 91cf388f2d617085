"""Ranks a project's files by how much a task is about them."""

import functools
import heapq
import itertools
import math
import os
import re
import string
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import RefusedError
from ...text import decode, with_newlines
from . import outline
from .clues import Clues
from .file_list import FileList
from .outline import Symbol

_MAX_OUTLINED = 30
_MAX_OUTLINED_CHARACTERS = 300_000
# Identifiers are looked for in the first number of files, and plain words in the second. The path decides which.
_MAX_SEARCHED_FILES = 20_000
_MAX_SEARCHED_FOR_WORDS = 5000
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


def rank(root: Path, files: FileList, clues: Clues, check_stop: Callable[[], None]) -> Ranking:
    scores: defaultdict[str, float] = defaultdict(float)
    for word in clues.words:
        _add_for_term(scores, files.containing(word), _WORD_IN_PATH, len(files.paths))
    for path in files.named_like(frame.path for frame in clues.frames):
        if any(frame.is_in(path) for frame in clues.frames):
            scores[path] += _IN_TRACEBACK
    named = [path for path in files.named_like(clues.paths) if clues.names_file(path)]

    def best_first(count: int) -> list[str]:
        scored = heapq.nlargest(count, scores, key=scores.__getitem__)
        return list(dict.fromkeys([*named, *scored, *files.sources[:count]]))[:count]

    sources = list(filter(outline.is_source, best_first(len(files.paths))))
    vocabularies = _vocabularies(root, sources, check_stop)
    for name in clues.identifiers:
        _add_for_term(scores, _holders(vocabularies, name), _IDENTIFIER_IN_TEXT, len(vocabularies))
    likeliest = dict(itertools.islice(vocabularies.items(), _MAX_SEARCHED_FOR_WORDS))
    for word in clues.words:
        _add_for_term(scores, _holders(likeliest, word), _WORD_IN_TEXT, len(likeliest))
    _add_for_imports(scores, root, best_first(_FILES_WHOSE_IMPORTS_COUNT), files)

    best = [Candidate(path, path in named, scores[path]) for path in best_first(_MAX_OUTLINED)]
    room = _MAX_OUTLINED_CHARACTERS
    for candidate in best:
        if room > 0:
            _add_outline(root, candidate, clues)
            room -= len(candidate.text or "")
    best.sort(key=lambda candidate: (not candidate.is_named, -candidate.score))
    return Ranking(best, is_complete=len(likeliest) == len(sources))


def _add_for_term(scores: dict[str, float], holders: list[str], weight: float, among: int) -> None:
    """A term that few files hold says more."""
    if not holders:
        return
    gain = weight * math.log(1 + among / len(holders))
    for path in holders:
        scores[path] += gain


def _add_for_imports(scores: dict[str, float], root: Path, leaders: list[str], files: FileList) -> None:
    gains: dict[str, float] = {}
    for leader in reversed(leaders):
        imports = " ".join(_IMPORT.findall(_source_text(root, leader) or ""))
        imported = filter(outline.is_source, files.named_like(re.findall(r"[\w-]+", imports)))
        gains |= dict.fromkeys(imported, _IMPORTED * scores.get(leader, 0))
    for path, gain in gains.items():
        scores[path] += gain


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


def _add_outline(root: Path, candidate: Candidate, clues: Clues) -> None:
    candidate.text = _source_text(root, candidate.path)
    if candidate.text is None:
        return
    candidate.symbols = outline.symbols(candidate.path, candidate.text)
    merits = {symbol: _merit(symbol, clues) for symbol in candidate.symbols}
    candidate.relevant = sorted((symbol for symbol in merits if merits[symbol]), key=lambda symbol: -merits[symbol])
    candidate.score += max(merits.values(), default=0)


def _merit(symbol: Symbol, clues: Clues) -> float:
    if symbol.own_name in clues.identifiers:
        return _DEFINES_IDENTIFIER
    name = symbol.own_name.lower()
    return _WORD_IN_DEFINITION * sum(word in name for word in clues.words)
