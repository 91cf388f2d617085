import _thread
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from codeloop_jupyter.errors import StoppedError
from tests.providers.helpers import when
from tests.support.model_server import Turn


def test_stop_closes_a_stalled_stream_and_the_next_run_works(api, server, user):
    server.script(Turn("so far", stall=True), "again")
    when(lambda: "".join(api.shown) == "so far", user.press_stop)
    with pytest.raises(StoppedError):
        api.reply()
    assert server.disconnected.wait(1)
    assert user.stopped_within_a_second()
    user.stop.clear()
    assert api.reply().message.text == "again"


def test_stop_closes_a_request_that_has_no_answer_yet(api, server, user):
    server.script(Turn("never", wait_for=threading.Event()))
    when(lambda: server.requests, user.press_stop)
    with pytest.raises(StoppedError):
        api.reply()
    assert server.disconnected.wait(1)
    assert user.stopped_within_a_second()


def test_stop_ends_a_fast_stream(api, server, user):
    server.script(Turn("x" * 40_000, delay=0.002))
    with pytest.raises(StoppedError):
        api.reply(on_text=user.press_stop)
    assert server.disconnected.wait(1)


def test_an_interrupt_closes_the_request(api, server):
    server.script(Turn("so far", stall=True))
    when(lambda: "".join(api.shown) == "so far", _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        api.reply()
    assert server.disconnected.wait(1)


def test_stop_works_while_still_connecting(api, user):
    # A listener that never answers leaves the TLS handshake hanging.
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api.point_at(f"https://127.0.0.1:{silent.getsockname()[1]}")
        accepted = []
        threading.Thread(target=lambda: accepted.append(silent.accept()[0]), daemon=True).start()
        when(lambda: accepted, lambda: (time.sleep(0.1), user.press_stop()))
        with pytest.raises(StoppedError):
            api.reply()
        assert user.stopped_within_a_second()
        accepted[0].close()


def test_stop_works_while_an_sdk_is_being_imported(dead_url):
    code = f"""
import sys
from codeloop_jupyter.errors import StoppedError
from codeloop_jupyter.providers import choose
from codeloop_jupyter.settings import Settings
from tests.providers.helpers import HELLO, User, when
user = User()
when(lambda: "anthropic" in sys.modules, user.press_stop)
try:
    choose(Settings(provider="claude", base_url="{dead_url}")).reply(HELLO, print, user)
except StoppedError:
    print(user.stopped_within_a_second())
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True).strip() == "True"
