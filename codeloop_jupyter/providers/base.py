"""What the agent needs from a model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ..events import FrontEnd
from ..messages import Reply, Request
from ..settings import Settings
from ..text import one_line

# Below this many parameters a model is weak.
WEAK_BELOW_PARAMETERS = 3e9
# And below this many it is small.
SMALL_BELOW_PARAMETERS = 7e9


@dataclass(frozen=True)
class Capabilities:
    """What an open model can do."""

    tool_calling: bool = True
    images: bool = False
    # Too small to write a SEARCH/REPLACE block, so a single-shot edit asks for the whole file.
    weak: bool = False
    # Too small to find its own way through a task, so it gets the guided loop.
    small: bool = False

    def sized(self, parameters: float | None) -> "Capabilities":
        """These capabilities in a model of that many parameters. An unknown size counts as large."""
        if not parameters:
            return self
        return replace(self, weak=parameters < WEAK_BELOW_PARAMETERS, small=parameters < SMALL_BELOW_PARAMETERS)

    def names(self) -> tuple[str, ...]:
        optional = {"tool-calling": self.tool_calling, "images": self.images}
        return ("streaming", *(name for name, present in optional.items() if present))


@dataclass(frozen=True)
class Check:
    """One line of `codeloop doctor`."""

    name: str
    status: Literal["ok", "warning", "error"]
    detail: str


class Provider(ABC):
    """Messages in, a stream of text and tool calls out. All that CodeLoop knows of a provider is on its class."""

    name: str
    default_model = ""
    # May be empty until open() has asked the server what it has.
    model: str
    # Where its models run. "cloud": at a vendor's, even if the address is a tunnel on this machine.
    # "self": on the user's machines, at no price by the token. "unknown": the address and the model's name decide.
    hosting: Literal["cloud", "self", "unknown"] = "unknown"
    # Its id in genai-prices. Without one, the host and the model's name decide.
    price_list = ""
    # For a provider that cannot list its models.
    how_to_find_models = "CodeLoop cannot list this provider's models. See its own documentation."
    # Why CodeLoop picked this provider; empty where a setting named it.
    chosen_because: str = ""
    # A regular expression for model names that can only mean this provider.
    own_models: str = ""
    # A prompt shorter than this many tokens is sent without looking up the context window.
    surely_fits = 3000
    # Whether the server may drop part of a long prompt without a word.
    cuts_silently = False

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.model = settings.model or self.default_model

    @property
    def has_grammars(self) -> bool:
        """Whether the server can hold a reply to any JSON schema, and not only to the hosted APIs' subset."""
        return self.remote_host is None

    def context_window(self, front_end: FrontEnd) -> int | None:
        """How many tokens the open model can hold, where the server says."""
        return None

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        """Why this provider should be used where none is named, if it should. Contacts no remote host."""
        return None

    def model_names(self) -> list[str]:
        """Those that a server on this machine lists, or else the one that is set. Asks nothing."""
        if not self.model:
            return []
        return [self.model]

    def list_models(self, front_end: FrontEnd) -> list[str] | None:
        """All that can be named with --model, or None where the provider cannot tell. It may ask for a key."""
        return None

    def checks(self, contact_remote: bool) -> list[Check]:
        """What would stand in a run's way, found without asking, downloading or generating."""
        return []

    @property
    @abstractmethod
    def remote_host(self) -> str | None:
        """The host that prompts go to, or None where they stay on this machine."""

    @property
    def leaves_this_machine(self) -> bool:
        """Whether a request, or signing in for one, is known to contact another host."""
        return self.remote_host is not None or self.hosting == "cloud"

    @abstractmethod
    def open(self, front_end: FrontEnd) -> Capabilities:
        """Get ready: ask for a key or a download, start a server, learn what the model can do."""

    @abstractmethod
    def reply(self, request: Request, on_text: Callable[[str], None], front_end: FrontEnd) -> Reply:
        """Stream one reply, calling on_text on this thread. Stop and interrupts abort the request."""

    def close(self) -> None:  # noqa: B027 - most providers hold nothing between requests
        """The run has ended, in whatever way. Must not raise."""


def tool_calling_check(capabilities: Capabilities) -> Check:
    if capabilities.tool_calling:
        return Check("tool calling", "ok", "on")
    advice = "For better results, name one that can with --model."
    return Check(
        "tool calling", "warning", f"This model cannot call tools natively, so it writes them as text. {advice}"
    )


def not_contacted(provider: Provider) -> Check:
    host = provider.remote_host or provider.name
    advice = (
        f"If you trust it, run again with `--provider {provider.name}`, and with `--base-url` if the file sets one."
    )
    return Check("server", "warning", f"{host} was not contacted, as this workspace's file chose it. {advice}")


def some_names(names: Sequence[str]) -> str:
    text = ", ".join(names[:5])
    if len(names) > 5:
        text += f" and {len(names) - 5} more"
    return one_line(text)
