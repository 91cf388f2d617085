"""The one exception tree. Every message is a line that a user can act on."""


class CodeLoopError(Exception):
    """Something went wrong in a way that needs a message, not a traceback."""

    exit_status = 2

    def _render_traceback_(self) -> list[str]:
        # IPython shows these lines in place of a traceback.
        return [f"CodeLoop: {self}".replace("`codeloop ", "`%codeloop ")]


class UsageError(CodeLoopError):
    """A bad command, flag, setting or input."""


class ProviderError(CodeLoopError):
    """A model could not be reached or did not answer. The message names the cure."""


class ToolsUnsupportedError(ProviderError):
    """The server turned a request down because its model cannot call tools."""


class MalformedReplyError(ProviderError):
    """The server could not parse the tool call that its model wrote."""


class ContextOverflowError(ProviderError):
    """The request is longer than the model's context window."""


class TransientError(ProviderError):
    """The same request may succeed later: a rate limit, an overload, a broken stream."""

    def __init__(self, cause: str, cure: str, retry_after: float | None = None) -> None:
        super().__init__(f"{cause}. {cure}")
        self.cause = cause
        self.retry_after = retry_after


class BudgetError(CodeLoopError):
    """A run has spent what a setting allows, so no further request is sent."""

    exit_status = 1

    def __init__(self, spent: str, setting: str, limit: str) -> None:
        super().__init__(
            f'{spent}, and {setting} is {limit}. Raise it, or say "continue" in a cell or the chat for as much again.'
        )


class RefusedError(CodeLoopError):
    """An action was not carried out. In a run, the message goes back to the model."""

    exit_status = 1


class StoppedError(CodeLoopError):
    """The user pressed Stop."""

    exit_status = 1

    def __init__(self) -> None:
        super().__init__("Stopped.")
