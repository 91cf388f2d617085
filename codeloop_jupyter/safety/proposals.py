"""What a card shows of a write, and what becomes of the write when the user leaves out hunks or edits it."""

from dataclasses import replace

from ..events import Answer, FileDiff
from ..text import decode, with_newlines
from .actions import FileWrite
from .cells import CellWrite
from .diffs import file_diff, text_diff, without_hunks
from .notebooks import is_notebook

Write = FileWrite | CellWrite
_MAX_EDITABLE_CHARACTERS = 500_000
_MAX_TOLD_CHARACTERS = 20_000


def preview(write: Write) -> FileDiff:
    if isinstance(write, CellWrite):
        return write.diff()
    if write.description:
        return FileDiff(write.path, "modify" if write.before else "create", (), 0, 0, write.description)
    diff = file_diff(write.path, write.before, write.after)
    unsaved = "Your unsaved edits in the editor are saved with it." if write.over_unsaved_edits else ""
    return replace(diff, note=" ".join(filter(None, (write.problem, unsaved))) or diff.note)


def _texts(write: Write) -> tuple[str, str] | None:
    """The old and the new text, exactly as the preview compared them. None where they cannot be adjusted."""
    if isinstance(write, CellWrite):
        old = write.before["source"] + "\n" if write.before else ""
        return (old, write.after["source"] + "\n") if write.after else None
    if write.revise is None or is_notebook(write.path) or len(write.after.data) > _MAX_EDITABLE_CHARACTERS:
        return None
    return decode(write.before.data).text if write.before else "", decode(write.after.data).text


def for_card(write: Write, diff: FileDiff) -> FileDiff:
    texts = _texts(write)
    return replace(diff, proposal=with_newlines(texts[1])) if texts else diff


def as_answered(write: Write, answer: Answer) -> tuple[Write, str]:
    """The write that the user approved and, where that is not the proposal, what to tell the model."""
    skipped, edited = answer.skipped_hunks.get(write.key), answer.edited.get(write.key)
    if (not skipped and edited is None) or not (texts := _texts(write)):
        return write, ""
    text = with_newlines(without_hunks(*texts, skipped or ()) if edited is None else edited)
    if isinstance(write, CellWrite):
        write = replace(write, after=(write.after or {}) | {"source": text.removesuffix("\n")})
    elif write.revise:
        after, problem = write.revise(text)
        write = replace(write, after=after, problem=problem)
    applied = "\n".join(text_diff(write.key, with_newlines(texts[0]), text).hunks)[:_MAX_TOLD_CHARACTERS]
    how = "left out part of your change" if edited is None else "edited your proposal"
    return write, f"The user {how}. Only this was applied:\n{applied}"
