"""Picks the way to work that suits the model: the free loop, the guided loop, or one edit in one reply."""

import re
from dataclasses import replace

from ..errors import ToolsUnsupportedError
from ..events import Notice
from ..messages import AssistantMessage, UserMessage
from ..redaction import MARKER
from ..safety.policy import must_ask
from .calling import NativeCalls, TextCalls
from .context.instructions import project_instructions
from .context.named_files import names_any_file
from .context.workspace_map import discover
from .guided.loop import run_guided
from .loop import run_loop
from .prompts import prompt
from .run import Ending, Run
from .single_shot.edit import run_single_shot

_MAP_TOKENS = 1000
_CLAIMS_A_CHANGE = re.compile(
    r"\bI(?:'ve| have)? (?:now )?(?:applied|changed|corrected|edited|fixed|modified|updated)\b"
    r"|\b[Tt]he (?:changes?|edits?|fix) (?:is|are|has been|have been) (?:now |successfully )?(?:applied|made)\b"
)


def work_on_task(run: Run) -> Ending:
    """The task is the conversation's last message."""
    settings = run.context.settings
    if not settings.use_agent_loop:
        return run_single_shot(run, "runs with use_agent_loop=false")
    if needs_guidance(run):
        can_only_rewrite = run.capabilities.weak and not run.capabilities.tool_calling
        if can_only_rewrite and names_any_file(run.task.text, run.context):
            return run_single_shot(run, "cannot call tools")
        return run_guided(run, "is a small model" if run.capabilities.small else "runs with guidance=always")

    ending = _run_free_loop(run)
    if not ending.drift or run.has_acted() or settings.guidance == "never":
        return ending
    _forget_attempt(run)
    if not run.capabilities.tool_calling and names_any_file(run.task.text, run.context):
        return run_single_shot(run, ending.drift)
    return run_guided(run, ending.drift)


def needs_guidance(run: Run) -> bool:
    guidance = run.context.settings.guidance
    if guidance == "auto":
        return run.capabilities.small
    return guidance == "always"


def _run_free_loop(run: Run) -> Ending:
    instructions = project_instructions(run.context, run.window)
    _add_map(run)
    ending = _run_native_loop(run, instructions) if run.capabilities.tool_calling else None
    if ending is None:
        run.capabilities = replace(run.capabilities, tool_calling=False)
        if run.context.settings.fallback_notice:
            run.trace.show(Notice(f"{run.provider.model} has no tool calling, so it writes its calls as text."))
        ending = run_loop(run, TextCalls(run), instructions)
    if _claims_a_change_never_tried(run, ending):
        return replace(ending, drift="claimed a change that it did not make")
    return ending


def _run_native_loop(run: Run, instructions: str) -> Ending | None:
    """None where the model turns out to have no native calls."""
    try:
        ending = run_loop(run, NativeCalls(run), instructions)
    except ToolsUnsupportedError:
        return None
    last = run.conversation.messages[-1]
    if ending.status == "failed" and isinstance(last, AssistantMessage) and last.text.strip():
        # It keeps writing its calls as text, as models do whose server cannot parse them.
        run.conversation.add(UserMessage(prompt(TextCalls.bounce)))
        return None
    return ending


def _add_map(run: Run) -> None:
    """Once for a conversation, so that its start stays the same. Only a model that may read unasked gets one."""
    context = run.context
    if must_ask("read", context.settings) or "file_read" not in context.loaded:
        run.conversation.workspace_map = None
        return
    if run.conversation.workspace_map is None:
        budget = _MAP_TOKENS
        room = run.window.room(_MAP_TOKENS)
        if room:
            budget = min(budget, room // 10)
        project = discover(context.workspace, run.task.text, context.check_stop, budget, with_source=False)
        run.conversation.workspace_map = project.summary if project.files else ""
    if MARKER in run.conversation.workspace_map:
        context.has_seen_redactions = True


def _claims_a_change_never_tried(run: Run, ending: Ending) -> bool:
    if run.context.settings.mode == "ask" or not _CLAIMS_A_CHANGE.search(ending.report):
        return False
    # Later in a conversation, it may be speaking of an earlier run.
    return run.conversation.messages[0] == run.task


def _forget_attempt(run: Run) -> None:
    """With its failed replies in view, a model repeats them."""
    messages = list(run.conversation.messages)
    if run.task not in messages:
        run.conversation.add(run.task)
        return
    while messages[-1] != run.task:
        messages.pop()
    run.conversation.rewrite(messages)
