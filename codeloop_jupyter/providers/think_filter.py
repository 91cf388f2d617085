"""Keeps a model's `<think>` passage out of its reply."""

import re
from typing import Literal

_CLOSERS = {"<think>": "</think>", "<thinking>": "</thinking>", "<thought>": "</thought>", "[THINK]": "[/THINK]"}
_CLOSE_AT_A_LINE_BREAK = re.compile(r"\n</think>\s*|</think>\n\s*")


def without_unopened_thought(text: str) -> str:
    """Some chat templates write the opening tag themselves, so that only the closing one shows what came before."""
    if not (close := _CLOSE_AT_A_LINE_BREAK.search(text)):
        return text
    before = text[: close.start()]
    is_code = before.count("```") % 2 or "<think>" in before or "<<<<<<<" in before
    return text if is_code else text[close.end() :]


class ThinkFilter:
    """Only a passage that opens the reply is reasoning. Later, the tag may be part of the user's code."""

    def __init__(self) -> None:
        self._state: Literal["start", "thinking", "after", "answer"] = "start"
        self._held = self._closer = ""

    def feed(self, text: str) -> str:
        text, self._held = self._held + text, ""
        if self._state == "start":
            opening = text.lstrip()
            if opener := next(filter(opening.startswith, _CLOSERS), None):
                self._state, self._closer = "thinking", _CLOSERS[opener]
            elif any(opener.startswith(opening) for opener in _CLOSERS):
                self._held = text
                return ""
            else:
                self._state = "answer"
        if self._state == "thinking":
            if self._closer not in text:
                self._held = text[-len(self._closer) :]
                return ""
            self._state, text = "after", text.partition(self._closer)[2]
        if self._state == "after" and (text := text.lstrip()):
            self._state = "answer"
        return text

    def flush(self) -> str:
        return self._held if self._state == "start" and self._held.strip() else ""
