"""Runs async work on one background thread, so that Stop can cancel it.

Closing a synchronous stream does not wake a stalled read; cancelling a task does.
"""

import asyncio
import queue
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, suppress
from functools import cache
from typing import TypeVar

from ..events import NOBODY_CAN_ANSWER, Answer, Event, FrontEnd, Question

Item = TypeVar("Item")

STOP_POLL_SECONDS = 0.05
_CLOSE_SECONDS = 0.3


class Unattended(FrontEnd):
    """For look-ups that must show nothing and ask nothing."""

    def show(self, event: Event) -> None:
        pass

    def ask(self, question: Question) -> Answer:
        return NOBODY_CAN_ANSWER


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="codeloop-providers", daemon=True).start()
    return loop


def until_none(arrivals: "queue.SimpleQueue[Item | None]", front_end: FrontEnd) -> Iterator[Item]:
    """What arrives in a queue, until None does or the user presses Stop.

    Callers must not inline this: where a `while True` opens a `try`, Python 3.11 lets an interrupt skip
    its `finally`.
    """
    while True:
        front_end.check_stop()
        with suppress(queue.Empty):
            item = arrivals.get(timeout=STOP_POLL_SECONDS)
            if item is None:
                return
            yield item


def consume(items: AsyncGenerator[Item, None], on_item: Callable[[Item], None], front_end: FrontEnd) -> None:
    """Hand each item to on_item on this thread. However this call ends, the generator is closed."""
    front_end.check_stop()
    arrivals: queue.SimpleQueue[tuple[Item] | None] = queue.SimpleQueue()
    closed = threading.Event()

    async def pump() -> None:
        try:
            async with aclosing(items):
                async for item in items:
                    arrivals.put((item,))
        finally:
            closed.set()
            arrivals.put(None)

    work = asyncio.run_coroutine_threadsafe(pump(), _loop())
    try:
        for (item,) in until_none(arrivals, front_end):
            on_item(item)
        work.result()
    finally:
        work.cancel()
        closed.wait(_CLOSE_SECONDS)


def call(function: Callable[[], Awaitable[Item]], front_end: FrontEnd) -> Item:
    """Wait for an async function's result. Stop cancels it."""

    async def result() -> AsyncGenerator[Item, None]:
        yield await function()

    results: list[Item] = []
    consume(result(), results.append, front_end)
    return results[0]
