"""A tool is its typed arguments, a risk level, and a way to prepare what it would do."""

import functools
import inspect
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from ..errors import RefusedError
from ..host import Host
from ..messages import ToolSpec
from ..safety.actions import Action, FileWrite
from ..safety.policy import Risk
from ..safety.redaction import MARKER, redact
from ..safety.workspace import Workspace
from ..settings import Settings

MAX_RESULT_BYTES = 50_000


@dataclass
class ToolContext:
    workspace: Workspace
    settings: Settings
    host: Host
    check_stop: Callable[[], None]
    # The turn's writes so far, by path. Later writes are prepared on top of them.
    pending: dict[str, FileWrite] = field(default_factory=dict)
    # Whether the model has been sent a redacted text, which it might copy.
    has_seen_redactions: bool = False

    def resolve(self, path: str) -> tuple[Path, str]:
        """A model's path as a real location, and relative to the workspace."""
        location = self.workspace.resolve(path)
        return location, self.workspace.relative(location)

    def refuse_redacted(self, new: str, old: str = "") -> None:
        if new.count(MARKER) > old.count(MARKER) and (self.has_seen_redactions or redact(old) != old):
            raise RefusedError(
                f"{MARKER} stands for a secret that you were not shown, and must not take its place. "
                "Use file_edit on the other lines only"
            )


class Tool(BaseModel):
    """An instance is one validated call. The class's docstring is its description for the model."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: ClassVar[str]
    risk: ClassVar[Risk]
    group: ClassVar[str] = "workspace"

    @abstractmethod
    def prepare(self, context: ToolContext) -> Action | FileWrite:
        """Work out what would happen, changing nothing. Raises RefusedError where it cannot be done."""

    @classmethod
    def why_unavailable(cls, settings: Settings) -> str:
        return ""

    @classmethod
    @functools.cache
    def spec(cls) -> ToolSpec:
        schema = cls.model_json_schema()
        properties = {name: _compact(entry) for name, entry in schema["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
        return ToolSpec(cls.name, " ".join(inspect.cleandoc(cls.__doc__ or "").split()), parameters)


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop titles and `or null`: they cost tokens, and some servers choke on unions."""
    choice: dict[str, Any] = next((entry for entry in schema.get("anyOf", ()) if entry.get("type") != "null"), {})
    return {k: v for k, v in (choice | schema).items() if k not in ("title", "anyOf") and v is not None}
