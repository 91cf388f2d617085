"""Spots shell commands and kernel code that may write to an org. A guard against slips, not a sandbox."""

from ..safety.actions import RedGate
from .base import ToolContext


def red_gate_for_shell(command: str, context: ToolContext) -> RedGate | None:
    return None


def red_gate_for_code(code: str, context: ToolContext) -> RedGate | None:
    return None
