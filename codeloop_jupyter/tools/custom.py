"""The user's own typed functions, as tools."""

import inspect
import re
import typing
from collections.abc import Callable
from typing import Any, ClassVar

from pydantic import Field, PydanticUserError, create_model

from ..errors import StoppedError, UsageError
from ..safety.actions import Action, Outcome
from ..safety.policy import Risk
from .base import MAX_RESULT_BYTES, Tool, ToolContext, ToolGroup

REGISTERED: dict[str, type[Tool]] = {}
_NAME = re.compile(r"[A-Za-z]\w{0,63}", re.ASCII)

GROUP = ToolGroup(
    "custom",
    "the user's own functions",
    lambda context: tuple(REGISTERED.values()),
    fits=lambda context: True,
    available=lambda context: bool(REGISTERED),
)


class _FunctionTool(Tool):
    function: ClassVar[Callable[..., object]]

    def prepare(self, context: ToolContext) -> Action:
        arguments = {str(field.alias): getattr(self, key) for key, field in type(self).model_fields.items()}
        call = f"{self.name}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})"
        context.refuse_redacted(call)
        return Action(
            self.risk,
            f"Call your function {self.name}",
            lambda: self._call(arguments, context),
            literal=call,
            changes_files=self.risk != "read",
            in_kernel=True,
        )

    def _call(self, arguments: dict[str, object], context: ToolContext) -> Outcome:
        try:
            value = context.host.interruptible(lambda: type(self).function(**arguments), context.gate.front_end)
            text = "" if value is None else value if isinstance(value, str) else repr(value)
        except StoppedError:
            raise
        except (Exception, SystemExit) as error:  # The user's code can raise anything.
            return Outcome(f"raised {type(error).__name__}", str(error) if context.shares_data else "", "error")
        if not context.shares_data:
            return Outcome(f"returned a {type(value).__name__}, which share_data=false withholds")
        return Outcome("returned", text[:MAX_RESULT_BYTES] + "\n[Cut at 50 KB.]" * (len(text) > MAX_RESULT_BYTES))


def _fields(function: Callable[..., object]) -> dict[str, Any]:
    hints, fields = typing.get_type_hints(function, include_extras=True), {}
    for position, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if name not in hints or parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise TypeError(f"its parameter {name} must have a type annotation, and be passed by name")
        default = ... if parameter.default is parameter.empty else parameter.default
        # Under an alias, since a parameter may be called `name` or `risk`.
        fields[f"argument_{position}"] = (hints[name], Field(default, alias=name))
    return fields


def register(function: Callable[..., object], risk: Risk, taken: frozenset[str]) -> None:
    name = getattr(function, "__name__", "")
    try:
        if not _NAME.fullmatch(name) or name in taken:
            raise TypeError("it needs a name of letters, digits and underscores that no built-in tool has")
        if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
            raise TypeError("it must be a plain function, not a coroutine or generator")
        tool = create_model(name, __base__=_FunctionTool, __doc__=function.__doc__ or name, **_fields(function))
        tool.name, tool.risk, tool.function = name, risk, function
        tool.spec()
    except (TypeError, NameError, PydanticUserError) as error:
        raise UsageError(f"{name or function!r} cannot be a tool: {str(error).splitlines()[0]}") from None
    REGISTERED[name] = tool
