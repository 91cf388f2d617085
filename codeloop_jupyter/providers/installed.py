"""What Ollama and LM Studio share: a server of the user's, with a list of installed models."""

import re
from abc import abstractmethod
from dataclasses import dataclass

from ..errors import ProviderError
from ..events import FrontEnd
from ..settings import Settings
from .background import Unattended
from .base import Capabilities
from .endpoint import Endpoint
from .http_provider import LOOK_UP_SECONDS, HttpProvider

# A server on this machine that takes longer to list its models does not count as running.
PROBE_SECONDS = 1.0
_SCALES = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}


@dataclass(frozen=True)
class InstalledModel:
    """A model that the server has on its disk."""

    name: str
    capabilities: Capabilities
    loaded: bool = False
    # Tokens of context: what the model was trained for in Ollama, and what it is loaded with in LM Studio.
    context: int | None = None


class InstalledModels(HttpProvider):
    """A provider that picks the best of its server's models, where none is named."""

    url_variable: str
    if_empty: str
    hosting = "self"
    has_grammars = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, self._endpoint(settings))

    @abstractmethod
    def _endpoint(self, settings: Settings) -> Endpoint: ...

    @abstractmethod
    def _names(self, front_end: FrontEnd, seconds: float) -> list[str]:
        """The models on the server's own machine."""

    @abstractmethod
    def _candidates(self, front_end: FrontEnd) -> list[InstalledModel]:
        """The model that the settings name, or else all that can chat."""

    @classmethod
    def detect(cls, settings: Settings) -> str | None:
        try:
            provider = cls(settings)
            if provider.endpoint.remote_host:
                return f"{cls.url_variable} is set"
            names = provider._names(Unattended(), PROBE_SECONDS)
            if not (provider.model or provider._candidates(Unattended())):
                return None
        except ProviderError:
            return None
        # A name such as owner/repo that this server lacks may be another's, or on Hugging Face.
        meant_for_another = "/" in provider.model and not {provider.model, f"{provider.model}:latest"} & {*names}
        if not names or meant_for_another:
            return None
        return f"{provider.endpoint.label} is running"

    def model_names(self) -> list[str]:
        if self.endpoint.remote_host:
            return super().model_names()
        return self._names(Unattended(), PROBE_SECONDS)

    def list_models(self, front_end: FrontEnd) -> list[str]:
        return self._names(front_end, LOOK_UP_SECONDS)

    def _verify(self, front_end: FrontEnd) -> None:
        """_inspect has asked the server about the model already."""

    def _inspect(self, front_end: FrontEnd) -> Capabilities:
        candidates = self._candidates(front_end)
        if not candidates and self.model:
            raise self._no_such_model(self.list_models(front_end))
        if not candidates:
            raise ProviderError(f"{self.endpoint.label} has no model that can chat. {self.if_empty}")
        self._chosen = max(candidates, key=_merit)
        self.model = self._chosen.name
        return self._chosen.capabilities


def _merit(model: InstalledModel) -> tuple[bool, ...]:
    return (
        model.loaded,
        model.capabilities.tool_calling,
        not model.capabilities.weak,
        "code" in model.name.lower(),
    )


def parameter_count(size: str) -> float | None:
    """Reads a size such as "361.8M" or "26B-A4B"."""
    found = re.match(r"(\d+(?:\.\d+)?)([KMBT])", size.upper())
    if found is None:
        return None
    return float(found[1]) * _SCALES[found[2]]
