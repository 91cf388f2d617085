"""Asks the browser about its open documents, and has it change them."""

import contextlib
import queue
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import RefusedError
from ..host import Document, Json
from .bridge import Bridge

_ALL_PAGES_SECONDS = 5
# How much longer to wait for the page that started the run, once another has answered.
_OWN_PAGE_SECONDS = 0.5
_REQUEST_SECONDS = 30


@contextlib.contextmanager
def _replies(bridge: Bridge, request: Json) -> Iterator["queue.SimpleQueue[tuple[str, Json]]"]:
    request_id = uuid.uuid4().hex
    replies = bridge.page_replies.setdefault(request_id, queue.SimpleQueue())
    try:
        bridge.publish({"request": {"id": request_id, **request}})
        yield replies
    finally:
        del bridge.page_replies[request_id]


def ask_page(bridge: Bridge, page: str, op: str, **arguments: object) -> Any:
    with _replies(bridge, {"page": page, "op": op, **arguments}) as replies:
        try:
            _, reply = replies.get(timeout=_REQUEST_SECONDS)
        except queue.Empty:
            raise RefusedError(f"the browser did not answer within {_REQUEST_SECONDS} s") from None
    if "error" in reply:
        raise RefusedError(str(reply["error"]))
    return reply.get("value")


def connected_pages(bridge: Bridge, own_page: str) -> dict[str, list[Json]]:
    """The pages that are still there, each with its open documents. `own_page` is enough by itself."""
    present: dict[str, list[Json]] = {}
    if not bridge.pages:
        return present
    deadline = time.monotonic() + _ALL_PAGES_SECONDS
    with _replies(bridge, {"op": "documents"}) as replies, contextlib.suppress(queue.Empty):
        while own_page not in present and not bridge.pages <= present.keys():
            page, reply = replies.get(timeout=max(deadline - time.monotonic(), 0))
            present[page] = reply.get("value", [])
            deadline = min(deadline, time.monotonic() + _OWN_PAGE_SECONDS)
    if own_page in present:
        return {own_page: present[own_page]}
    bridge.pages &= present.keys()  # One that was only slow comes back with its late answer.
    return present


class _PageDocument(Document):
    """A document that is open in one browser page."""

    def __init__(self, bridge: Bridge, page: str, about: Json) -> None:
        self._bridge = bridge
        self._page = page
        self._path = about["path"]
        self.is_notebook = about["notebook"]
        self.has_unsaved_edits = about["dirty"]

    def _ask(self, op: str, **arguments: object) -> Any:
        return ask_page(self._bridge, self._page, op, path=self._path, **arguments)

    def text(self) -> str:
        return str(self._ask("text"))

    def cells(self, whole: str = "") -> list[Json]:
        return list(self._ask("cells", whole=whole))

    def change_cell(self, cell_id: str, expected: Json | None, cell: Json | None, index: int) -> bool:
        return bool(
            self._ask("change-cell", change={"id": cell_id, "expected": expected, "cell": cell, "index": index})
        )

    def save(self) -> None:
        self._ask("save")

    def reload(self) -> None:
        with contextlib.suppress(RefusedError):  # The write stands, and JupyterLab notices it at the next save.
            self._ask("reload")


def open_documents(bridge: Bridge, own_page: str, server_root: Path) -> dict[Path, Document]:
    return {
        (server_root / about["path"]).resolve(): _PageDocument(bridge, page, about)
        for page, documents in connected_pages(bridge, own_page).items()
        for about in documents
    }
