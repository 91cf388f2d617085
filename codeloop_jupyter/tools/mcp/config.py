"""One entry of `mcpServers`, as other clients spell it too."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from ...errors import UsageError
from ...redaction import remember_secret

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?}")
_SECRET_NAME = re.compile("key|secret|token|passw|auth|credential|cookie", re.IGNORECASE)
_TYPES = ("", "stdio", "http", "streamablehttp")
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class ServerConfig(BaseModel):
    """How to start or reach one server."""

    # Other clients' keys, such as `autoApprove`, mean nothing here.
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    command: str = ""
    args: list[str] = []
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = Field("", validation_alias=AliasChoices("url", "serverUrl", "httpUrl"))
    headers: dict[str, str] = {}
    # Seconds for one call, and seconds that a run waits for the server to start.
    timeout: float = Field(60, gt=0)
    startup_timeout: float = Field(10, ge=0)

    @field_validator("env", "headers", mode="before")
    @classmethod
    def _spell_booleans(cls, value: object) -> object:
        if not isinstance(value, dict):
            return value
        return {key: str(item).lower() if isinstance(item, bool) else item for key, item in value.items()}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if re.sub("[-_]", "", self.type.lower()) not in _TYPES:
            raise ValueError(f"its type is {self.type}, and CodeLoop speaks stdio and streamable HTTP")
        if "${input:" in str((self.args, self.env, self.url, self.headers)):
            raise ValueError("CodeLoop does not ask for ${input:…}. Use an environment variable, as in ${NAME}")
        if bool(self.command) == bool(self.url):
            raise ValueError("it needs either a `command` or a `url`")
        if self.url and not (urlsplit(self.url).scheme in ("http", "https") and self.host):
            raise ValueError("its url should look like https://example.com/mcp")
        return self

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def is_on_this_machine(self) -> bool:
        return not self.url or self.host in _LOOPBACK


def _expanded(value: Any, variables: Mapping[str, str]) -> Any:
    def filled(match: re.Match[str]) -> str:
        found = variables.get(match[1], match[2])
        if found is None:
            raise UsageError(f"the environment variable {match[1]} is not set")
        return found or match[2] or ""

    if isinstance(value, dict):
        return {key: _expanded(item, variables) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_expanded(item, variables) for item in value]
    if isinstance(value, str):
        return _VARIABLE.sub(filled, value)
    return value


def read_config(entry: Mapping[str, Any], root: Path) -> ServerConfig:
    try:
        config = ServerConfig.model_validate(_expanded(dict(entry), {**os.environ, "workspaceFolder": str(root)}))
    except ValidationError as error:
        problem = error.errors()[0]  # Without its input, which may be a key.
        place = ".".join(map(str, problem["loc"]))
        raise UsageError(f"{place}: {problem['msg']}".lstrip(": ").replace("Value error, ", "")) from None
    for name, value in (*config.env.items(), *config.headers.items()):
        if _SECRET_NAME.search(name):
            remember_secret(value.rpartition(" ")[2])
    return config
