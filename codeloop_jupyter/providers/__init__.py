"""The models that CodeLoop can talk to. No SDK is imported until a provider is opened."""

from .base import Capabilities, Check, Provider
from .selection import choose, diagnose, model_names

__all__ = ["Capabilities", "Check", "Provider", "choose", "diagnose", "model_names"]
