"""One run as the browser sees it: its events so far, its open question, and who is watching."""

import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import asdict
from typing import Literal

from pydantic import TypeAdapter

from ..events import Answer, Event, FrontEnd, Question, append_event
from .bridge import Bridge, Json

# At most 25 messages a second, far below Jupyter's rate limit, and quicker than the eye.
_SEND_INTERVAL = 0.04
_POLL_SECONDS = 0.05


class Stream(FrontEnd):
    def __init__(
        self, bridge: Bridge, origin: Literal["cell", "chat"], client: str, task: str, cell_id: str = ""
    ) -> None:
        super().__init__()
        self.id = uuid.uuid4().hex
        self.watchers: set[str] = set()
        self._bridge = bridge
        self._about = {"id": self.id, "origin": origin, "client": client, "task": task, "cell": cell_id}
        self._lock = threading.RLock()
        self._sent: list[Event] = []
        self._unsent: list[Event] = []
        self._sequence = 0
        self._question: Json | None = None
        self._question_is_news = False
        self._answers: dict[str, Answer] = {}
        self._wake, self._answered, self._closed = threading.Event(), threading.Event(), False
        bridge.streams[self.id] = self
        bridge.publish({"opened": self.snapshot()})
        threading.Thread(target=self._pump, name="codeloop-stream", daemon=True).start()

    def snapshot(self) -> Json:
        with self._lock:
            events = list(map(asdict, self._sent))
            state = {
                "sequence": self._sequence,
                "question": self._question,
                "watchers": sorted(self.watchers),
            }
            return {**self._about, **state, "events": events}

    def _pump(self) -> None:
        while self._wake.wait() and not self._closed:
            self._wake.clear()
            self._send({})
            time.sleep(_SEND_INTERVAL)

    def _send(self, extra: Json) -> None:
        with self._lock:
            if self._closed:
                return
            self._sequence += 1
            news = {"id": self.id, "sequence": self._sequence, "events": list(map(asdict, self._unsent))}
            question = {"question": self._question} if self._question_is_news else {}
            self._bridge.publish({"update": {**news, **question, "watchers": sorted(self.watchers), **extra}})
            for event in self._unsent:
                append_event(self._sent, event)
            self._unsent, self._question_is_news = [], False

    def show(self, event: Event) -> None:
        with self._lock:
            append_event(self._unsent, event)
        self._wake.set()

    def set_watching(self, client: str, watching: bool) -> None:
        with self._lock:
            (self.watchers.add if watching else self.watchers.discard)(client)
        self._wake.set()

    def _set_question(self, question: Json | None) -> None:
        with self._lock:
            self._question, self._question_is_news = question, True
        self._wake.set()

    def answer(self, question_id: str, answer: Json) -> None:
        with self._lock:
            # A late click on an earlier card must not answer this one.
            if self._question and self._question["id"] == question_id:
                self._answers.setdefault(question_id, TypeAdapter(Answer).validate_python(answer | {"by_user": True}))
                self._answered.set()

    def ask(self, question: Question, check: Callable[[], None] = lambda: None) -> Answer:
        """`check` is called while waiting, and may raise to give up."""
        question_id = uuid.uuid4().hex
        self._answered.clear()
        try:
            self._set_question({"id": question_id, **asdict(question)})
            while not self._answered.wait(_POLL_SECONDS):
                self.check_stop()
                check()
        finally:
            self._set_question(None)
        return self._answers.pop(question_id)

    def close(self, transcript: dict[str, str] | None = None) -> None:
        with self._lock:
            self._send({"closed": True, "transcript": transcript})
            self._closed = True
        self._bridge.streams.pop(self.id, None)
        self._wake.set()
