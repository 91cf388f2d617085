"""Stage 5: has a step written, puts it on a diff card, and notes what came of it."""

import json
from dataclasses import dataclass

from ...errors import ContextOverflowError, ProviderError, RefusedError
from ...events import CallFinished, CallStarted, Notice, Stage
from ...messages import Message, Request, UserMessage
from ...redaction import MARKER, redact
from ...safety import policy
from ...safety.actions import FileWrite
from ...safety.gate import SessionGrants
from ...tools.file_read import FileRead
from ...tools.textfile import TextFile
from ..context import tokens
from ..prompts import file_listing, prompt
from ..replies import retry
from ..run import Run
from ..single_shot.fences import is_markdown
from . import changes, router
from .drafts import draft
from .models import label
from .record import Record, Step

MAX_FILE_CHARACTERS = 300_000
_TRIES = 2
# Tokens for the files that a step refers to, and again for the earlier steps' diffs.
_ROOM = {"local": 1500, "primary": 8000}


@dataclass
class Writer:
    """Writes the steps of one plan."""

    primary: Run
    local: Run | None
    session_grants: SessionGrants
    task: str
    # What the project asks of every change.
    guidance: str
    record: Record

    def execute(self, step: Step) -> None:
        show = self.primary.trace.show
        heading = f"Step {step.number}"
        if all(other.status != "dropped" for other in self.record.steps):
            heading += f" of {len(self.record.steps)}"
        show(Stage(step.route, f"{heading}: {step.path}", step.instruction))
        try:
            file = TextFile(self.primary.context, step.asked_as)
            if len(file.text) > MAX_FILE_CHARACTERS:
                raise RefusedError(f"a step's file may have {MAX_FILE_CHARACTERS:,} characters")
            text = self._read(step.asked_as) if file.state else ""
            write = self._by_local(step, file, text) or self._by(self.primary, step, file, text)
        except (RefusedError, ContextOverflowError, OSError) as error:
            step.status = "failed"
            step.note = _first_line(error)
            show(Notice(f"Step {step.number} is skipped: {step.note}.", "warning"))
        else:
            self._propose(step, write)

    def _read(self, path: str) -> str:
        """A file's text for a model, by the road that the model's own read would take."""
        context = self.primary.context
        file = TextFile(context, path)
        if file.is_withheld:
            raise RefusedError(f"{file.path} is a data file, and share_data is false")
        outcome = context.gate.perform(
            "file_read", FileRead(path=path, start_line=None, end_line=None).prepare(context)
        )
        if outcome.status != "ok":
            raise RefusedError(f"{path} was not read: {outcome.summary}")
        text = outcome.content if outcome.complete else redact(file.text)
        context.has_seen_redactions |= MARKER in text
        return text

    def _by_local(self, step: Step, file: TextFile, text: str) -> FileWrite | None:
        if step.route != "local" or not self.local:
            return None
        try:
            return self._by(self.local, step, file, text)
        except (RefusedError, ProviderError) as error:
            detail = f"{label(self.local)} gave nothing usable: {_first_line(error)}."
            self.primary.trace.show(Stage("primary", f"Step {step.number} is escalated", detail))
            return None

    def _by(self, run: Run, step: Step, file: TextFile, text: str) -> FileWrite:
        role: router.Route = "local" if run is self.local else "primary"
        whole = not text.strip() or self._wants_whole_file(run, role, text)
        messages: list[Message] = [UserMessage(self._request(run, role, step, text, whole))]
        system = prompt("single_shot_system")
        if self.guidance and not run.capabilities.weak:
            system += f"\n\n{self.guidance}"
        constrained = whole and "```" not in text and not is_markdown(step.path)
        limit = None
        if whole and run.capabilities.small:  # It can run on for ever.
            limit = tokens.of_text(text) * 2 + 1500
        for attempt in range(1, _TRIES + 1):
            reply = run.ask_model(Request(system, tuple(messages), (), constrained, limit), quiet=True)
            is_primary = role == "primary"
            is_last = attempt == _TRIES
            try:
                write = draft(file, reply, step.instruction, trusted=is_primary, last_try=is_primary and is_last)
            except RefusedError as error:
                if is_last:
                    raise
                run.trace.show(Notice(f"That reply cannot be used ({_first_line(error)}). Asking once more."))
                messages += retry(reply, str(error))
            else:
                step.written_by = role
                if not is_primary:
                    step.spared = run.meter.requests(run.provider)[-1]
                break
        return write

    def _wants_whole_file(self, run: Run, role: router.Route, text: str) -> bool:
        chosen = run.context.settings.edit_format
        if MARKER in text:
            return False
        if chosen != "auto":
            return chosen == "whole-file"
        return run.capabilities.small or (role == "local" and len(text) <= router.MAX_LOCAL_CHARACTERS)

    def _request(self, run: Run, role: router.Route, step: Step, text: str, whole: bool) -> str:
        parts = [redact(self._plan_for(run, role, step)), *self._references(step, _ROOM[role])]
        if text.strip():
            parts.append(file_listing(step.path, text))
        before = "\n\n".join(part for part in parts if part)
        task = redact(step.instruction)
        if not text.strip():
            return prompt("single_shot_new_file", task=f"{before}\n\n{task}".strip(), path=step.path)
        name = "single_shot_whole_file" if whole else "hybrid_step_blocks"
        return prompt(name, files=before, task=task, path=step.path)

    def _plan_for(self, run: Run, role: router.Route, step: Step) -> str:
        earlier = self.record.steps[: step.number - 1]
        if run.capabilities.small:  # It would take the other steps for its own.
            not_done = [other.line for other in earlier if other.status != "applied"]
            if not not_done:
                return ""
            return prompt("hybrid_steps_not_done", steps="\n".join(not_done))
        plan = prompt("hybrid_step_plan", task=self.task, plan=self.record.plan_text, number=str(step.number))
        diffs = [other.diff for other in earlier if other.diff and other.path != step.path]
        if diffs:
            plan += f"\n\nWritten so far:\n{changes.compressed(diffs, _ROOM[role], run.context)[0]}"
        return plan

    def _references(self, step: Step, room: int) -> list[str]:
        found = []
        for path in step.references:
            try:
                location, resolved = self.primary.context.resolve(path)
                if policy.read_warnings(path, resolved) or location.stat().st_size > room * tokens.BYTES_A_TOKEN:
                    continue
                found.append(file_listing(resolved, self._read(path)))
            except (RefusedError, OSError):
                continue  # The step can do without it.
            room -= tokens.of_text(found[-1])
        return found

    def _propose(self, step: Step, write: FileWrite) -> None:
        gate = self.primary.gate
        show = self.primary.trace.show
        call = f"step_{step.number}"
        if policy.must_ask("local-write", gate.settings, remembered=self.session_grants.local_writes):
            show(Stage("user", f"Decide on step {step.number}"))
        show(CallStarted(call, write.tool, f"path={json.dumps(write.path, ensure_ascii=False)}"))
        outcome = gate.write([write])[write.path]
        show(CallFinished(call, outcome.status, outcome.trace_line(write.tool), outcome.content, outcome.diffs))
        if outcome.status != "ok" or not outcome.diffs:
            step.status = "failed" if outcome.status == "error" else "rejected"
            step.note = outcome.denial.detail if outcome.denial else outcome.summary
            return
        step.diff = outcome.diffs[0]
        step.status = "applied" if gate.entries()[-1].after_digest == write.after.digest else "amended"


def _first_line(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).partition("\n")[0].rstrip(".")
