"""Ranks a project's files by how much a task is about them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import RefusedError
from ...text import decode
from . import outline
from .outline import Symbol
from .words import key_words

_MAX_WORDS = 12
_MAX_IDENTIFIERS = 6
_MAX_OUTLINED = 30
_MAX_SEARCHED_FILES = 20_000
_MAX_SEARCHED_BYTES = 200_000_000
# Plain words are looked for in a file's start only. Identifiers are looked for in all of it.
_HEAD_BYTES = 4096
_IDENTIFIER = re.compile(r"`(\w{3,})|\b(\w{3,})\(|\b(\w*(?:[^\W_]_+[^\W_]|[a-z][A-Z])\w*)")


@dataclass
class Candidate:
    path: str
    # Whether the task gives its name.
    is_named: bool
    score: float = 0.0
    symbols: list[Symbol] = field(default_factory=list)
    # The symbols whose names the task speaks of, best first.
    relevant: list[Symbol] = field(default_factory=list)
    text: str | None = None


def _first(items: Iterable[str], count: int) -> list[str]:
    return list(dict.fromkeys(items))[:count]


class Ranking:
    def __init__(self, task: str, root: Path, check_stop: Callable[[], None]) -> None:
        self._root, self._check_stop = root, check_stop
        task = re.sub(r"\S{300,}", "", task.replace(f"{root}/", "").replace("\\", "/"))
        # By a file's name, the ends of paths that the task gives for it.
        self._mentions: dict[str, set[str]] = {}
        for token in re.findall(r"[\w./-]*[\w-]", task.lower()):
            if "." in token or token.endswith("file"):
                self._mentions.setdefault(token.rpartition("/")[2], set()).add(f"/{token.removeprefix('./')}")
        self._names = set(re.findall(r"\w+", task.lower()))
        prose = re.sub(r"\.\w+", _without_ending, task)
        self._words = _first(key_words(prose), _MAX_WORDS)
        self._identifiers = _first(map("".join, _IDENTIFIER.findall(prose)), _MAX_IDENTIFIERS)
        # False where the project was too large to look into every source file.
        self.is_complete = True

    def best(self, paths: Sequence[str]) -> list[Candidate]:
        by_path = {path: [word for word in self._words if word in path.lower()] for path in paths}
        weights = _rarity(by_path.values(), len(paths))
        candidates = [Candidate(p, self._is_named(p), 2 * sum(map(weights, found))) for p, found in by_path.items()]
        candidates.sort(key=_order)
        self._search([c for c in candidates if outline.ending_of(c.path) in outline.LANGUAGES])
        kept = (c for c in candidates if c.is_named or c.score or outline.ending_of(c.path) in outline.LANGUAGES)
        chosen = sorted(kept, key=_order)[:_MAX_OUTLINED]
        for candidate in chosen:
            self._outline(candidate)
        return sorted(chosen, key=_order)

    def _is_named(self, path: str) -> bool:
        path = f"/{path.lower()}"
        return any(map(path.endswith, self._mentions.get(path.rpartition("/")[2], ())))

    def _read(self, path: str) -> bytes:
        self._check_stop()
        try:
            with open(f"{self._root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 - a Path a file is too slow
                return file.read(outline.MAX_SOURCE_BYTES + 1)
        except OSError:
            return b""

    def _search(self, sources: list[Candidate]) -> None:
        words = [(word, word.encode()) for word in self._words]
        identifiers = [(f"`{name}", name.encode()) for name in self._identifiers]
        found, room = [], _MAX_SEARCHED_BYTES
        for candidate in sources[:_MAX_SEARCHED_FILES]:
            data = self._read(candidate.path)
            head = data[:_HEAD_BYTES].lower()
            found.append([w for w, b in words if b in head] + [name for name, b in identifiers if b in data])
            if (room := room - len(data)) < 0:
                break
        self.is_complete = len(found) == len(sources)
        weights = _rarity(found, len(found))
        for candidate, terms in zip(sources, found, strict=False):
            candidate.score += sum(weights(term) * (4 if term.startswith("`") else 1) for term in terms)

    def _outline(self, candidate: Candidate) -> None:
        if outline.ending_of(candidate.path) not in outline.LANGUAGES:
            return
        data = self._read(candidate.path)
        try:
            candidate.text = decode(data).text if len(data) <= outline.MAX_SOURCE_BYTES else None
        except RefusedError:
            return
        candidate.symbols = outline.symbols(candidate.path, candidate.text or "")
        merits = {symbol: merit for symbol in candidate.symbols if (merit := self._merit(symbol))}
        candidate.relevant = sorted(merits, key=lambda symbol: -merits[symbol])
        candidate.score += max(merits.values(), default=0)

    def _merit(self, symbol: Symbol) -> float:
        name = symbol.own_name
        if name in self._identifiers:
            return 40
        return 2 * sum(word in name.lower() for word in self._words) + 3 * (name.lower() in self._names)


def _without_ending(match: re.Match[str]) -> str:
    return "" if match[0][1:].lower() in outline.LANGUAGES else match[0]


def _order(candidate: Candidate) -> tuple[bool, float, int]:
    return not candidate.is_named, -candidate.score, candidate.path.count("/")


def _rarity(found: Iterable[Iterable[str]], total: int) -> Callable[[str], float]:
    """A term that few files hold says more."""
    counts = Counter(term for terms in found for term in terms)
    return {term: math.log(1 + total / count) for term, count in counts.items()}.__getitem__
