"""What one run works with, and what it comes to."""

from collections.abc import Callable
from dataclasses import dataclass, field

from ..errors import TransientError
from ..events import Notice, RunStatus, TextDelta
from ..messages import Message, Reply, Request, ToolSpec, Usage
from ..providers import Capabilities, Provider
from ..safety.gate import Gate
from ..tools import ToolContext, offered
from .context import tokens
from .context.window import Window
from .conversation import Conversation
from .cost.meter import Meter
from .retries import wait_or_give_up
from .trace import Trace

# What to show of a reply's text, given the text so far and whether that is all of it.
View = Callable[[str, bool], str]


@dataclass(frozen=True)
class Ending:
    status: RunStatus
    # The model's last words.
    report: str = ""
    # Why the run ended early.
    warning: str = ""


@dataclass
class Run:
    provider: Provider
    capabilities: Capabilities
    conversation: Conversation
    gate: Gate
    context: ToolContext
    trace: Trace
    meter: Meter
    # Calls that were denied, and writes that failed and were not made good.
    denials: int = 0
    # The text of a reply that is still streaming.
    partial_text: str = ""
    # The message that no shortening may touch.
    task: Message | None = None
    windows: dict[Provider, Window] = field(default_factory=dict)

    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools on offer now. A run may load more as it goes."""
        return offered(self.context)

    @property
    def window(self) -> Window:
        if self.provider not in self.windows:
            self.windows[self.provider] = Window(self.provider, self.context.settings, self.trace)
        return self.windows[self.provider]

    def history(self) -> list[Message]:
        """The conversation, as far as it may be sent."""
        if self.context.shares_data:
            self.conversation.may_hold_data()
        elif self.conversation.withhold_data():
            text = "share_data is false, so earlier tool results and answers are not sent to the remote model."
            self.trace.show(Notice(text))
        return self.conversation.messages

    def ask_model(self, request: Request, *, quiet: bool = False, view: View | None = None) -> Reply:
        """One reply, asked for again after a passing failure. No tool runs until it is whole, so none runs twice.

        Raises BudgetError in place of a request that the budget no longer allows.
        """
        estimate, retries = self.window.estimate(request), 0
        self.window.admit(estimate)
        while True:
            try:
                return self._attempt(request, estimate, (lambda text, is_whole: "") if quiet else view)
            except TransientError as error:
                self.partial_text = ""
                wait_or_give_up(error, retries, self.trace)
                retries += 1

    def _attempt(self, request: Request, estimate: int, view: View | None) -> Reply:
        self.trace.check_stop()
        self.meter.admit(self.provider)
        received = self.partial_text = ""

        def on_text(text: str) -> None:
            nonlocal received
            received += text
            self._show(self._news(view(received, False)) if view else text)

        try:
            reply = self.provider.reply(request, on_text, self.trace)
        except BaseException:
            if received:  # A reply that is broken off is billed too.
                self.meter.record(self.provider, Usage(estimate, tokens.of_text(received)), estimated=True)
            raise
        if view:
            whole = view(reply.message.text, True)
            self._show(self._news(whole) if whole.startswith(self.partial_text) else f"\n\n{whole}")
        self.trace.end_text()
        self.partial_text = ""
        if reply.usage.input_tokens and reply.usage.output_tokens:
            self.meter.record(self.provider, reply.usage)
            self.window.note_count(estimate, reply.usage.input_tokens)
        else:
            written = reply.usage.output_tokens or tokens.of_message(reply.message)
            self.meter.record(self.provider, Usage(estimate, written), estimated=True)
        return reply

    def _news(self, visible: str) -> str:
        return visible[len(self.partial_text) :]

    def _show(self, text: str) -> None:
        if text:
            if not self.partial_text:
                self.trace.start_text()
            self.partial_text += text
            self.trace.show(TextDelta(text))
