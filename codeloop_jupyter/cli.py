"""The `codeloop` command."""

import io
import json
import os
import signal
import sys
from collections.abc import Sequence

from .errors import CodeLoopError
from .version import __version__


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words == ["--version"]:
        print(f"codeloop {__version__}")
        return 0

    from .agent.session import Session
    from .commands import execute
    from .host import Host
    from .ui.terminal import Terminal

    as_json = "--json" in (words[: words.index("--")] if "--" in words else words)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Stop cleanly, so that a command's children end too and its changes reach the journal.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)

    try:
        with Terminal(sys.stderr if as_json else sys.stdout) as terminal:
            done = execute(words, Session(Host()), terminal)
        data, exit_status = done.data, done.exit_status
    except CodeLoopError as error:
        print(f"codeloop: {error}", file=sys.stderr)
        data, exit_status = {"error": str(error)}, error.exit_status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Or Python complains on the way out.
        return 1
    if as_json:
        print(json.dumps(data, indent=2))
    return exit_status
