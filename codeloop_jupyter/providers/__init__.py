"""The models that CodeLoop can talk to. No SDK is imported until a provider sends a request."""

from .base import Capabilities, Check, Provider
from .selection import choose, diagnose, model_names, provider_class

__all__ = ["Capabilities", "Check", "Provider", "choose", "diagnose", "model_names", "provider_class"]
