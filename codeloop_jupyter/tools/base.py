"""A tool is its typed arguments, a risk level, and a way to prepare what it would do."""

import functools
import inspect
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict

from ..errors import RefusedError
from ..events import FrontEnd
from ..host import Host
from ..messages import ToolSpec
from ..redaction import MARKER, redact
from ..safety.actions import Action, Outcome
from ..safety.gate import Gate
from ..safety.policy import Risk
from ..safety.proposals import Write, WriteGroup
from ..safety.workspace import Workspace
from ..settings import Settings

MAX_RESULT_BYTES = 50_000
_LONGEST_LIMIT_IN_SCHEMA = 500


class NoChangeError(RefusedError):
    """The file already is as the write would leave it, so what follows the write may go ahead."""


@dataclass
class ToolContext:
    """What the tools of one run work with: its gate, and what the run has loaded and prepared so far."""

    gate: Gate
    # For each setting that is not at its default, where it came from.
    setting_sources: dict[str, str]
    # Whether results go to a model on another machine.
    remote_model: bool = False
    # The tools that the model is offered, by name. It grows as groups are loaded.
    loaded: "dict[str, type[Tool]]" = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    # The turn's writes so far, by their key. Later writes are prepared on top of them.
    pending: dict[str, Write] = field(default_factory=dict)
    # Whether the model has been sent a redacted text, which it might copy.
    has_seen_redactions: bool = False
    # Left by a tool that is stopped half-way and has something to tell the model, such as its output so far.
    stopped_outcome: Outcome | None = None

    @property
    def workspace(self) -> Workspace:
        return self.gate.workspace

    @property
    def settings(self) -> Settings:
        return self.gate.settings

    @property
    def host(self) -> Host:
        return self.gate.host

    @property
    def front_end(self) -> FrontEnd:
        return self.gate.front_end

    @property
    def folder(self) -> PurePosixPath:
        """Where the user works, relative to the workspace. The root, where that is outside it."""
        folder = self.host.folder().resolve()
        if folder.is_relative_to(self.workspace.root):
            return PurePosixPath(self.workspace.relative(folder))
        return PurePosixPath()

    def check_stop(self) -> None:
        self.front_end.check_stop()

    @property
    def shares_data(self) -> bool:
        """False where a result may hold only shapes, types and counts, and no data values."""
        return self.settings.share_data or not self.remote_model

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

    @abstractmethod
    def prepare(self, context: ToolContext) -> Action | Write | WriteGroup:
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
        if "$defs" in schema:
            parameters["$defs"] = schema["$defs"]
        return ToolSpec(cls.name, " ".join(inspect.cleandoc(cls.__doc__ or "").split()), parameters)


@dataclass(frozen=True)
class ToolGroup:
    """Tools that are offered together. The prompt file `group_NAME.txt`, if there is one, comes with them."""

    name: str
    # A few words, for the line that names the groups that are not loaded.
    summary: str
    # May start servers, so it is called only to load the group.
    tools: Callable[[ToolContext], Sequence[type[Tool]]]
    # Whether a run starts with the group. Called for every run, so it must be quick.
    fits: Callable[[ToolContext], bool]
    # Whether the group can be loaded at all here.
    available: Callable[[ToolContext], bool] = lambda context: True
    # False for a group that loads itself when it is needed, and that load_tools does not name.
    is_advertised: bool = True


def _compact(schema: dict[str, Any]) -> dict[str, Any]:
    """Drop what costs tokens and tells a model nothing, and `or null`, as some servers choke on unions."""
    choices = [entry for entry in schema.get("anyOf", ()) if entry.get("type") != "null"]
    if len(choices) > 1:
        return {key: value for key, value in schema.items() if key != "title"}
    if choices:
        schema = choices[0] | schema
    schema = {key: value for key, value in schema.items() if key not in ("title", "anyOf") and value is not None}
    if schema.get("default") is False:
        del schema["default"]
    if schema.get("minLength") == 1:
        del schema["minLength"]
    # llama.cpp spells a limit out in its grammar, and gives up on a long one.
    if schema.get("maxLength", 0) > _LONGEST_LIMIT_IN_SCHEMA:
        del schema["maxLength"]
    return schema
