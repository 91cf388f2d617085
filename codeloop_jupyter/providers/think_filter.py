"""Keeps a model's `<think>` passage out of its reply."""

import re
from typing import Literal

_CLOSERS = {"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_CLOSE_AT_A_LINE_BREAK = re.compile(r"\n</think>\s*|</think>\n\s*")


def without_unopened_thought(text: str) -> str:
    """Some chat templates write the opening tag themselves, so that only the closing one shows what came before."""
    close = _CLOSE_AT_A_LINE_BREAK.search(text)
    if not close:
        return text
    before = text[: close.start()]
    is_in_code = before.count("```") % 2 == 1 or "<think>" in before or "<<<<<<<" in before
    if is_in_code:
        return text
    return text[close.end() :]


class ThinkFilter:
    """Only a passage that opens the reply is reasoning. Later, the tag may be part of the user's code."""

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "after", "answer"] = "start"
        self._held = ""
        self._closer = ""

    def feed(self, text: str) -> str:
        """What may be shown now. One piece can pass through several states."""
        text = self._held + text
        self._held = ""
        if self._state == "start":
            text = self._look_for_opener(text)
        if self._state == "thinking":
            text = self._look_for_closer(text)
        if self._state == "after":
            text = text.lstrip()
            if text:
                self._state = "answer"
        return text

    def flush(self) -> str:
        if self._state == "start" and self._held.strip():
            return self._held
        return ""

    def _look_for_opener(self, text: str) -> str:
        opening = text.lstrip()
        for opener, closer in _CLOSERS.items():
            if opening.startswith(opener):
                self._state = "thinking"
                self._closer = closer
                return text
        if any(opener.startswith(opening) for opener in _CLOSERS):
            self._held = text
            return ""
        self._state = "answer"
        return text

    def _look_for_closer(self, text: str) -> str:
        if self._closer not in text:
            self._held = text[-len(self._closer) :]
            return ""
        self._state = "after"
        return text.partition(self._closer)[2]
