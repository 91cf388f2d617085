"""CodeLoop as Python functions. Every function that writes is here, and goes through the gate."""

from .agent import Result, run, tool
from .migration import *  # noqa: F403
from .orgs import *  # noqa: F403

__all__ = ["Result", "run", "tool"]
