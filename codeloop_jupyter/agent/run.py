"""What one run works with, and what it comes to."""

from dataclasses import dataclass

from ..events import RunStatus, TextDelta
from ..messages import Reply, Request, ToolSpec
from ..providers import Capabilities, Provider
from ..safety.gate import Gate
from ..tools import ToolContext, offered
from .conversation import Conversation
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
    # Calls that were denied, and writes that failed and were not made good.
    setbacks: int = 0
    # The text of a reply that is still streaming.
    partial_text: str = ""

    def tools(self) -> tuple[ToolSpec, ...]:
        """The tools on offer now. A run may load more as it goes."""
        return offered(self.context)

    def ask_model(self, request: Request) -> Reply:
        self.trace.check_stop()

        def on_text(text: str) -> None:
            self.partial_text += text
            self.trace.show(TextDelta(text))

        self.partial_text = ""
        self.trace.start_text()
        reply = self.provider.reply(request, on_text, self.trace)
        self.trace.end_text()
        self.partial_text = ""
        return reply
