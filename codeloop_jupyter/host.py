"""The live Python session around a run. This base is a plain process, which has none to speak of."""

from collections.abc import Iterable
from pathlib import Path


class Host:
    def folder(self) -> Path:
        """Where the user works: the notebook's folder, or the current one."""
        return Path.cwd()

    def server_root(self) -> Path | None:
        return None

    def notebook(self) -> str:
        """The notebook's file, where there is one."""
        return ""

    def imported_modules(self, files: Iterable[Path]) -> list[str]:
        """The modules that the user's session has imported from these files."""
        return []

    def reload(self, module: str) -> None:
        raise NotImplementedError
