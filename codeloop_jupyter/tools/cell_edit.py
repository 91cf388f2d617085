"""A notebook on its way to having a cell changed."""

import secrets

from ..errors import RefusedError
from ..host import Json
from ..safety.cells import CellWrite, content, read_cells
from ..safety.notebooks import is_notebook
from ..text import with_newlines
from .base import ToolContext
from .elision import refuse_elision
from .matching import NoMatchError, replace_once


def notebook_path(context: ToolContext, path: str | None) -> str:
    """The given path, or else that of the user's own notebook."""
    if not path:
        own = (context.host.folder() / context.host.notebook()).resolve()
        if not is_notebook(own.name) or not own.is_relative_to(context.workspace.root):
            raise RefusedError("needs a path: no notebook of this workspace is attached to the kernel")
        path = context.workspace.relative(own)
    if not is_notebook(context.resolve(path)[1]):
        raise RefusedError(f"{path} is not a notebook (.ipynb)")
    return path


class NotebookFile:
    """The notebook as the turn's earlier writes leave it."""

    def __init__(self, context: ToolContext, asked_as: str, tool: str) -> None:
        self._context, self._asked_as, self._tool = context, asked_as, tool
        self.location, self.path = context.resolve(asked_as)
        self.cells = read_cells(context.host, context.workspace, self.path)
        for write in context.pending.values():
            if isinstance(write, CellWrite) and write.path == self.path:
                self.cells = write.applied_to(self.cells)

    def inserted(self, index: int, cell_type: str, source: str) -> CellWrite:
        self._context.refuse_redacted(source)
        cell = {"cell_type": cell_type, "source": with_newlines(source).rstrip("\n")}
        below = self.cells[index - 1]["id"] if index else ""
        return CellWrite(self.path, secrets.token_hex(4), None, cell, self._tool, (self._asked_as,), below, index)

    def replaced(self, index: int, cell_type: str | None, source: str) -> CellWrite:
        old = self.cells[index]
        self._context.refuse_redacted(source, old["source"])
        refuse_elision(old["source"], source)
        source = with_newlines(source).rstrip("\n") + "\n" * old["source"].endswith("\n")
        new = {"cell_type": cell_type or old["cell_type"], "source": source}
        if new == content(old):
            raise RefusedError("this would leave the cell exactly as it is")
        return self._changed(old, new)

    def deleted(self, index: int) -> CellWrite:
        return self._changed(self.cells[index], None)

    def edited(self, search: str, replacement: str) -> CellWrite:
        """file_edit, on the one cell that holds the search text."""
        found = {}
        for index, cell in enumerate(self.cells):
            if cell["id"] != self._context.host.running_cell():
                try:
                    found[index] = replace_once(cell["source"] + "\n", search, replacement)
                except NoMatchError:
                    continue
        if len(found) != 1:
            where = f"cells {', '.join(str(index + 1) for index in found)}" if found else "no cell"
            raise RefusedError(f"the search text is in {where} of {self.path}. It must be in the source of exactly one")
        ((index, source),) = found.items()
        return self.replaced(index, None, source)

    def _changed(self, old: Json, new: Json | None) -> CellWrite:
        if old["id"] == self._context.host.running_cell():
            raise RefusedError("that cell is the one that runs you, so it cannot be changed now")
        return CellWrite(self.path, old["id"], content(old), new, self._tool, (self._asked_as,))
