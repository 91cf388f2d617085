"""The boundary that a model's paths may not cross."""

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from ..errors import RefusedError
from ..settings import home
from ..text import one_line

MAX_PATH_LENGTH = 1024
MAX_PATH_DEPTH = 64


def find_root(folder: Path, ceiling: Path | None = None) -> Path:
    """The git root above `folder`, but never above `ceiling`; else `folder` itself."""
    folder = folder.resolve()
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    if ceiling is None:
        return root
    ceiling = ceiling.resolve()
    if root.is_relative_to(ceiling):
        return root
    if folder.is_relative_to(ceiling):
        return ceiling
    return folder


@dataclass(frozen=True)
class Workspace:
    """The folder that a run works in."""

    # Absolute, with links resolved.
    root: Path

    @property
    def holds_home_folder(self) -> bool:
        return Path.home().resolve().is_relative_to(self.root)

    def relative(self, location: Path) -> str:
        return location.relative_to(self.root).as_posix()

    def resolve(self, path: str) -> Path:
        """Where a model's path really leads, after following every link."""
        self._check_form(path)
        return self._inside(self.root / path, path)

    def resolve_entry(self, path: str) -> Path:
        """Like resolve(), but where the path names a link, the link itself."""
        self._check_form(path)
        location = self.root / path
        if location.is_symlink():
            return self._inside(location.parent, path) / location.name
        return self._inside(location, path)

    def _check_form(self, path: str) -> None:
        if len(path) > MAX_PATH_LENGTH or path.count("/") > MAX_PATH_DEPTH:
            raise RefusedError(f"a path may have {MAX_PATH_LENGTH} characters and {MAX_PATH_DEPTH} levels")
        if one_line(path) != path:
            raise RefusedError(f"the path {one_line(path)} holds control characters")
        if PureWindowsPath(path).anchor or path.startswith("~/") or path == "~":
            raise RefusedError(f"{path} is absolute. {self._relative_form(path)}")
        if ".." in re.split(r"[/\\]", path):
            raise RefusedError(f"{path} contains '..'. {self._relative_form(path)}")
        if os.name == "nt" and (":" in path or re.search(r"[^./\\][. ]+([/\\]|$)", path)):
            raise RefusedError(f"{path} is not a plain Windows file name")

    def locate(self, path: str) -> Path:
        """Where a journalled path is. Its last part is not followed, as the entry may be about a link."""
        relative = PurePosixPath(path)
        folder = self.root / relative.parent
        if self._inside(folder, path) != folder:
            raise RefusedError(f"a folder of {path} has become a link")
        return folder / relative.name

    def _inside(self, location: Path, path: str) -> Path:
        real = Path(os.path.realpath(location))
        if not real.is_relative_to(self.root):
            raise RefusedError(f"{path} leads outside the workspace through a link")
        # Case is ignored, as it is by the file systems of macOS and Windows.
        if Path(str(real).casefold()).is_relative_to(str(home()).casefold()):
            raise RefusedError(f"{path} is in CodeLoop's own folder, which is closed to tools")
        return real

    def _relative_form(self, path: str) -> str:
        real = Path(os.path.realpath(self.root / os.path.expanduser(path)))  # noqa: PTH111 - never raises
        if real.is_relative_to(self.root) and "\\" not in self.relative(real):
            return f"Use the path relative to the workspace: {self.relative(real)}"
        return "Only paths inside the workspace, relative to it, are allowed."
