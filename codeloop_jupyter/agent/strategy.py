"""Picks the way to work that the model is able to follow: native calls, calls as text, or one edit."""

from dataclasses import replace

from ..errors import ToolsUnsupportedError
from ..events import Notice
from ..messages import AssistantMessage, Request, UserMessage
from .context.instructions import project_instructions
from .context.named_files import named_files
from .context.shortening import fit
from .loop import NativeCalls, run_loop
from .prompts import prompt
from .run import Ending, Run
from .single_shot.edit import SingleShot
from .text_protocol import TextCalls


def carry_out(run: Run, task: str) -> Ending:
    """The task is already the conversation's last message."""
    run.task = run.history()[-1]
    if not run.context.settings.use_agent_loop:
        return _single_shot(run, task)
    if run.capabilities.weak and not run.capabilities.tool_calling and any(named_files(task, run.context)):
        return _single_shot(run, task)  # It can rewrite a file, but seldom finds its way through the loop.
    instructions = project_instructions(run)
    if run.capabilities.tool_calling:
        try:
            ending = run_loop(run, NativeCalls(run), instructions)
            last = run.conversation.messages[-1]
            if not (ending.status == "failed" and isinstance(last, AssistantMessage) and last.text.strip()):
                return ending
            # It keeps writing its calls as text, as models do whose server cannot parse them.
            run.conversation.add(UserMessage(prompt(TextCalls.bounce)))
        except ToolsUnsupportedError:
            pass
        run.capabilities = replace(run.capabilities, tool_calling=False)
    if run.context.settings.fallback_notice:
        run.trace.show(Notice(f"{run.provider.model} has no tool calling, so it writes its calls as text."))
    ending = run_loop(run, TextCalls(run), instructions)
    # An edit from scratch would repeat what was done, or go round what the user declined.
    if ending.status not in ("failed", "no-progress") or run.denials or run.gate.entries():
        return ending
    if run.task in (messages := run.conversation.messages):
        run.conversation.rewrite(messages[: len(messages) - messages[::-1].index(run.task)])
    else:
        run.conversation.add(UserMessage(task))
    return _single_shot(run, task)


def _single_shot(run: Run, task: str) -> Ending:
    fit(run, lambda messages: Request("", tuple(messages)))
    return SingleShot(run, run.capabilities, task).run()
