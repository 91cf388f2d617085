"""A text file on its way to being rewritten, with the form that it must keep."""

import difflib
import os
from collections import Counter
from pathlib import Path

from ..errors import RefusedError
from ..safety.actions import FileWrite
from ..safety.diffs import edits, split_lines
from ..safety.files import MAX_FILE_BYTES, FileState, read_state
from ..safety.notebooks import is_notebook, validation_error
from ..text import Decoded, byte_size, decode, with_newlines
from .base import ToolContext
from .privacy import holds_data
from .syntax import introduced_error

_MAX_NAMES_COMPARED = 2000


def no_such_file(location: Path, path: str) -> RefusedError:
    if location.is_dir():
        return RefusedError(f"{path} is a folder. Use list_dir")
    names = os.listdir(location.parent)[:_MAX_NAMES_COMPARED] if location.parent.is_dir() else []  # noqa: PTH208
    close = difflib.get_close_matches(location.name, names, 1)
    hint = f"Did you mean {Path(path).with_name(close[0]).as_posix()}?" if close else "Find it with glob"
    return RefusedError(f"{path} does not exist. {hint}")


def decoded(state: FileState, path: str) -> Decoded:
    try:
        return decode(state.data)
    except RefusedError as error:
        raise RefusedError(f"{path} cannot be read as text: {error}") from None


def _line_end(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _in_form_of(original: str, text: str) -> str:
    """Give `text` the original's line ends and final newline. Lines that stay keep their own ends."""
    if not original or not text:
        return text
    text = with_newlines(text)
    if not original.endswith(("\n", "\r")):
        text = text.removesuffix("\n")
    elif not text.endswith("\n"):
        text += "\n"
    if "\r" not in original:
        return text
    old, new = split_lines(original), split_lines(text)
    usual = Counter(filter(None, map(_line_end, old))).most_common(1)[0][0]
    lines, position = [], 0
    for edit in edits([with_newlines(line) for line in old], new):
        lines += old[position : edit.old_start]
        replaced = old[edit.old_start : edit.old_end]
        end = (_line_end(replaced[0]) if replaced else "") or usual
        lines += [line.replace("\n", end) for line in new[edit.new_start : edit.new_end]]
        position = edit.old_end
    return "".join(lines + old[position:])


def state_in_view(context: ToolContext, location: Path) -> tuple[FileState | None, bool]:
    """The file as the user sees it, and whether that is with edits that the editor has not saved."""
    state, document = read_state(location), context.host.documents().get(location)
    if not (state and document and document.has_unsaved_edits) or document.is_notebook:
        return state, False
    form = decoded(state, location.name)
    text = document.text().removeprefix("\ufeff").replace("\n", "\r\n" if "\r\n" in form.text else "\n")
    # JupyterLab opens only UTF-8.
    return FileState(form.bom + text.encode(errors="replace"), state.mode), True


class TextFile:
    """The file as the turn's earlier writes leave it."""

    def __init__(self, context: ToolContext, asked_as: str) -> None:
        self._context, self._asked_as = context, asked_as
        self.location, self.path = context.resolve(asked_as)
        if self.location.is_dir() or asked_as.endswith("/"):
            raise RefusedError(f"{asked_as} is a folder")
        pending = context.pending.get(self.path)
        if isinstance(pending, FileWrite):
            self.state: FileState | None = pending.after
            self._first_state, self._is_unsaved = pending.before, pending.over_unsaved_edits
        else:
            self.state, self._is_unsaved = state_in_view(context, self.location)
            self._first_state = self.state
        self._decoded = decoded(self.state, self.path) if self.state else Decoded("")
        # With "\n" for every line end.
        self.text = with_newlines(self._decoded.text)

    @property
    def is_withheld(self) -> bool:
        return not self._context.shares_data and holds_data(self.path, self.text)

    def rewritten(self, text: str, tool: str) -> FileWrite:
        if self.location.exists() and not os.access(self.location, os.W_OK):
            raise RefusedError(f"{self.path} is read-only")
        self._context.refuse_redacted(text, self.text)
        after, problem = self._encoded(text)
        if self.state and after.data == self.state.data:
            raise RefusedError(f"this would leave {self.path} exactly as it is")
        if is_notebook(self.path) and (error := validation_error(text)):
            raise RefusedError(f"that is not a valid notebook ({error}). notebook_edit makes one, cell by cell")
        # The model is sent the diff of an adjusted write.
        revise = None if self.is_withheld else self._encoded
        return FileWrite(self.path, self.state, after, tool, (self._asked_as,), problem, "", revise, self._is_unsaved)

    def _encoded(self, text: str) -> tuple[FileState, str]:
        form = self._decoded
        try:
            data = form.bom + _in_form_of(form.text, text).encode(form.encoding)
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise RefusedError(f"{self.path} is in {form.encoding}, which has no {character}") from None
        if len(data) > MAX_FILE_BYTES:
            raise RefusedError(f"the limit for a file is {byte_size(MAX_FILE_BYTES)}")
        if "\0" in text:
            raise RefusedError("a text file cannot hold a NUL character")
        first = self._first_state
        problem = introduced_error(self.path, decode(first.data).text if first else None, text)
        return FileState(data, self.state.mode if self.state else None), problem
