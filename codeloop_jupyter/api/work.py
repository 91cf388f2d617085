"""What the Python functions that write have in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from ..commands import plain_errors
from ..tools import ToolContext
from ..ui.front_ends import open_front_end
from ..ui.sessions import current_session


@contextmanager
def user_work(title: str, settings: Mapping[str, object]) -> Iterator[ToolContext]:
    """A run with no model, for a function that the user calls. It asks through the notebook or the terminal."""
    with (
        plain_errors(),
        open_front_end("") as front_end,
        current_session().work(title, settings, front_end, access="write") as context,
    ):
        yield context
