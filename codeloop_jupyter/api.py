"""CodeLoop as Python functions."""

from .agent.task import Result, run_task
from .commands import plain_errors
from .ui.current import current_session, open_front_end

__all__ = ["Result", "run"]


def run(task: str, **settings: object) -> Result:
    """Carry out a task in a conversation of its own, asking through the notebook or the terminal.

    Takes any setting by name. Raises CodeLoopError for bad settings, or where the model cannot be reached.
    """
    with plain_errors(), open_front_end(task) as front_end:
        return run_task(current_session(), task, settings, front_end, continues=False)
