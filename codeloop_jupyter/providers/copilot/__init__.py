"""GitHub Copilot, through its SDK and runtime."""

from .provider import Copilot

__all__ = ["Copilot"]
