"""review, log and impact."""

from .base import Command

COMMANDS: tuple[Command, ...] = ()
