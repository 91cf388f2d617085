"""Commands that install packages for the running interpreter.

A hint never names this distribution. It is on no index, so its name there could be a stranger's package.
"""

import json
import shutil
import sys
from dataclasses import dataclass
from importlib import metadata
from importlib.util import find_spec

from .quoting import quote


def install_command(*arguments: str) -> str:
    """Takes requirements and pip's options."""
    python = quote(sys.executable)
    words = " ".join(map(_for_any_shell, arguments))
    if find_spec("pip"):
        return f"{python} -m pip install {words}"
    if shutil.which("uv"):
        return f"uv pip install --python {python} {words}"
    return f"{python} -m ensurepip && {python} -m pip install {words}"


def _for_any_shell(argument: str) -> str:
    """Double quotes keep `>` and brackets from sh, cmd and PowerShell alike."""
    return f'"{argument}"' if set(argument) & set("<>[") else argument


def own_requirement() -> str:
    """What to install in another environment to get this very build. Empty where its origin was not recorded."""
    origin = json.loads(metadata.distribution("codeloop-jupyter").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return str(origin.get("url", ""))


@dataclass(frozen=True)
class Extra:
    """Optional packages: the modules that show them to be there, and their requirements as pyproject.toml has them."""

    modules: tuple[str, ...]
    requirements: tuple[str, ...]

    def is_installed(self) -> bool:
        try:
            return all(find_spec(module) for module in self.modules)
        except ModuleNotFoundError:  # The parent of a dotted name is missing.
            return False

    def install_command(self) -> str:
        return install_command(*self.requirements)
