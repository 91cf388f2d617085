"""API keys: from the environment, or typed in and held in this process's memory alone."""

import os

from ..errors import ProviderError
from ..events import FrontEnd, Question
from ..redaction import remember_secret
from .endpoint import Endpoint

# By address, so that a key typed for one server never reaches another.
_typed: dict[str, str] = {}


def from_environment(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def find(endpoint: Endpoint) -> str:
    """The key to send, or an empty string."""
    key = from_environment(endpoint.key_variable)
    return _accepted(key, endpoint.key_variable) if key else _typed.get(endpoint.address, "")


def ask(endpoint: Endpoint, front_end: FrontEnd) -> None:
    question = Question(
        f"API key for {endpoint.label}",
        kind="secret",
        explanation=f"It goes to {endpoint.address} and stays in memory until this kernel or command ends. "
        f"Set {endpoint.key_variable} to skip this question.",
        approve_label="Use key",
        reject_label="Cancel",
    )
    answer = front_end.ask(question)
    if not (answer.approved and answer.secret.strip()):
        raise ProviderError(
            f"{endpoint.label} needs an API key. Set {endpoint.key_variable}, or choose another --provider."
        )
    _typed[endpoint.address] = _accepted(answer.secret.strip(), "The key that you typed")


def forget(endpoint: Endpoint) -> None:
    _typed.pop(endpoint.address, None)


def _accepted(key: str, source: str) -> str:
    remember_secret(key)
    # An HTTP library would refuse such a header, and quote it in its error.
    if not (key.isascii() and key.isprintable()):
        raise ProviderError(f"{source} holds a character that no API key has. Copy the key again.")
    return key
