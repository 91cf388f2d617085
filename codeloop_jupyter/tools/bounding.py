"""Bounds the text that somebody else's code returns to a model."""

from ..redaction import redact
from .base import MAX_RESULT_BYTES

CUT_NOTE = "\n[Cut at 50 KB.]"
# Read past the cut, so that a secret which straddles it is still recognised.
_LOOK_PAST = 4096


def bounded(text: str) -> str:
    data = redact(text[: MAX_RESULT_BYTES + _LOOK_PAST]).encode(errors="replace")
    kept = data[:MAX_RESULT_BYTES].decode(errors="ignore")
    if max(len(text), len(data)) > MAX_RESULT_BYTES:
        return kept + CUT_NOTE
    return kept
