"""migrate."""

from .base import Command

COMMANDS: tuple[Command, ...] = ()
