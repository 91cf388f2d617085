"""Finds credentials in text, whole or streamed, and puts [REDACTED] in their place."""

import functools
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import regex

MARKER = "[REDACTED]"
_MIN_KNOWN_LENGTH = 8
_SECRET_VARIABLE = re.compile(r"(API_?KEY|ACCESS_KEY|SECRET(_KEY)?|TOKEN|BEARER_TOKEN_\w+|PASSWORD|AUTH_URL)$")


def _looks_random(value: str) -> bool:
    """Tells a credential from a word, or from an expression such as `self.token2`."""
    if re.fullmatch(r"[A-Za-z_]+\d?(\.[A-Za-z_]+\d?)*\.?", value):
        return len(value) >= 24 and "_" not in value and "." not in value
    return bool(re.search(r"\d", value) and re.search(r"[A-Za-z]", value))


def _is_literal(value: str) -> bool:
    return not re.match(r"[$<{%]|\[REDACTED]|os\.|None$|True$|False$", value)


@dataclass(frozen=True)
class _Rule:
    """One kind of secret: patterns for it and for what stands around it, and a last test of a match."""

    # Lower-case words of which one must occur, so that most text is never scanned.
    hints: tuple[str, ...]
    before: str
    secret: str
    after: str = ""
    confirm: Callable[[str], bool] = bool

    @functools.cached_property
    def pattern(self) -> re.Pattern[str]:
        return re.compile(f"{self.before}({self.secret}){self.after}", re.ASCII)


_TOKEN = r"[\w.~+/=!-]"
_ASSIGNED = r"""\\?["']?[ \t]{0,9}[:=][ \t]{0,9}"""
_QUOTE = r"""\\?["']"""
_KEY_NAME = r"(?i:api[_-]?key|access[_-]?key|secret(?:[_-]?key)?|token|passw(?:or)?d|session[_-]?id)"
_KEY_HINTS = ("key", "secret", "token", "passw", "session")
_AUTHORIZATION = rf"(?i:authori[sz]ation){_ASSIGNED}(?:{_QUOTE})?"

_RULES = (
    _Rule(("authori",), _AUTHORIZATION + r"(?i:bearer|basic|token|oauth|negotiate) {1,9}", _TOKEN + "+"),
    _Rule(("authori",), _AUTHORIZATION, _TOKEN + "{8,}", confirm=_looks_random),
    _Rule(("authori",), _AUTHORIZATION + "(?:Digest|AWS4-HMAC-SHA256) ", r"[^\r\n]+"),
    _Rule(("bearer",), r"\b(?i:bearer) {1,9}", _TOKEN + "{8,}", confirm=_looks_random),
    _Rule(("force://",), r"\b", r"force://[^\s\"'`<>\\]+"),
    _Rule(("://",), "://", r"[^\s/:@\"'`{]{0,256}:[^\s/\"'`]{1,512}", "@", _is_literal),
    _Rule(("://",), "://", r"[\w-]{16,256}", "@"),
    _Rule(("00d",), r"\b", r"00D[A-Za-z0-9]{12,15}(?:\\?!|%21)[\w.+/=-]{8,}"),
    _Rule(("5aep",), r"\b", r"5Aep[\w.=]{20,}"),
    _Rule(("sk-",), r"\b", r"sk-[\w-]{16,}", confirm=lambda key: not re.fullmatch("[a-z-]{,30}", key)),
    _Rule(("k_live_", "k_test_"), r"\b", r"[sr]k_(?:live|test)_\w{16,}"),
    _Rule(("gh", "github_pat_"), r"\b", r"(?:gh[pousr]|github_pat)_\w{20,}"),
    _Rule(("glpat-", "xox", "pypi-age"), r"\b", r"(?:glpat-|xox[abeprs]-|pypi-AgE)[\w-]{10,}"),
    _Rule(("hf_", "gsk_", "npm_"), r"\b", r"(?:hf|gsk|npm)_[A-Za-z0-9]{30,}"),
    _Rule(("akia", "asia"), r"\b", r"A[KS]IA[A-Z0-9]{16}"),
    _Rule(("aiza",), r"\b", r"AIza[\w-]{35}"),
    _Rule(("eyj",), r"(?<![\w-])", r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"),
    _Rule(("private key",), "PRIVATE KEY-----", r"(?:[\w\s+/=:,\\]|-(?!-)){16,}"),
    _Rule(_KEY_HINTS, f"{_KEY_NAME}{_ASSIGNED}(?:{_QUOTE})?", _TOKEN + "{8,}", confirm=_looks_random),
    _Rule(("passw",), f"(?i:passw(?:or)?d){_ASSIGNED}{_QUOTE}", r"[^\s\"'\\]{6,}", confirm=_is_literal),
    _Rule(_KEY_HINTS, "(?:API_?KEY|SECRET(?:_KEY)?|TOKEN|PASSWORD)=[\"']?", r"[^\s\"',)]{6,}", "", _is_literal),
    _Rule(("sessionid>",), "sessionId>", r"[^\s<]{8,}"),
)

_known: dict[str, _Rule] = {}


def remember_secret(value: str) -> None:
    """Redact this exact value from now on, whatever it looks like."""
    # A plain word is a placeholder such as "lm-studio", which would blank out ordinary prose.
    if len(value) >= _MIN_KNOWN_LENGTH and not re.fullmatch(r"[a-z-]{,12}", value):
        _known.setdefault(value, _Rule((value.lower(),), "", re.escape(value)))


def remember_environment_secrets() -> None:
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name):
            remember_secret(value)


def _rules() -> tuple[_Rule, ...]:
    return (*_RULES, *_known.values())


def _spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets are, in order, with overlaps joined."""
    lowered = text.lower()
    found = sorted(
        match.span(1)
        for rule in _rules()
        if any(hint in lowered for hint in rule.hints)
        for match in rule.pattern.finditer(text)
        if rule.confirm(match[1])
    )
    joined: list[tuple[int, int]] = []
    for start, end in found:
        if joined and start < joined[-1][1]:
            earlier_start, earlier_end = joined.pop()
            joined.append((earlier_start, max(earlier_end, end)))
        else:
            joined.append((start, end))
    return joined


def _replace(text: str, begin: int, stop: int) -> str:
    parts = []
    for start, end in _spans(text):
        if end > begin and start < stop:
            # Line by line, so that line numbers stay true.
            parts += [text[begin:start], re.sub(r"[^\r\n]+", MARKER, text[max(start, begin) : end])]
            begin = end
    return "".join(parts) + text[begin:stop]


def redact(text: str) -> str:
    return _replace(text, 0, len(text))


@functools.cache
def _unfinished_secret(rule: _Rule) -> "regex.Pattern[str]":
    import regex

    # Nothing can follow the end, so this only ever matches partially: a secret that may still grow.
    return regex.compile(rf"{rule.secret}{rule.after}\Z.", regex.ASCII | regex.DOTALL)


@functools.cache
def _place_of_secret(rule: _Rule) -> "regex.Pattern[str]":
    import regex

    # Apart from the above: in a partial search, a look-behind with a repeat in it matches where it should not.
    return regex.compile(f"(?<={rule.before})", regex.ASCII | regex.DOTALL)


def _start_of_unfinished_secret(text: str, begin: int) -> int:
    starts = (
        place.start()
        for rule in _rules()
        for place in _place_of_secret(rule).finditer(text, begin)
        if _unfinished_secret(rule).match(text, place.start(), partial=True)
    )
    return min(starts, default=len(text))


class StreamRedactor:
    """Redacts a stream of chunks, holding back only what could still turn out to be a secret."""

    _CONTEXT = 80

    def __init__(self) -> None:
        self._shown = ""
        self._held = ""

    def feed(self, chunk: str) -> str:
        text = self._shown + self._held + chunk
        begin = len(self._shown)
        cut = _start_of_unfinished_secret(text, begin)
        for start, end in _spans(text):
            if start < cut < end:
                cut = max(begin, start)
                break
        self._shown = text[:cut][-self._CONTEXT :]
        self._held = text[cut:]
        return _replace(text, begin, cut)

    def flush(self) -> str:
        text = self._shown + self._held
        begin = len(self._shown)
        self._shown = ""
        self._held = ""
        return _replace(text, begin, len(text))
