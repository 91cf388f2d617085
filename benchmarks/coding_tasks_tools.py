"""The command line that gives one task to CodeLoop, and the one that gives it to Aider."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

AIDER = Path(__file__).parents[1] / ".cache/aider/bin/aider"
# For each provider, Aider's prefix for its models and the variable that holds its address.
AIDER_PROVIDERS = {
    "ollama": ("ollama_chat", "OLLAMA_API_BASE"),
    "openai": ("openai", "OPENAI_API_BASE"),
    "lmstudio": ("openai", "OPENAI_API_BASE"),
    "claude": ("anthropic", "ANTHROPIC_API_BASE"),
}
_AIDER_FLAGS = (
    # Nothing but the model is contacted.
    "--no-analytics --no-check-update --no-show-release-notes --no-show-model-warnings --no-detect-urls "
    # No tokens go on a repository map or on commit messages, and every reply reports its usage.
    "--no-git --map-tokens 0 --no-stream "
    "--yes-always --no-suggest-shell-commands --no-pretty --no-fancy-input --timeout 7200"
)


@dataclass(frozen=True)
class Model:
    provider: str
    name: str | None
    url: str | None
    ollama_options: dict[str, Any]

    def setup(self) -> str:
        return f"{self.provider}:{self.name} {json.dumps(self.ollama_options)}"


@dataclass(frozen=True)
class Launch:
    command: list[str]
    environment: dict[str, str]


def codeloop(model: Model, prompt: str, files: list[str], home: Path) -> Launch:
    """CodeLoop gets the prompt alone, and finds the files itself."""
    flags = {"--provider": model.provider, "--model": model.name, "--base-url": model.url, "--approval": "auto-all"}
    given = [word for flag, value in flags.items() if value for word in (flag, value)]
    command = [sys.executable, "-m", "codeloop_jupyter", "run", "--json", "--workspace", ".", *given, "--", prompt]
    return Launch(command, {"CODELOOP_HOME": str(home)})


def aider(model: Model, prompt: str, files: list[str], home: Path) -> Launch:
    """Aider gets the files added to its chat, as in its own benchmark."""
    prefix, url_variable = AIDER_PROVIDERS[model.provider]
    name = f"{prefix}/{model.name}"
    # Aider downloads a list of models unless it finds this one described.
    metadata = home / "metadata.json"
    metadata.write_text(json.dumps({name: {"litellm_provider": prefix, "mode": "chat"}}))
    own_files = ["--model-metadata-file", str(metadata), "--chat-history-file", str(home / "chat.md")]
    environment = {
        "HOME": str(home),
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "HF_HUB_OFFLINE": "1",
        "OPENAI_API_KEY": os.environ.get("OPENAI_API_KEY", "none"),
        url_variable: str(model.url),
    }
    return Launch(
        [str(AIDER), *_AIDER_FLAGS.split(), *own_files, "--model", name, "--message", prompt, *files], environment
    )


TOOLS = {"codeloop": codeloop, "aider": aider}
