from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..redaction import redact
from ..safety.actions import FileWrite
from ..safety.cells import CellWrite
from ..safety.notebooks import is_notebook
from ..safety.policy import Risk, must_ask, read_warnings
from ..text import with_newlines
from .base import Tool, ToolContext
from .cell_edit import NotebookFile
from .elision import refuse_elision
from .matching import NoMatchError, nearest, replace_once
from .textfile import TextFile, no_such_file


class FileEdit(Tool):
    """Replace one piece of a file. `search` must be copied from the file and occur in it exactly once."""

    name: ClassVar[str] = "file_edit"
    risk: ClassVar[Risk] = "local-write"

    path: str
    search: str = Field(min_length=1)
    replace: str

    def prepare(self, context: ToolContext) -> FileWrite | CellWrite:
        search, replacement = with_newlines(self.search), with_newlines(self.replace)
        refuse_elision(search, replacement)
        if is_notebook(context.resolve(self.path)[1]):
            return NotebookFile(context, self.path, self.name).edited(search, replacement)
        file = TextFile(context, self.path)
        if file.state is None:
            raise no_such_file(file.location, file.path)
        if file.is_withheld:  # Whether a search matches would tell the model what the file holds.
            raise RefusedError(f"{file.path} is a data file, and share_data is false")
        try:
            text = replace_once(file.text, search, replacement)
        except NoMatchError:
            context.refuse_redacted(search, file.text)
            # Quoting the file is reading it, which may need approval.
            needs_approval = read_warnings(self.path, file.path) or must_ask("read", context.settings)
            hint = "" if needs_approval else nearest(redact(file.text), search)
            raise RefusedError(f"the search text is not in {file.path}.\n{hint}".strip()) from None
        return file.rewritten(text, self.name)
