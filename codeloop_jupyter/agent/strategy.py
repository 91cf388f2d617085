"""Picks the way to work that the model is able to follow."""

from dataclasses import replace

from ..errors import ToolsUnsupportedError
from .loop import run_loop
from .run import Ending, Run
from .single_shot import SingleShot
from .system_prompt import system_prompt


def carry_out(run: Run, task: str) -> Ending:
    """The task is already the conversation's last message."""
    if run.capabilities.tool_calling and run.context.settings.use_agent_loop:
        try:
            return run_loop(run, system_prompt(run.context))
        except ToolsUnsupportedError:
            run.capabilities = replace(run.capabilities, tool_calling=False)
    return SingleShot(run, run.capabilities, task).run()
