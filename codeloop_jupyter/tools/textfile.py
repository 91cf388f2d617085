"""A text file on its way to being rewritten, with the form that it must keep."""

import contextlib
import difflib
import os
from collections import Counter
from pathlib import Path

from ..errors import RefusedError
from ..safety.actions import FileRemoval, FileWrite
from ..safety.diffs import edits, split_lines
from ..safety.files import MAX_FILE_BYTES, FileState, read_state
from ..safety.notebooks import is_notebook, validation_error
from ..text import Decoded, byte_size, decode, with_newlines
from .base import NoChangeError, ToolContext
from .elision import loss_warnings
from .privacy import holds_data
from .syntax import introduced_error

_MAX_NAMES_COMPARED = 2000


def no_such_file(location: Path, path: str) -> RefusedError:
    if location.is_dir():
        return RefusedError(f"{path} is a folder. Use list_dir")
    names = []
    if location.parent.is_dir():
        names = os.listdir(location.parent)[:_MAX_NAMES_COMPARED]  # noqa: PTH208
    close = difflib.get_close_matches(location.name, names, 1)
    if close and close[0] != location.name:
        return RefusedError(f"{path} does not exist. Did you mean {Path(path).with_name(close[0]).as_posix()}?")
    return RefusedError(f"{path} does not exist. Find it with glob")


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
    old = split_lines(original)
    new = split_lines(text)
    usual = Counter(end for end in map(_line_end, old) if end).most_common(1)[0][0]
    lines = []
    position = 0
    for edit in edits([with_newlines(line) for line in old], new):
        lines += old[position : edit.old_start]
        end = usual
        if edit.old_start < edit.old_end:
            end = _line_end(old[edit.old_start]) or usual
        lines += [line.replace("\n", end) for line in new[edit.new_start : edit.new_end]]
        position = edit.old_end
    return "".join(lines + old[position:])


def state_in_view(context: ToolContext, location: Path) -> tuple[FileState | None, bool]:
    """The file as the user sees it, and whether that is with edits that the editor has not saved."""
    state = read_state(location)
    document = context.host.documents().get(location)
    if not (state and document and document.has_unsaved_edits) or document.is_notebook:
        return state, False
    form = decoded(state, location.name)
    text = document.text().removeprefix("\ufeff")
    if "\r\n" in form.text:
        text = text.replace("\n", "\r\n")
    # JupyterLab opens only UTF-8.
    return FileState(form.bom + text.encode(errors="replace"), state.mode), True


class TextFile:
    """The file as the turn's earlier writes leave it."""

    def __init__(self, context: ToolContext, asked_as: str) -> None:
        self._context = context
        self._asked_as = asked_as
        self.location, self.path = context.resolve(asked_as)
        if self.location.is_dir() or asked_as.endswith("/"):
            raise RefusedError(f"{asked_as} is a folder")
        self.state: FileState | None = None
        self._is_unsaved = False
        self._moved_from = None
        pending = context.pending.get(self.path)
        if isinstance(pending, FileWrite):
            if pending.after.is_link or pending.after.is_folder:
                raise RefusedError(f"this reply moves a link or a folder to {self.path}")
            self.state = pending.after
            self._is_unsaved = pending.over_unsaved_edits
            self._moved_from = pending.moved_from
            first_state = pending.before
            if pending.moved_from:
                first_state = pending.moved_from.state
        elif isinstance(pending, FileRemoval):
            first_state = pending.before
        else:
            self.state, self._is_unsaved = state_in_view(context, self.location)
            first_state = self.state
        self._decoded = decoded(self.state, self.path) if self.state else Decoded("")
        # With "\n" for every line end.
        self.text = with_newlines(self._decoded.text)
        # The text before the turn, against which a write is checked.
        self._first_text: str | None = None
        if first_state and first_state is self.state:
            self._first_text = self.text
        elif first_state:
            with contextlib.suppress(RefusedError):  # A binary file that the turn deletes.
                self._first_text = decode(first_state.data).text

    @property
    def is_withheld(self) -> bool:
        return not self._context.shares_data and holds_data(self.path, self.text)

    def rewritten(self, text: str, tool: str) -> FileWrite:
        if self.location.exists() and not os.access(self.location, os.W_OK):
            raise RefusedError(f"{self.path} is read-only")
        self._context.refuse_redacted(text, self.text)
        after, problem = self._encoded(text)
        if self.state and after.data == self.state.data:
            raise NoChangeError(f"this would leave {self.path} exactly as it is")
        if is_notebook(self.path):
            error = validation_error(text)
            if error:
                raise RefusedError(f"that is not a valid notebook ({error}). notebook_edit makes one, cell by cell")
        # The model is sent the diff of an adjusted write.
        can_revise = not self.is_withheld and not self._moved_from
        return FileWrite(
            self.path,
            self.state,
            after,
            tool,
            (self._asked_as,),
            problem,
            revise=self._encoded if can_revise else None,
            over_unsaved_edits=self._is_unsaved,
            warnings=loss_warnings(self.path, self._first_text or "", text),
            moved_from=self._moved_from,
        )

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
        problem = introduced_error(self.path, self._first_text, text)
        return FileState(data, self.state.mode if self.state else None), problem
