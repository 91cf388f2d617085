"""One task's run with a model: asks the model, executes its calls, and remembers what came of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from ..errors import TransientError
from ..events import Notice, RunStatus, TextDelta
from ..messages import AssistantMessage, Message, Reply, Request, ToolCall, Usage, UserMessage
from ..providers import Capabilities, Provider
from ..safety.actions import Outcome
from ..safety.gate import Gate
from ..tools import ToolContext
from .context import tokens
from .context.window import Window
from .conversation import Conversation
from .cost.meter import Meter
from .repetition import repeats_itself
from .retries import wait_or_give_up
from .testing import TestResult, result_of_tests
from .trace import Trace
from .turn import Turn

# What to show of a reply's text, given the text so far and whether that is all of it.
View = Callable[[str, bool], str]

_CHARACTERS_BETWEEN_CHECKS = 250


@dataclass(frozen=True)
class Ending:
    """How a run ended."""

    status: RunStatus
    # The model's last words.
    report: str = ""
    # Why the run ended early.
    warning: str = ""
    # How the model lost its way, if it did. More guidance may still get it there.
    drift: str = ""


class _RepetitionError(Exception):
    """Ends the stream of a reply that repeats itself."""


@dataclass
class Run:
    """A model at work on a task."""

    provider: Provider
    capabilities: Capabilities
    conversation: Conversation
    context: ToolContext
    trace: Trace
    meter: Meter
    # The message that no shortening may touch.
    task: UserMessage
    # Calls that were denied, and writes that failed and were not made good.
    denials: int = 0
    # Whether the model has called a tool whose effects the journal may not show, such as an org write.
    has_had_effects: bool = False
    last_test: TestResult | None = None
    changed_since_test: bool = False
    # What the user has seen of a reply that is still streaming.
    partial_text: str = ""
    windows: dict[Provider, Window] = field(default_factory=dict)

    @property
    def gate(self) -> Gate:
        return self.context.gate

    @property
    def window(self) -> Window:
        if self.provider not in self.windows:
            self.windows[self.provider] = Window(self.provider, self.context.settings, self.trace)
        return self.windows[self.provider]

    def affordable(self, wanted: int, share: float) -> int:
        """So many tokens, or that share of the model's context if it is less."""
        room = self.window.room(int(wanted / share))
        if room is None:
            return wanted
        return min(wanted, int(room * share))

    def has_acted(self) -> bool:
        """If so, starting the task again would repeat what was done, or go round what the user declined."""
        return bool(self.denials or self.has_had_effects or self.gate.entries())

    def history(self) -> list[Message]:
        """The conversation, as far as it may be sent."""
        if self.context.shares_data:
            self.conversation.may_hold_data()
        elif self.conversation.withhold_data():
            text = "share_data is false, so earlier tool results and answers are not sent to the remote model."
            self.trace.show(Notice(text))
        return self.conversation.messages

    def execute(self, calls: Sequence[ToolCall]) -> list[Outcome]:
        """Make calls that CodeLoop has put together itself. They pass the gate like any other."""
        turn = Turn(self.gate, self.context, calls)
        try:
            turn.run()
        finally:
            self.take_note(turn)
        turn.results()  # Notes any redaction in what the model is about to see.
        return turn.outcomes()

    def take_note(self, turn: Turn) -> None:
        for call, outcome in zip(turn.calls, turn.outcomes(), strict=True):
            tool = self.context.loaded.get(call.name)
            if tool and tool.risk not in ("read", "local-write"):
                self.has_had_effects = True
            result = result_of_tests(call, outcome, self.context.settings)
            if result:
                self.last_test = result
                self.changed_since_test = False
            elif outcome.diffs:
                self.changed_since_test = True

    def ask_model(self, request: Request, *, quiet: bool = False, view: View | None = None) -> Reply:
        """One reply, asked for again after a passing failure. No tool runs until it is whole, so none runs twice.

        Raises BudgetError in place of a request that the budget no longer allows.
        """
        estimate = self.window.estimate(request)
        self.window.admit(estimate)
        if quiet:
            view = _show_nothing
        retries = 0
        while True:
            try:
                return self._stream(request, estimate, view)
            except TransientError as error:
                self.partial_text = ""
                wait_or_give_up(error, retries, self.trace)
                retries += 1

    def _stream(self, request: Request, estimate: int, view: View | None) -> Reply:
        self.trace.check_stop()
        self.meter.admit(self.provider)
        self.partial_text = ""
        received = ""
        checked = 0

        def on_text(text: str) -> None:
            nonlocal received, checked
            received += text
            if view:
                text = view(received, False)[len(self.partial_text) :]
            self._show(text)
            if len(received) >= checked + _CHARACTERS_BETWEEN_CHECKS:
                checked = len(received)
                if repeats_itself(received, request.messages):
                    raise _RepetitionError

        try:
            reply = self.provider.reply(request, on_text, self.trace)
        except _RepetitionError:
            self.trace.show(Notice("The model was repeating itself, so its reply was cut short.", "warning"))
            reply = Reply(AssistantMessage(received), cut_off=True, repeated_itself=True)
        except BaseException:
            if received:  # A reply that is broken off is billed too.
                self.meter.record(self.provider, Usage(estimate, tokens.of_text(received)), estimated=True)
            raise
        if view and not reply.repeated_itself:
            self._show_rest(view(reply.message.text, True))
        self.trace.end_text()
        self.partial_text = ""
        self._count(reply, estimate)
        if reply.repeated_itself:
            # With all the copies in view, it would only go on.
            return replace(reply, message=AssistantMessage(received[:_CHARACTERS_BETWEEN_CHECKS]))
        return reply

    def _count(self, reply: Reply, estimate: int) -> None:
        if reply.usage.input_tokens and reply.usage.output_tokens:
            self.meter.record(self.provider, reply.usage)
            self.window.note_count(estimate, reply.usage.input_tokens)
        else:
            written = reply.usage.output_tokens or tokens.of_message(reply.message)
            self.meter.record(self.provider, Usage(estimate, written), estimated=True)

    def _show_rest(self, whole: str) -> None:
        if whole.startswith(self.partial_text):
            self._show(whole[len(self.partial_text) :])
        else:
            self._show(f"\n\n{whole}")

    def _show(self, text: str) -> None:
        if not text:
            return
        if not self.partial_text:
            self.trace.start_text()
        self.partial_text += text
        self.trace.show(TextDelta(text))


def _show_nothing(text: str, is_whole: bool) -> str:
    return ""
