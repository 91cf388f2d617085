"""spec, plan, tasks and start-task."""

from .base import Command

COMMANDS: tuple[Command, ...] = ()
