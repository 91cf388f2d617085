"""One edit in one reply, for a model that cannot call tools. It takes the same road as a tool call."""

import itertools
import json
from collections.abc import Iterable
from pathlib import PurePosixPath

from ..errors import RefusedError
from ..events import Notice
from ..messages import AssistantMessage, Message, Reply, Request, ToolCall, UserMessage
from ..providers import Capabilities
from ..redaction import redact
from ..safety.actions import Outcome
from . import edit_formats
from .loop import MAX_BOUNCES, ending_of
from .named_files import named_files
from .prompts import prompt
from .run import Ending, Run
from .turn import Turn

_call_numbers = itertools.count(1)


def _call(name: str, **arguments: object) -> ToolCall:
    return ToolCall(f"shot_{next(_call_numbers)}", name, json.dumps(arguments))


class SingleShot:
    def __init__(self, run: Run, capabilities: Capabilities, task: str) -> None:
        self._run, self._task, self._capabilities = run, task, capabilities
        settings = run.context.settings
        self._whole_files = settings.edit_format == "whole-file" or (
            settings.edit_format == "auto" and capabilities.weak
        )

    def run(self) -> Ending:
        self._announce()
        existing, new = self._targets()
        outcomes = self._carry_out(_call("file_read", path=path) for path in existing)
        for path, outcome in zip(existing, outcomes, strict=True):
            if outcome.status != "ok":
                return Ending("failed", warning=f"{path} was not read, so the model was not asked.")
            if not outcome.complete:
                return Ending("failed", warning=f"{path} is over 50 KB, too long for a single-shot edit.")
        texts = {path: redact(outcome.content) for path, outcome in zip(existing, outcomes, strict=True)}

        is_question = self._run.context.settings.mode == "ask"
        if is_question or (self._whole_files and not (existing or new)):
            if not is_question:
                self._run.trace.show(
                    Notice("The task names no file, so this model can only answer. Name one to edit it.")
                )
            return self._answer(texts)
        if not self._whole_files:
            return self._edit(prompt("single_shot_search_replace", files=_listing(texts), task=self._task), texts)
        ending = Ending("done")
        for path in existing or new:
            own = {path: texts[path]} if existing else {}
            name = "single_shot_whole_file" if existing else "single_shot_new_file"
            ending = self._edit(prompt(name, files=_listing(own), task=self._task, path=path), own, whole_file=path)
            if ending.status == "failed":
                break
        return ending

    def _announce(self) -> None:
        run, settings = self._run, self._run.context.settings
        if settings.fallback_notice:
            why = "cannot call tools" if settings.use_agent_loop else "runs with use_agent_loop=false"
            form = "whole file" if self._whole_files else "SEARCH/REPLACE"
            run.trace.show(
                Notice(
                    f"↪ {run.provider.name} (capabilities=[{','.join(self._capabilities.names())}]) {why}: "
                    f"single-shot edit, {form}. To silence this: `codeloop config set fallback_notice false`."
                )
            )

    def _targets(self) -> tuple[list[str], list[str]]:
        """The files that this task names, or else those of the latest task that named any."""
        for message in reversed(self._run.conversation.messages):
            if isinstance(message, UserMessage) and any(found := named_files(message.text, self._run.context)):
                return found
        return [], []

    def _carry_out(self, calls: Iterable[ToolCall], *, all_or_none: bool = False) -> list[Outcome]:
        turn = Turn(self._run.gate, self._run.context, list(calls))
        if all_or_none:
            turn.rehearse()
        turn.run()
        turn.results()
        self._run.setbacks += sum(outcome.status != "ok" for outcome in turn.outcomes())
        return turn.outcomes()

    def _history(self) -> list[Message]:
        # A weak model does worse with earlier turns in view, and copies its old answers.
        return [] if self._capabilities.weak else self._run.conversation.messages[:-1]

    def _answer(self, texts: dict[str, str]) -> Ending:
        question = UserMessage(f"{_listing(texts)}\n\n{self._task}".strip())
        messages = (*self._run.conversation.messages[:-1], question)
        reply = self._run.ask_model(Request(prompt("single_shot_system"), messages))
        self._run.conversation.add(reply.message)
        return ending_of(self._run, reply)

    def _edit(self, request_text: str, texts: dict[str, str], whole_file: str = "") -> Ending:
        run, messages = self._run, [*self._history(), UserMessage(request_text.strip())]
        old = texts.get(whole_file, "")
        constrained = bool(whole_file) and "```" not in old
        # A small model can run on for ever. A corrected file is never much longer than the old one.
        limit = len(old) + 2000 if whole_file and self._capabilities.weak else None
        for attempt in range(MAX_BOUNCES + 1):
            reply = run.ask_model(Request(prompt("single_shot_system"), tuple(messages), (), constrained, limit))
            try:
                calls = _calls_in(reply, list(texts), whole_file)
                outcomes = self._carry_out(calls, all_or_none=True)
            except RefusedError as error:
                problem = str(error)
                if attempt < MAX_BOUNCES:
                    run.trace.show(Notice(f"That reply cannot be used ({problem.splitlines()[0]}). Asking again."))
                messages += [reply.message, UserMessage(prompt("single_shot_retry", problem=redact(problem)))]
                continue
            results = "".join(f"\n[{outcome.status}: {redact(outcome.summary)}]" for outcome in outcomes)
            run.conversation.add(AssistantMessage(reply.message.text + results))
            return Ending("done", reply.message.text.strip()) if calls else ending_of(run, reply)
        return Ending("failed", warning=f"The model gave no usable edit: {problem.splitlines()[0].rstrip('.')}.")


def _listing(texts: dict[str, str]) -> str:
    def shown(path: str, text: str) -> str:
        suffix = PurePosixPath(path).suffix.lstrip(".")
        language = "python" if suffix == "py" else suffix
        return prompt("single_shot_file", path=path, text=text, language=language, fence=edit_formats.fence_for(text))

    return "\n\n".join(itertools.starmap(shown, texts.items()))


def _calls_in(reply: Reply, shown: list[str], whole_file: str) -> list[ToolCall]:
    if reply.cut_off:
        raise RefusedError("the reply was cut off at the token limit")
    if whole_file:
        content = edit_formats.whole_file(reply.message.text)
        return [_call("file_write", path=whole_file, content=content, overwrite=bool(shown))]
    calls = []
    for block in edit_formats.search_replace_blocks(reply.message.text):
        if not block.path and len(shown) != 1:
            raise RefusedError("each SEARCH block needs its file's path on the line above it")
        path = block.path or shown[0]
        if block.search.strip():
            calls.append(_call("file_edit", path=path, search=block.search, replace=block.replace))
        else:
            calls.append(_call("file_write", path=path, content=block.replace))
    return calls
