"""One table of commands, shared by the magics, the chat and the command line."""

from .base import Done
from .dispatch import execute, plain_errors
from .parsing import chat_argv, completions, line_argv, task_argv
from .table import COMMANDS

__all__ = ["COMMANDS", "Done", "chat_argv", "completions", "execute", "line_argv", "plain_errors", "task_argv"]
