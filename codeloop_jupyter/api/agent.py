"""Running a task, and adding a tool."""

from collections.abc import Callable
from typing import Literal, TypeVar, overload

from ..agent.task import Result, run_task
from ..commands import plain_errors
from ..errors import UsageError
from ..tools import RESERVED_NAMES, custom
from ..ui.current import current_session, open_front_end

__all__ = ["Result", "run", "tool"]

Function = TypeVar("Function", bound=Callable[..., object])
CustomRisk = Literal["read", "kernel-code", "destructive"]


def run(task: str, **settings: object) -> Result:
    """Carry out a task in a conversation of its own, asking through the notebook or the terminal.

    Takes any setting by name. Raises CodeLoopError for bad settings, or where the model cannot be reached.
    """
    with plain_errors(), open_front_end(task) as front_end:
        return run_task(current_session(), task, settings, front_end, continues=False)


@overload
def tool(function: Function, /, *, risk: CustomRisk = "kernel-code") -> Function: ...
@overload
def tool(*, risk: CustomRisk = "kernel-code") -> Callable[[Function], Function]: ...
def tool(
    function: Function | None = None, /, *, risk: CustomRisk = "kernel-code"
) -> Function | Callable[[Function], Function]:
    """Offer a typed function to the model, described by its docstring. Every call asks, unless `risk` is "read"."""
    if risk not in ("read", "kernel-code", "destructive"):
        raise UsageError(f'risk cannot be {risk!r}: it should be "read", "kernel-code" or "destructive".')

    def register(function: Function) -> Function:
        custom.register(function, risk, RESERVED_NAMES)
        return function

    return register if function is None else register(function)
