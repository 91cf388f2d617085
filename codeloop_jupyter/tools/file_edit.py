"""file_edit: search and replace."""

from typing import ClassVar

from pydantic import Field

from ..errors import RefusedError
from ..redaction import redact
from ..safety.actions import FileWrite
from ..safety.cells import CellWrite
from ..safety.notebooks import is_notebook
from ..safety.policy import Risk, must_ask, read_warnings
from ..safety.proposals import WriteGroup
from ..text import with_newlines
from .base import Tool, ToolContext
from .cell_edit import NotebookFile
from .elision import refuse_elision
from .matching import NoMatchError, nearest, replace_everywhere, replace_once
from .textfile import TextFile, no_such_file


class FileEdit(Tool):
    """Replace one piece of a file. `search` must be copied from the file and occur once, unless `replace_all`."""

    name: ClassVar[str] = "file_edit"
    risk: ClassVar[Risk] = "local-write"

    path: str
    search: str = Field(min_length=1)
    replace: str
    replace_all: bool = False

    def prepare(self, context: ToolContext) -> FileWrite | CellWrite | WriteGroup:
        search = with_newlines(self.search)
        replacement = with_newlines(self.replace)
        edit = replace_everywhere if self.replace_all else replace_once
        refuse_elision(search, replacement)
        if is_notebook(context.resolve(self.path)[1]):
            notebook = NotebookFile(context, self.path, self.name)
            if self.replace_all:
                return notebook.edited_everywhere(search, replacement)
            return notebook.edited(search, replacement)
        file = TextFile(context, self.path)
        if file.state is None:
            raise no_such_file(file.location, file.path)
        if file.is_withheld:  # Whether a search matches would tell the model what the file holds.
            raise RefusedError(f"{file.path} is a data file, and share_data is false")
        try:
            text = edit(file.text, search, replacement)
        except NoMatchError:
            context.refuse_redacted(search, file.text)
            message = f"the search text is not in {file.path}."
            # Quoting the file is reading it, which may need approval.
            if not read_warnings(self.path, file.path) and not must_ask("read", context.settings):
                message += f"\n{_hint(redact(file.text), search, replacement)}"
            raise RefusedError(message.strip()) from None
        return file.rewritten(text, self.name)


def _hint(text: str, search: str, replacement: str) -> str:
    lines = replacement.strip("\n")
    if lines.strip() and f"\n{lines}\n" in f"\n{text}\n":
        return f"The replacement is there, so this edit may have been made already.\n{nearest(text, search)}"
    return nearest(text, search)
