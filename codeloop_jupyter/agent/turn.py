"""Carries out the tool calls of one reply: validate, prepare, hand to the gate, report."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ValidationError

from ..errors import RefusedError, UsageError
from ..events import CallFinished, CallStarted
from ..messages import ToolCall, ToolResult
from ..redaction import MARKER, redact
from ..safety import policy
from ..safety.actions import Action, Outcome
from ..safety.gate import Gate
from ..safety.proposals import Write
from ..tools import Tool, ToolContext, find, offered, why_off

MAX_CALLS_IN_A_REPLY = 100
_MAX_ARGUMENT_SHOWN = 80
_STOPPED = Outcome("the user stopped the run before this call finished.", status="error")


class MalformedCallError(RefusedError):
    """The call is not a call of an offered tool with valid arguments."""


def _shown_arguments(call: ToolCall) -> str:
    def shown(value: object) -> str:
        text = redact((value if isinstance(value, str) else json.dumps(value))[:4000])
        text = text if len(text) <= _MAX_ARGUMENT_SHOWN else text[: _MAX_ARGUMENT_SHOWN - 1] + "…"
        return json.dumps(text, ensure_ascii=False) if isinstance(value, str) else text

    try:
        return " ".join(
            f"{json.dumps(name)[1:-1]}={shown(value)}" for name, value in json.loads(call.arguments).items()
        )
    except (ValueError, AttributeError, RecursionError):
        return shown(call.arguments)


def as_result(call: ToolCall, outcome: Outcome) -> ToolResult:
    text = redact(f"{outcome.status}: {outcome.summary}\n{outcome.content}".rstrip("\n"))
    text = text.encode(errors="replace").decode()  # A file name may hold bytes that no request can carry.
    return ToolResult(call.id, call.name, text, outcome.status != "ok", outcome.images)


@dataclass
class Turn:
    gate: Gate
    context: ToolContext
    calls: Sequence[ToolCall]
    # False where the caller shows each result in full itself.
    shows_content: bool = True
    # Why some of the calls were not valid.
    malformed: list[str] = field(default_factory=list)
    _outcomes: dict[str, Outcome] = field(default_factory=dict)
    # The calls behind each pending write.
    _waiting: dict[str, list[ToolCall]] = field(default_factory=dict)

    def outcomes(self) -> list[Outcome]:
        """One for every call, also when the turn was stopped half-way."""
        return [self._outcomes.get(call.id, _STOPPED) for call in self.calls]

    def results(self) -> tuple[ToolResult, ...]:
        results = tuple(map(as_result, self.calls, self.outcomes()))
        self.context.has_seen_redactions |= any(MARKER in result.content for result in results)
        return results

    def run(self) -> None:
        try:
            for position, call in enumerate(self.calls):
                self._handle(call, position)
            self._write_pending()
        finally:
            self.context.pending.clear()

    def rehearse(self) -> None:
        """Prepare every call, showing and changing nothing. Raises the first refusal."""
        try:
            for call in self.calls:
                try:
                    prepared = self._validated(call).prepare(self.context)
                except (RefusedError, OSError) as error:
                    self._refuse(call, error)
                    raise RefusedError(str(error)) from None
                if not isinstance(prepared, Action):
                    self._hold(prepared)
        finally:
            self.context.pending.clear()

    def refuse_all(self, reason: str) -> None:
        self.malformed.append(reason)
        for call in self.calls:
            self._announce(call)
            self._finish(call, Outcome(reason, status="error"))

    def _announce(self, call: ToolCall) -> None:
        self.gate.front_end.show(CallStarted(call.id, call.name, _shown_arguments(call)))

    def _finish(self, call: ToolCall, outcome: Outcome) -> None:
        root = self.context.workspace.root
        if modules := self.context.host.imported_modules(root / diff.path for diff in outcome.diffs):
            stale = f"The kernel imported {', '.join(modules)} earlier, and runs the old code until a reload."
            outcome = replace(outcome, content=f"{outcome.content}\n{stale}".strip())
        self._outcomes[call.id] = outcome
        summary = outcome.summary if outcome.status == "denied" else f"{call.name} {outcome.summary}"
        detail = outcome.content if self.shows_content else ""
        self.gate.front_end.show(CallFinished(call.id, outcome.status, summary, detail, outcome.diffs))

    def _validated(self, call: ToolCall) -> Tool:
        tool = find(call.name, self.context)
        if tool is None:
            names = ", ".join(spec.name for spec in offered(self.context))
            raise MalformedCallError(f"is not a tool on offer. The tools are: {names}")
        if off := why_off(tool, self.context.settings):
            raise RefusedError(f"is off: {off}")
        try:
            return tool.model_validate_json(call.arguments.strip() or "{}")
        except ValidationError as error:
            problems = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors()[:5])
            names = ", ".join(tool.spec().parameters.get("properties", ()))
            problems = problems.replace("Value error, ", "")
            raise MalformedCallError(f"has bad arguments ({problems}). It takes a JSON object of: {names}") from None

    def _risk_of(self, call: ToolCall) -> str:
        tool = find(call.name, self.context)
        return tool.risk if tool else "unknown"

    def _handle(self, call: ToolCall, position: int) -> None:
        self.context.check_stop()
        if self._risk_of(call) != "local-write":
            self._write_pending()
        self._announce(call)
        try:
            if position >= MAX_CALLS_IN_A_REPLY:
                raise RefusedError(f"was not run: a reply may hold {MAX_CALLS_IN_A_REPLY} calls")
            prepared = self._validated(call).prepare(self.context)
            if isinstance(prepared, Action):
                self._write_pending()
                return self._finish(call, self.gate.perform(call.name, prepared))
        except (RefusedError, UsageError, OSError) as error:
            return self._finish(call, self._refuse(call, error))
        self._hold(prepared)
        self._waiting.setdefault(prepared.key, []).append(call)
        if not policy.batches_writes(self.context.settings):
            self._write_pending()
        return None

    def _refuse(self, call: ToolCall, error: Exception) -> Outcome:
        if isinstance(error, MalformedCallError):
            self.malformed.append(f"{call.name} {error}")
        summary, _, rest = (getattr(error, "strerror", None) or str(error)).partition("\n")
        self.gate.log(call.name, _shown_arguments(call), self._risk_of(call), "refused", summary)
        return Outcome(summary, rest, "error")

    def _hold(self, write: Write) -> None:
        # A cell and a file never share a key.
        earlier: Any = self.context.pending.get(write.key)
        self.context.pending[write.key] = earlier.then(write) if earlier else write

    def _write_pending(self) -> None:
        if not self.context.pending:
            return
        outcomes = self.gate.write(list(self.context.pending.values()))
        self.context.pending.clear()
        for path, outcome in outcomes.items():
            *earlier, last = self._waiting.pop(path)
            for call in earlier:
                self._finish(call, Outcome(f"{path} (with the next edit)") if outcome.status == "ok" else outcome)
            self._finish(last, outcome)
