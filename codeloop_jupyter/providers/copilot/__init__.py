"""GitHub Copilot, through its SDK and runtime."""

from .provider import Copilot

PROVIDER = Copilot
