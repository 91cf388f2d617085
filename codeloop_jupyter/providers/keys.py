"""API keys: from the environment, or typed in and held in this process's memory alone."""

from ..errors import ProviderError
from ..events import FrontEnd, Question
from ..redaction import remember_secret
from .endpoint import Endpoint, from_environment

# By address, so that a key typed for one server never reaches another.
_typed: dict[str, str] = {}


def find(endpoint: Endpoint) -> str:
    """The key to send, or an empty string."""
    key = from_environment(endpoint.key_variable)
    if key:
        return _accepted(key, endpoint.key_variable)
    return _typed.get(endpoint.address, "")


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
        advice = f"Set {endpoint.key_variable}, or choose another --provider. {endpoint.if_no_key}"
        raise ProviderError(f"{endpoint.label} needs an API key. {advice.strip()}")
    _typed[endpoint.address] = _accepted(answer.secret.strip(), "The key that you typed")


def forget(endpoint: Endpoint) -> None:
    _typed.pop(endpoint.address, None)


def _accepted(key: str, source: str) -> str:
    remember_secret(key)
    # An HTTP library would refuse such a header, and quote it in its error.
    if not (key.isascii() and key.isprintable()):
        raise ProviderError(f"{source} holds a character that no API key has. Copy the key again.")
    return key
