"""file_write: a whole file."""

from typing import ClassVar

from ..errors import RefusedError
from ..safety.actions import FileWrite
from ..safety.notebooks import is_notebook
from ..safety.policy import Risk
from .base import Tool, ToolContext
from .elision import refuse_elision
from .textfile import TextFile


class FileWriteTool(Tool):
    """Create a file with its whole content. To replace an existing file, set `overwrite`."""

    name: ClassVar[str] = "file_write"
    risk: ClassVar[Risk] = "local-write"

    path: str
    content: str
    overwrite: bool = False

    def prepare(self, context: ToolContext) -> FileWrite:
        location, path = context.resolve(self.path)
        if is_notebook(path) and location.exists():
            raise RefusedError(f"{path} is a notebook. Change its cells with notebook_edit or file_edit")
        file = TextFile(context, self.path)
        if file.state and not self.overwrite:
            raise RefusedError(f"{file.path} exists. Change it with file_edit, or set overwrite to true")
        refuse_elision(file.text, self.content)
        return file.rewritten(self.content, self.name)
