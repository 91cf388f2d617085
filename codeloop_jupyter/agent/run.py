"""What one run works with, and what it comes to."""

from dataclasses import dataclass

from ..events import RunStatus, TextDelta
from ..messages import Reply, Request, ToolSpec, Usage
from ..providers import Capabilities, Provider
from ..safety.gate import Gate
from ..tools import ToolContext, offered
from . import tokens
from .conversation import Conversation
from .meter import Meter
from .trace import Trace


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
    setbacks: int = 0
    # The text of a reply that is still streaming.
    partial_text: str = ""

    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools on offer now. A run may load more as it goes."""
        return offered(self.context)

    def ask_model(self, request: Request, *, quiet: bool = False) -> Reply:
        """Raises BudgetError in place of a request that the budget no longer allows."""
        self.trace.check_stop()
        self.meter.admit(self.provider)

        def on_text(text: str) -> None:
            if not quiet:
                self.partial_text += text
                self.trace.show(TextDelta(text))

        self.partial_text = ""
        if not quiet:
            self.trace.start_text()
        reply = self.provider.reply(request, on_text, self.trace)
        self.trace.end_text()
        self.partial_text = ""
        if reply.usage.output_tokens:
            self.meter.record(self.provider, reply.usage)
        else:
            guess = Usage(tokens.of_request(request), tokens.of_message(reply.message))
            self.meter.record(self.provider, guess, estimated=True)
        return reply
