"""Running a task, and adding a tool."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar, overload

from ..agent.task import Result
from ..commands import plain_errors
from ..commands.images import ImagePath
from ..commands.running import run_with_images
from ..errors import UsageError
from ..tools import RESERVED_NAMES, custom
from ..ui.front_ends import open_front_end
from ..ui.sessions import current_session

__all__ = ["Result", "run", "tool"]

Function = TypeVar("Function", bound=Callable[..., object])
CustomRisk = Literal["read", "kernel-code", "destructive"]


def run(task: str, *, images: ImagePath | Iterable[ImagePath] = (), **settings: object) -> Result:
    """Carry out a task in a conversation of its own, asking through the notebook or the terminal.

    `images` is the path of a PNG, JPEG, GIF or WebP file to attach, or a list of them. Takes any setting by name.
    Raises CodeLoopError for bad settings, or where the model cannot be reached.
    """
    if isinstance(images, str | bytes) or not isinstance(images, Iterable):
        images = [images]
    with plain_errors(), open_front_end(task) as front_end:
        return run_with_images(current_session(), task, settings, front_end, list(images), continues=False)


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

    if function is None:
        return register
    return register(function)
