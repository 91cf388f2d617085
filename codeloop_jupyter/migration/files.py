"""Opens the files that a user names, with an error that says what is wrong."""

import os
from pathlib import Path

from ..errors import RefusedError, UsageError
from ..text import byte_size, decode


def existing_file(given: "str | os.PathLike[str]") -> Path:
    path = Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - never raises
    if not os.path.lexists(path):
        raise UsageError(f"{given} does not exist.")
    if not os.path.isfile(path):  # noqa: PTH113 - never raises
        raise UsageError(f"{given} is not a file.")
    if not os.access(path, os.R_OK):
        raise UsageError(f"You have no permission to read {given}.")
    return path


def read_text(given: "str | os.PathLike[str]", max_bytes: int) -> str:
    path = existing_file(given)
    if path.stat().st_size > max_bytes:
        raise UsageError(f"{path.name} is over the limit of {byte_size(max_bytes)}.")
    try:
        return decode(path.read_bytes()).text
    except RefusedError as error:
        raise UsageError(f"{path.name} cannot be read: {error}.") from None


def stamp(path: Path) -> tuple[int, int]:
    """A file's size and time, which differ once it has changed."""
    status = path.stat()
    return status.st_size, status.st_mtime_ns
