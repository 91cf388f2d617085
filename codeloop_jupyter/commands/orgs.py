"""orgs and org."""

from .base import Command

COMMANDS: tuple[Command, ...] = ()
