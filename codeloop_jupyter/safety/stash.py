"""The safety stash: a commit of the working tree under refs/codeloop/, made without touching anything else."""

import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from ..errors import RefusedError
from ..process import Child
from .policy import is_likely_secret

MAX_UNTRACKED_FILE_BYTES = 1_000_000
MAX_UNTRACKED_FILES = 5000
_TIMEOUT_SECONDS = 30
# A repository's hooks and monitors are programs, and no card has shown them.
_QUIET_GIT = (
    "-c",
    f"core.hooksPath={os.devnull}",
    "-c",
    "core.fsmonitor=false",
    "-c",
    "core.splitIndex=false",
)
_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "CodeLoop"), ("EMAIL", "codeloop@localhost"))
}


def _git(folder: Path, check_stop: Callable[[], None], *arguments: str, **environment: str) -> str:
    argv = ["git", *_QUIET_GIT, "--literal-pathspecs", *arguments]
    with Child(argv, folder, environment=_IDENTITY | environment, stderr=subprocess.DEVNULL) as git:
        output = b"".join(git.output(_TIMEOUT_SECONDS, check_stop))
    if git.timed_out:
        raise RefusedError(f"`git {arguments[0]}` took too long")
    if git.exit_status:
        raise RefusedError(f"`git {arguments[0]}` failed")
    return os.fsdecode(output).rstrip("\n")


def in_repository(folder: Path) -> bool:
    return any((parent / ".git").exists() for parent in (folder, *folder.parents))


def create(folder: Path, run: str, check_stop: Callable[[], None]) -> str:
    """Commit the tracked files and the small untracked ones. Returns the new ref."""
    with tempfile.TemporaryDirectory() as scratch:
        index = Path(scratch, "index")
        listing = Path(scratch, "paths")
        real_index = folder / _git(folder, check_stop, "rev-parse", "--git-path", "index")
        if real_index.exists():
            shutil.copy2(real_index, index)

        def git(*arguments: str) -> str:
            return _git(folder, check_stop, *arguments, GIT_INDEX_FILE=str(index))

        untracked = [
            path
            for path in git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
            if (folder / path).is_file()
            and (folder / path).stat().st_size <= MAX_UNTRACKED_FILE_BYTES
            and not is_likely_secret(path)
        ]
        modified = git("ls-files", "-z", "--modified").split("\0")[:-1]
        paths = modified + untracked[:MAX_UNTRACKED_FILES]
        if paths:
            listing.write_bytes(os.fsencode("\0".join(paths)))
            git("add", "--force", f"--pathspec-from-file={listing}", "--pathspec-file-nul")
        head = git("rev-list", "--max-count=1", "--ignore-missing", "HEAD", "--")
        parent = ("-p", head) if head else ()
        commit = git("commit-tree", "--no-gpg-sign", *parent, "-m", f"Before CodeLoop run {run}", git("write-tree"))
        ref = f"refs/codeloop/{run}-{commit[:8]}"
        git("update-ref", ref, commit)
        return ref


def drop(folder: Path, ref: str) -> None:
    _git(folder, lambda: None, "update-ref", "-d", ref)


def restore_command(folder: Path, ref: str) -> str:
    return shlex.join(["git", "-C", str(folder), "restore", "--overlay", f"--source={ref}", "--", "."])
