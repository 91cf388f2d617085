"""Talks to the browser while a cell holds the shell channel.

Requests arrive on the control channel, which stays free. News goes out on IOPub, which every
page that is connected to the kernel hears, also one that was loaded in the middle of a run.
"""

import functools
import queue
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..version import __version__

if TYPE_CHECKING:
    from .stream import Stream

REQUEST, REPLY, NEWS = "codeloop_request", "codeloop_reply", "codeloop_event"

Json = dict[str, Any]


class Bridge:
    def __init__(self, kernel: Any) -> None:
        self.kernel = kernel
        self.streams: dict[str, Stream] = {}
        # Kernel connections whose page runs the JupyterLab extension.
        self.pages: set[str] = set()
        # By page, its notebook's path below the server's root.
        self.notebooks: dict[str, str] = {}
        self.page_replies: dict[str, queue.SimpleQueue[tuple[str, Json]]] = {}
        kernel.control_handlers[REQUEST] = self._on_request
        self._keep_status_true()

    def _keep_status_true(self) -> None:
        # The "idle" that follows a control message would make a busy kernel look idle.
        publish: Callable[..., None] = self.kernel._publish_status

        def publish_unless_ours(status: str, channel: str, parent: Json | None = None) -> None:
            message = parent or self.kernel.get_parent(channel)
            if message.get("header", {}).get("msg_type") != REQUEST:
                publish(status, channel, parent)

        self.kernel._publish_status = publish_unless_ours

    def publish(self, news: Json) -> None:
        self.kernel.session.send(self.kernel.iopub_socket, NEWS, news)

    def _on_request(self, socket: Any, identities: list[bytes], message: Json) -> None:
        request, client = message["content"], message["header"]["session"]
        try:
            reply = {"status": "ok", **self._answer(request, client)}
        except Exception as error:  # The page must get a reply, whatever it sent.
            reply = {"status": "error", "ename": type(error).__name__, "evalue": str(error), "traceback": []}
        self.kernel.session.send(socket, REPLY, reply, message, identities)

    def _serve_chat(self, request: Json, client: str) -> None:
        try:
            from .chat import serve

            result = {"value": serve(self, client, request["method"], request["arguments"])}
        except Exception as error:  # The panel waits for this, whatever went wrong.
            result = {"error": str(error)}
        self.publish({"result": {"id": request["id"], **result}})

    def _answer(self, request: Json, client: str) -> Json:
        """Runs on the control thread, which also carries shutdown requests, so nothing here may wait."""
        match request["op"]:
            case "hello":
                self.pages.add(client)
                self.notebooks[client] = request.get("notebook", "")
                return {"version": __version__, "streams": [s.snapshot() for s in list(self.streams.values())]}
            case "reply":
                self.pages.add(client)
                if replies := self.page_replies.get(request["id"]):
                    replies.put((client, request))
                return {}
            case "chat":
                threading.Thread(target=self._serve_chat, args=(request, client), daemon=True).start()
                return {}
        stream = self.streams.get(request["stream"])
        if stream is None:
            return {"gone": True}
        match request["op"]:
            case "watch" | "unwatch":
                stream.set_watching(client, request["op"] == "watch")
            case "answer":
                stream.answer(request["question"], request["answer"])
            case "stop":
                stream.stop.set()
        return {"stream": stream.snapshot()} if request["op"] in ("watch", "sync") else {}


@functools.cache
def bridge_of(kernel: Any) -> Bridge:
    return Bridge(kernel)
