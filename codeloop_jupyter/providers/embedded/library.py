"""The models on disk, and getting one that is not."""

import os
import shutil
import tempfile
from pathlib import Path

from ...errors import ProviderError
from ...events import FrontEnd, Question
from ...settings import home
from ...text import byte_size, one_line
from .child import run_job
from .names import HubName

ALTERNATIVES = "set ANTHROPIC_API_KEY or OPENAI_API_KEY, or start Ollama or LM Studio"
_STAGING_PREFIX = ".partial-"


def on_disk(model: str) -> Path | None:
    """The model's file, if it needs no download. Uses no network."""
    local = Path(os.path.expanduser(model))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    if os.path.isfile(local):  # noqa: PTH113 (Path.is_file raises for a name that is too long)
        return local.resolve()
    name = _hub_name(model)
    folder = _folder(name)
    files = name.gguf_files(path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf"))
    if not files:
        return None
    return folder / files[0]


def downloaded() -> list[str]:
    """The models that are kept, each as owner/repo/file.gguf."""
    names = []
    for folder in sorted((home() / "models").glob("[!.]*--*")):
        repo = folder.name.replace("--", "/", 1)
        files = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.gguf"))
        for file in files:
            if HubName(repo, file=file).gguf_files(files)[:1] == [file]:  # Of shards, only the first.
                names.append(f"{repo}/{file}")
    return names


def obtain(model: str, front_end: FrontEnd) -> Path:
    """The model's file, downloaded with the user's consent if need be."""
    path = on_disk(model)
    if path:
        return path
    name = _hub_name(model)
    plan = run_job("plan", vars(name), front_end)
    size = sum(plan["sizes"].values())
    _get_consent(model, size, plan["convert_to"], _folder(name), front_end)
    try:
        return _download(name, plan["sizes"], plan["revision"], plan["convert_to"], front_end)
    except OSError as error:
        raise ProviderError(
            f"{model} cannot be stored in {home()} ({error.strerror}). Set CODELOOP_HOME to another folder."
        ) from None


def _hub_name(model: str) -> HubName:
    name = HubName.parse(model)
    if name:
        return name
    raise ProviderError(
        f"{one_line(model, 200)} is neither a file nor a Hugging Face name. "
        "Give --model a .gguf path, owner/repo, owner/repo:QUANT or owner/repo/file.gguf."
    )


def _folder(name: HubName) -> Path:
    return home() / "models" / name.repo.lower().replace("/", "--")


def _get_consent(model: str, size: int, convert_to: str, folder: Path, front_end: FrontEnd) -> None:
    conversion = f" It is converted to {convert_to} GGUF, and the original is deleted." if convert_to else ""
    question = Question(
        f"Download {model} ({byte_size(size)})?",
        kind="confirm",
        explanation=f"It comes from Hugging Face once, and then runs on this machine, offline.{conversion} "
        f"It is kept in {folder}.",
        approve_label="Download",
        reject_label="Not now",
    )
    answer = front_end.ask(question)
    if not answer.approved:
        how = "" if answer.by_user else "agree to it once in JupyterLab or a terminal, "
        raise ProviderError(
            f"{model} ({byte_size(size)}) was not downloaded. "
            f"To get a model, {how}give --model a .gguf file, {ALTERNATIVES}."
        )


def _download(name: HubName, sizes: dict[str, int], revision: str, convert_to: str, front_end: FrontEnd) -> Path:
    folder = _folder(name)
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_downloads(folder.parent)
    needed = sum(sizes.values()) * (1.6 if convert_to else 1)
    if shutil.disk_usage(folder).free < needed:
        raise ProviderError(f"{name.repo} needs {byte_size(needed)} free in {home()}. Make room, or set CODELOOP_HOME.")
    prefix = f"{_STAGING_PREFIX}{os.getpid()}-"
    with tempfile.TemporaryDirectory(prefix=prefix, dir=folder.parent, ignore_cleanup_errors=True) as staging:
        run_job(
            "download",
            {"repo": name.repo, "revision": revision, "sizes": sizes, "folder": staging},
            front_end,
        )
        files = list(sizes)
        if convert_to:
            files = [f"{name.repo.partition('/')[2]}-{convert_to}.gguf"]
            run_job("convert", {"repo": name.repo, "folder": staging, "file": files[0], "quant": convert_to}, front_end)
        for file in files:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            Path(staging, file).replace(folder / file)
    return folder / files[0]


def _remove_abandoned_downloads(models: Path) -> None:
    """A kernel that is killed leaves its staging folder behind."""
    import psutil

    for staging in models.glob(f"{_STAGING_PREFIX}*"):
        owner = staging.name.split("-")[1]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(staging, ignore_errors=True)
