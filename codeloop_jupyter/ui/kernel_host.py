"""A Jupyter kernel as a host: the browser's documents, and the way from a chat's thread to the main one."""

import concurrent.futures
import math
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..errors import RefusedError
from ..events import FrontEnd, Notice
from ..host import Document, Value
from .bridge import bridge_of
from .ipython_host import IPythonHost
from .pages import ask_page, connected_pages, open_documents

# What the page executes for approved work. The work itself stays here, so Stop can still withdraw it.
_RUN_APPROVED = f"__import__({__name__!r}, fromlist=['_']).run_approved()"
_POLL_SECONDS = 0.05
_SECONDS_BEFORE_NOTICE = 1

_approved: list[tuple[Callable[[], Any], "concurrent.futures.Future[Any]"]] = []
# In a chat's thread, `page` is the kernel connection that sent the message.
chat_thread = threading.local()
_this_thread = threading.local()


def _in_chat_thread() -> bool:
    return hasattr(chat_thread, "page")


def run_approved() -> None:
    """Do the work that the chat's run has left for the kernel's main thread."""
    while _approved:
        work, future = _approved.pop(0)
        if future.set_running_or_notify_cancel():
            _this_thread.is_working = True
            try:
                future.set_result(work())
            except BaseException as error:  # An interrupt too belongs to the run that waits.
                future.set_exception(error)
            finally:
                _this_thread.is_working = False


class KernelHost(IPythonHost):
    """IPython in a kernel that browser pages can reach."""

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self._bridge = bridge_of(shell.kernel)

    def _request(self) -> dict[str, Any]:
        """The running cell's execute request. A chat's run has none."""
        if _in_chat_thread():
            return {}
        request: dict[str, Any] = self.shell.kernel.get_parent("shell")
        return request

    def _page(self) -> str:
        if _in_chat_thread():
            return str(chat_thread.page)
        return str(self._request().get("header", {}).get("session", ""))

    def notebook(self) -> str:
        root = self.server_root()
        path = self._bridge.notebooks.get(self._page())
        if root and path:
            return str(root / path)
        return super().notebook()

    def running_cell(self) -> str:
        return str(self._request().get("metadata", {}).get("cellId", ""))

    def documents(self) -> Mapping[Path, Document]:
        root = self.server_root()
        if root is None:
            return {}
        return open_documents(self._bridge, self._page(), root)

    def in_kernel(self, work: Callable[[], Value], front_end: FrontEnd) -> Value:
        if not _in_chat_thread():
            return work()
        page = next(iter(connected_pages(self._bridge, self._page())), None)
        if page is None:
            raise RefusedError("no browser page is connected, and only a page can send code to the kernel")
        future: concurrent.futures.Future[Value] = concurrent.futures.Future()
        _approved.append((work, future))
        try:
            ask_page(self._bridge, page, "execute", code=_RUN_APPROVED)
            return self._wait_for(future, front_end)
        finally:
            future.cancel()

    @staticmethod
    def _wait_for(future: "concurrent.futures.Future[Value]", front_end: FrontEnd) -> Value:
        notice_due = time.monotonic() + _SECONDS_BEFORE_NOTICE
        while not concurrent.futures.wait([future], _POLL_SECONDS).done:
            if front_end.stop.is_set() and future.cancel():
                front_end.check_stop()
            if time.monotonic() > notice_due and not future.running():
                notice_due = math.inf
                front_end.show(Notice("Waiting for the running cell to finish."))
        return future.result()

    def is_inside_approved_work(self) -> bool:
        return getattr(_this_thread, "is_working", False)

    def while_waiting(self) -> None:
        # A cell that waits for the chat's run holds the very thread that the chat's run waits for.
        if not _in_chat_thread():
            run_approved()
