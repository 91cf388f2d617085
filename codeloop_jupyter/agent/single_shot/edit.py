"""One edit in one reply, for a model that cannot call tools. It takes the same road as a tool call."""

import itertools
import json
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath

from ...errors import RefusedError
from ...events import Notice
from ...messages import AssistantMessage, Reply, Request, ToolCall, UserMessage
from ...providers import Capabilities
from ...redaction import redact
from ...safety.actions import Outcome
from ...safety.notebooks import is_notebook
from ..context import tokens
from ..context.instructions import project_instructions
from ..context.named_files import named_files
from ..loop import MAX_BOUNCES, ending_of
from ..prompts import prompt
from ..run import Ending, Run
from ..turn import Turn
from . import edit_formats
from .fences import is_markdown
from .rewrite import Rewrite, UnchangedError

_DEFINITION = re.compile(r"^(?:async |export )*(?:def|class|function) (\w+(?:\(.*\))?)", re.MULTILINE)
_call_numbers = itertools.count(1)


def _call(name: str, **arguments: object) -> ToolCall:
    return ToolCall(f"shot_{next(_call_numbers)}", name, json.dumps(arguments))


class _NoUsableEditError(Exception):
    pass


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
        is_question = self._run.context.settings.mode == "ask"
        if not is_question and (notebook := next(filter(is_notebook, existing), None)):
            return Ending("failed", warning=f"A single-shot edit cannot change a notebook such as {notebook}.")
        outcomes = self._carry_out(_call("file_read", path=path) for path in existing)
        for path, outcome in zip(existing, outcomes, strict=True):
            if outcome.status != "ok":
                return Ending("failed", warning=f"{path} was not read, so the model was not asked.")
            if not outcome.complete:
                why = "It is over 50 KB, or share_data=false withholds it"
                return Ending("failed", warning=f"A single-shot edit needs all of {path}. {why}.")
        texts = {path: redact(outcome.content) for path, outcome in zip(existing, outcomes, strict=True)}

        if is_question or (self._whole_files and not (existing or new)):
            if not is_question:
                self._run.trace.show(
                    Notice("The task names no file, so this model can only answer. Name one to edit it.")
                )
            return self._answer(texts)
        try:
            return self._rewrite(texts, new) if self._whole_files else self._search_and_replace(texts)
        except _NoUsableEditError as error:
            return Ending("failed", warning=f"The model gave no usable edit: {error}.")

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

    def _carry_out(self, calls: Iterable[ToolCall]) -> list[Outcome]:
        turn = Turn(self._run.gate, self._run.context, list(calls))
        turn.run()
        turn.results()
        self._run.denials += sum(outcome.status != "ok" for outcome in turn.outcomes())
        return turn.outcomes()

    def _answer(self, texts: dict[str, str]) -> Ending:
        question = UserMessage(f"{_listing(texts)}\n\n{self._task}".strip())
        reply = self._run.ask_model(Request(self._system, (*self._run.history()[:-1], question)))
        self._run.conversation.add(reply.message)
        return ending_of(self._run, reply)

    def _search_and_replace(self, texts: dict[str, str]) -> Ending:
        request = self._request(prompt("single_shot_search_replace", files=_listing(texts), task=self._task))
        reply, calls = self._usable(request, lambda text: _edits_in(text, list(texts)))
        self._apply(reply.message.text, calls)
        return Ending("done", reply.message.text.strip()) if calls else ending_of(self._run, reply)

    def _rewrite(self, texts: dict[str, str], new: list[str]) -> Ending:
        """One request for each file, and then one card for them all."""
        # Beside a file that exists, a name of another kind is more likely one that the code is to read or write.
        suffixes = {PurePosixPath(path).suffix for path in texts}
        new = [path for path in new if not texts or PurePosixPath(path).suffix in suffixes]
        rewrite = Rewrite(self._task, texts, new, self._run.trace)
        said, calls = [], []
        for path in rewrite.paths:
            reply, written = self._whole_file(rewrite, path)
            said.append(reply.message.text.strip())
            calls += written
        if not calls:
            raise _NoUsableEditError("it left every file as it is")
        self._apply("\n\n".join(said), calls)
        return Ending("done", "\n\n".join(said))

    def _whole_file(self, rewrite: Rewrite, path: str) -> tuple[Reply, list[ToolCall]]:
        old = rewrite.texts.get(path)
        name = "single_shot_new_file" if old is None else "single_shot_whole_file"
        others = rewrite.others(path)
        # With several files in view, a weak model blends them.
        context = _outline(others) if self._capabilities.weak and old is not None else _listing(others)
        shown = context if old is None else f"{context}\n\n{_listing({path: old})}".lstrip()
        task = f"{shown}\n\n{self._task}" if old is None else self._task
        request = replace(
            self._request(prompt(name, files=shown, task=task, path=path)),
            # Such a reply ends at the first fence, which must not be one of the file's own.
            code_block_only="```" not in (old or "") and not is_markdown(path),
            # A small model can run on for ever.
            max_output_tokens=2 * tokens.of_text(old or "") + 1500 if self._capabilities.weak else None,
        )

        def read(text: str) -> list[ToolCall]:
            content = rewrite.read(path, text)
            return [_call("file_write", path=path, content=content, overwrite=old is not None)] if content else []

        if self._capabilities.weak and (part := rewrite.excerpt(path)):
            asked = prompt(name, files=_listing({path: part}), task=task, path=path)
            return self._usable(request, read, replace(request, messages=(UserMessage(asked),)))
        return self._usable(request, read)

    def _request(self, text: str) -> Request:
        # A weak model does worse with earlier turns in view, and copies its old answers.
        earlier = [] if self._capabilities.weak else self._run.history()[:-1]
        return Request(self._system, (*earlier, UserMessage(text.strip())))

    def _usable(
        self, request: Request, read: Callable[[str], list[ToolCall]], narrower: Request | None = None
    ) -> tuple[Reply, list[ToolCall]]:
        """Ask until a reply's calls can all be made. A model that copies the file or runs on is asked `narrower`."""
        run = self._run
        for attempt in range(MAX_BOUNCES + 1):
            reply = run.ask_model(request)
            try:
                if reply.cut_off:
                    raise RefusedError("the reply was cut off at the token limit")
                calls = read(reply.message.text)
                Turn(run.gate, run.context, calls).rehearse()
                return reply, calls
            except RefusedError as error:
                problem, is_stuck = redact(str(error)), reply.cut_off or isinstance(error, UnchangedError)
            if attempt < MAX_BOUNCES:
                run.trace.show(Notice(f"That reply cannot be used ({problem.splitlines()[0]}). Asking again."))
            if is_stuck and narrower:  # With such a reply in view, it would give the same again.
                request, narrower = narrower, None
            else:
                retry = UserMessage(prompt("single_shot_retry", problem=problem))
                request = replace(request, messages=(*request.messages, reply.message, retry))
        raise _NoUsableEditError(problem.splitlines()[0].rstrip("."))

    def _apply(self, said: str, calls: list[ToolCall]) -> None:
        results = "".join(f"\n[{outcome.status}: {redact(outcome.summary)}]" for outcome in self._carry_out(calls))
        self._run.conversation.add(AssistantMessage(said + results))

    @cached_property
    def _system(self) -> str:
        instructions = "" if self._capabilities.weak else project_instructions(self._run)
        return f"{prompt('single_shot_system')}\n\n{instructions}".strip()


def _listing(texts: dict[str, str]) -> str:
    def shown(path: str, text: str) -> str:
        suffix = PurePosixPath(path).suffix.lstrip(".")
        language = "python" if suffix == "py" else suffix
        return prompt("single_shot_file", path=path, text=text, language=language, fence=edit_formats.fence_for(text))

    return "\n\n".join(itertools.starmap(shown, texts.items()))


def _outline(texts: dict[str, str]) -> str:
    defined = {path: ", ".join(_DEFINITION.findall(text)) for path, text in texts.items()}
    return "\n".join(prompt("single_shot_outline", path=path, names=names) for path, names in defined.items() if names)


def _edits_in(text: str, shown: list[str]) -> list[ToolCall]:
    calls = []
    for block in edit_formats.search_replace_blocks(text):
        if not block.path and len(shown) != 1:
            raise RefusedError("each SEARCH block needs its file's path on the line above it")
        path = block.path or shown[0]
        if block.search.strip():
            calls.append(_call("file_edit", path=path, search=block.search, replace=block.replace))
        else:
            calls.append(_call("file_write", path=path, content=block.replace))
    return calls
