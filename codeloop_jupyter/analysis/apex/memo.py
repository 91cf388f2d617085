"""Remembers answers that depend on other answers, however long the chain of them."""

from collections.abc import Callable
from typing import Generic, TypeVar

Answer = TypeVar("Answer")
_MAX_DEPTH = 30


class _TooDeepError(Exception):
    """Carries a question up to the top, to be answered first."""


class Memo(Generic[Answer]):
    """A cache for recursive questions that neither loops on a cycle nor overflows the stack on a long chain."""

    def __init__(self, circular: Answer) -> None:
        # The answer to a question that is asked again while it is being answered.
        self._circular = circular
        self._known: dict[object, Answer] = {}
        self._depth = 0

    def get(self, key: object, compute: Callable[[], Answer]) -> Answer:
        if key in self._known:
            return self._known[key]
        if self._depth >= _MAX_DEPTH:
            raise _TooDeepError(key, compute)
        if self._depth:
            return self._answer(key, compute)
        # At the top. A question that was too deep is answered from here, and then the one that led to it again.
        waiting = [(key, compute)]
        while waiting:
            try:
                self._answer(*waiting[-1])
                waiting.pop()
            except _TooDeepError as deeper:
                self._known[waiting[-1][0]] = self._circular
                waiting.append((deeper.args[0], deeper.args[1]))
        return self._known[key]

    def _answer(self, key: object, compute: Callable[[], Answer]) -> Answer:
        self._known[key] = self._circular
        self._depth += 1
        try:
            answer = self._known[key] = compute()
        except _TooDeepError:
            del self._known[key]
            raise
        finally:
            self._depth -= 1
        return answer
