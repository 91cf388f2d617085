"""A model that CodeLoop downloads and serves itself, with no key and no server of the user's."""

from .provider import Embedded

__all__ = ["Embedded"]
