"""The one session of this process, on the host that suits it: a kernel, terminal IPython or plain Python."""

import functools
import sys
import threading
from typing import Any

from ..agent.session import Session
from ..host import Host

_first_use = threading.Lock()


def current_shell() -> Any:
    """The running IPython shell, or None. A plain script does not pay for importing IPython."""
    if "IPython" not in sys.modules:
        return None
    from IPython import get_ipython

    return get_ipython()


@functools.cache
def _session_of(shell: Any) -> Session:
    if shell is None:
        return Session(Host())
    from .bridge import has_control_channel
    from .ipython_host import IPythonHost
    from .kernel_host import KernelHost

    if has_control_channel(shell):
        return Session(KernelHost(shell))
    return Session(IPythonHost(shell))


def current_session() -> Session:
    with _first_use:  # A cell and the chat may both be first, and must share one session.
        return _session_of(current_shell())
