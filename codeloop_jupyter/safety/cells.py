"""Changes one notebook cell: in the browser's live model where the notebook is open, else in its file."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import RefusedError
from ..events import FileDiff
from ..host import Document, Host, Json
from .diffs import cell_diff
from .files import MAX_JOURNALLED_BYTES, FileState, read_state
from .journal import Journal
from .notebooks import cells_of, handle, with_cells
from .workspace import Workspace


def find_cell(cells: Sequence[Json], cell_id: str) -> Json | None:
    return next((cell for cell in cells if cell["id"] == cell_id), None)


def content(cell: Json | None) -> Json | None:
    """What a preview shows of a cell, and so what must not have changed since."""
    return cell and {"cell_type": cell["cell_type"], "source": cell["source"]}


@dataclass(frozen=True)
class CellWrite:
    path: str
    cell_id: str
    before: Json | None
    after: Json | None
    tool: str
    asked_as: tuple[str, ...]
    # Where an inserted cell goes: below this one or, where that has gone, at the index.
    below: str = ""
    index: int = 0

    @property
    def key(self) -> str:
        return f"{self.path} · cell {handle(self.cell_id)}"

    def then(self, later: "CellWrite") -> "CellWrite":
        return replace(self, after=later.after, asked_as=(*self.asked_as, *later.asked_as))

    def diff(self) -> FileDiff:
        return cell_diff(self.key, self.before, self.after)

    def position(self, cells: Sequence[Json]) -> int:
        ids = [cell["id"] for cell in cells]
        if self.cell_id in ids:
            return ids.index(self.cell_id)
        return ids.index(self.below) + 1 if self.below in ids else min(self.index, len(ids))

    def result(self, current: Json | None) -> Json | None:
        """The cell as this write leaves it. Its metadata and outputs stay, where its type allows."""
        if self.after is None:
            return None
        if current and current["cell_type"] == self.after["cell_type"]:
            return current | {"source": self.after["source"]}
        blank: Json = {"outputs": [], "execution_count": None} if self.after["cell_type"] == "code" else {}
        return {"metadata": current.get("metadata", {}) if current else {}} | blank | self.after | {"id": self.cell_id}

    def applied_to(self, cells: Sequence[Json]) -> list[Json]:
        current, index = find_cell(cells, self.cell_id), self.position(cells)
        result = self.result(current)
        return [*cells[:index], *([result] if result else []), *cells[index + bool(current) :]]


def open_notebook(host: Host, workspace: Workspace, path: str) -> Document | None:
    document = host.documents().get(workspace.root / path)
    return document if document and document.is_notebook else None


def read_cells(host: Host, workspace: Workspace, path: str, whole: str = "") -> list[Json]:
    """As the user sees them, unsaved edits included."""
    if document := open_notebook(host, workspace, path):
        return document.cells(whole)
    try:
        return cells_of(read_state(workspace.locate(path), MAX_JOURNALLED_BYTES))
    except RefusedError as error:
        raise RefusedError(f"{path} cannot be read: {error}") from None


def _check_unchanged(write: CellWrite, cells: Sequence[Json]) -> Json | None:
    current = find_cell(cells, write.cell_id)
    if content(current) != content(write.before):
        raise RefusedError(f"{write.key} changed after the preview, so nothing was written")
    return current


def write_cell(journal: Journal, run: int, host: Host, workspace: Workspace, write: CellWrite) -> int:
    """Returns the journal entry's id."""
    document = host.documents().get(workspace.root / write.path)
    if document and document.is_notebook:
        return _write_live(journal, run, document, write)
    if document and document.has_unsaved_edits:  # Open as JSON, in the text editor.
        document.save()
    state = read_state(workspace.locate(write.path), MAX_JOURNALLED_BYTES)
    cells = cells_of(state)
    _check_unchanged(write, cells)
    entry = journal.write(run, write.tool, workspace, write.path, state, with_cells(state, write.applied_to(cells)))
    if document:
        document.reload()
    return entry


def _write_live(journal: Journal, run: int, document: Document, write: CellWrite) -> int:
    cells = document.cells(whole=write.cell_id)
    current, index = _check_unchanged(write, cells), write.position(cells)
    result, place = write.result(current), {"below": cells[index - 1]["id"] if index else "", "index": index}
    with journal.store.transaction(durable=True):
        states = [
            FileState(json.dumps({"cell": cell, **place}).encode()) if cell else None for cell in (current, result)
        ]
        before, after = map(journal.keep, states)
        # Stays uncertain if the browser never answers.
        entry = journal.record(run, write.tool, write.path, before, after, state="uncertain", cell=write.cell_id)
    done = document.change_cell(write.cell_id, content(current), result, index)
    journal.store.rows("UPDATE entries SET state = ? WHERE id = ?", "applied" if done else "not-applied", entry)
    if not done:
        raise RefusedError(f"{write.key} changed after the preview, or is read-only, so nothing was written")
    return entry
