"""Keeps the files that are open in the browser in step with writes, and their unsaved edits safe."""

from collections.abc import Iterable

from ..errors import RefusedError
from ..host import Document, Host
from ..text import decode, with_newlines
from .actions import FileWrite
from .files import FileState, read_state
from .workspace import Workspace


def _text(state: FileState | None) -> str | None:
    return with_newlines(decode(state.data).text) if state else None


class Editors:
    def __init__(self, host: Host, workspace: Workspace) -> None:
        self._host, self._workspace = host, workspace

    def _open(self) -> dict[str, Document]:
        root = self._workspace.root
        return {
            self._workspace.relative(at): doc for at, doc in self._host.documents().items() if at.is_relative_to(root)
        }

    def _among(self, paths: Iterable[str]) -> list[Document]:
        wanted = set(paths)
        return [document for path, document in self._open().items() if path in wanted] if wanted else []

    def unsaved_text_files(self) -> list[str]:
        return [
            path for path, document in self._open().items() if document.has_unsaved_edits and not document.is_notebook
        ]

    def save(self, paths: Iterable[str]) -> None:
        for document in self._among(paths):
            if document.has_unsaved_edits:
                document.save()

    def reload(self, paths: Iterable[str]) -> None:
        for document in self._among(paths):
            document.reload()

    def saved_before(self, write: FileWrite) -> FileState | None:
        """Save the unsaved text that a write was prepared on. Returns the state that the write replaces."""
        document = next(iter(self._among([write.path])), None)
        if not (document and document.has_unsaved_edits):
            return write.before
        if document.text().removeprefix("\ufeff") != _text(write.before):
            raise RefusedError(f"{write.path} changed after the preview, so nothing was written")
        document.save()
        # The editor decides the exact bytes.
        saved = read_state(self._workspace.locate(write.path))
        return saved if _text(saved) == _text(write.before) else write.before
