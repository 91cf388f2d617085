"""When the gate must ask: the approval table, and the paths that always need a person."""

import fnmatch
import re
import site
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal

from ..settings import Settings

Risk = Literal["read", "local-write", "shell", "kernel-code", "mcp", "org-write", "destructive"]

# Each name is matched against every part of a path, in any letter case.
SECRET_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "*.ppk", "*.kdbx", "*.tfstate"),
    *("id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", ".git-credentials", ".databrickscfg"),
    *(".sf", ".sfdx", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker"),
    *("credentials", "credentials.json", "secrets.json", "secrets.toml", "secrets.yaml", "secrets.yml"),
)
_SECRET_TEMPLATES = (".env.example", ".env.sample", ".env.template")

_RUNS_LATER = (
    *(".git", ".gitconfig", ".gitattributes", ".gitmodules", ".githooks", ".husky", ".hg", "codeloop.toml"),
    *(".bashrc", ".bash_*", ".profile", ".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout", ".cshrc"),
    *(".tcshrc", ".kshrc", "*.fish", "*profile.ps1", ".config", ".local", "launchagents"),
    *(".ipython", "ipython_*config.*", "profile_default", ".jupyter", "jupyter_*config.*", "kernel.json"),
    *("sitecustomize.py", "usercustomize.py", "*.pth", "site-packages", ".pythonrc*", ".venv"),
    *(".github", ".gitlab-ci.yml", ".gitlab", ".ci", ".circleci", ".buildkite", ".travis.yml", "jenkinsfile"),
    *("azure-pipelines*.yml", "bitbucket-pipelines.yml", ".drone.yml", "appveyor.yml", "cumulusci.yml"),
    *(".pre-commit-config.yaml", ".vscode", ".idea", ".devcontainer", ".mcp.json"),
)


def _any_of(names: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, names)), re.IGNORECASE)


_SECRET = _any_of(SECRET_NAMES)
_STARTUP = _any_of(_RUNS_LATER)


def is_likely_secret(path: str) -> bool:
    parts = path.replace("\\", "/").split("/")
    if parts[-2:] == [".git", "config"]:  # Remote addresses in it often carry a token.
        return True
    return any(_SECRET.match(part) and part not in _SECRET_TEMPLATES for part in parts)


def read_warnings(*names_of_one_file: str) -> tuple[str, ...]:
    """Why reading this file needs a person in every mode. Pass its name as given and as resolved."""
    for path in names_of_one_file:
        if is_likely_secret(path):
            return (f"{path} is likely to hold secrets.",)
    return ()


def write_warnings(*names_of_one_file: str) -> tuple[str, ...]:
    for path in names_of_one_file:
        if any(map(_STARTUP.match, path.replace("\\", "/").split("/"))):
            return (f"{path} can run code later, or change CodeLoop's rules.",)
    return read_warnings(*names_of_one_file)


def shadow_warnings(location: Path) -> tuple[str, ...]:
    """Python looks in the current folder before site-packages, so a file there can pose as a library."""
    module = location.parent if location.name == "__init__.py" else location
    if location.suffix != ".py" or module.parent != Path.cwd().resolve():
        return ()
    if not PathFinder.find_spec(module.stem, [*site.getsitepackages(), site.getusersitepackages()]):
        return ()
    return (f"Python would run this file in place of the installed package {module.stem}.",)


def must_ask(risk: Risk, settings: Settings, *, remembered: bool = False) -> bool:
    if risk == "read":
        return settings.approval == "manual"
    if risk == "local-write":
        return settings.force_approvals or not (remembered or settings.approval == "auto-all")
    return True


def batches_writes(settings: Settings) -> bool:
    return settings.approval in ("auto-reads-batched-writes", "auto-all")
