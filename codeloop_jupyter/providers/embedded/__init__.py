"""A model that CodeLoop downloads and runs itself, with no key and no server of the user's."""

from .provider import Embedded

PROVIDER = Embedded
