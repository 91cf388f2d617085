"""Line diffs, for cards and for the journal."""

import contextlib
import re
import stat
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from ..errors import RefusedError
from ..events import FileDiff
from ..host import Json
from ..text import byte_size, decode
from .files import MAX_FILE_BYTES, FileState
from .notebooks import cells_of, is_notebook, sources_text

_CONTEXT_LINES = 3
# Indel gives the smallest diff, but needs a bit for every pair of lines.
_MAX_INDEL_PAIRS = 400_000_000


class Edit(NamedTuple):
    """Old lines [old_start:old_end] become new lines [new_start:new_end]."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike str.splitlines, a form feed or U+2028 ends no line."""
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def edits(old: Sequence[str], new: Sequence[str]) -> list[Edit]:
    if len(old) * len(new) <= _MAX_INDEL_PAIRS:
        opcodes = Indel.opcodes(old, new)
    else:
        opcodes = Levenshtein.opcodes(old, new, score_hint=64)
    found: list[Edit] = []
    for opcode in opcodes:
        if opcode.tag == "equal":
            continue
        edit = Edit(opcode.src_start, opcode.src_end, opcode.dest_start, opcode.dest_end)
        if found and found[-1].old_end == edit.old_start:
            edit = found.pop()._replace(old_end=edit.old_end, new_end=edit.new_end)
        found.append(edit)
    return found


def _hunk_groups(old: list[str], new: list[str]) -> list[list[Edit]]:
    groups: list[list[Edit]] = []
    for edit in edits(old, new):
        if groups and edit.old_start - groups[-1][-1].old_end <= 2 * _CONTEXT_LINES:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _marked(mark: str, lines: list[str]) -> list[str]:
    rows = []
    for line in lines:
        rows.append(mark + line.rstrip("\r\n"))
        if not line.endswith(("\n", "\r")):
            rows.append("\\ No newline at end of file")
    return rows


def _span(start: int, end: int) -> str:
    """Lines [start:end] as a hunk's header gives them: from 1, and an empty range by the line before it."""
    if start == end:
        return f"{start},0"
    return f"{start + 1},{end - start}"


def _hunk(old: list[str], new: list[str], group: list[Edit]) -> str:
    lead = min(_CONTEXT_LINES, group[0].old_start)
    trail = min(_CONTEXT_LINES, len(old) - group[-1].old_end)
    old_span = _span(group[0].old_start - lead, group[-1].old_end + trail)
    new_span = _span(group[0].new_start - lead, group[-1].new_end + trail)
    rows = [f"@@ -{old_span} +{new_span} @@"]
    position = group[0].old_start - lead
    for edit in group:
        rows += _marked(" ", old[position : edit.old_start])
        rows += _marked("-", old[edit.old_start : edit.old_end])
        rows += _marked("+", new[edit.new_start : edit.new_end])
        position = edit.old_end
    return "\n".join(rows + _marked(" ", old[position : position + trail]))


def kind_of_change(before: object, after: object) -> Literal["create", "modify", "delete"]:
    if before is None:
        return "create"
    if after is None:
        return "delete"
    return "modify"


def text_diff(path: str, before: str | None, after: str | None, note: str = "") -> FileDiff:
    old = split_lines(before or "")
    new = split_lines(after or "")
    groups = _hunk_groups(old, new)
    added = sum(edit.new_end - edit.new_start for group in groups for edit in group)
    removed = sum(edit.old_end - edit.old_start for group in groups for edit in group)
    hunks = tuple(_hunk(old, new, group) for group in groups)
    return FileDiff(path, kind_of_change(before, after), hunks, added, removed, note)


def without_hunks(before: str, after: str, skipped: Collection[int]) -> str:
    """`after`, with the hunks at these positions in its diff left as they were."""
    old = split_lines(before)
    new = split_lines(after)
    lines = []
    position = 0
    for index, group in enumerate(_hunk_groups(old, new)):
        if index in skipped:
            continue
        for edit in group:
            lines += old[position : edit.old_start] + new[edit.new_start : edit.new_end]
            position = edit.old_end
    return "".join(lines + old[position:])


def cell_diff(label: str, before: Json | None, after: Json | None) -> FileDiff:
    types = list(dict.fromkeys(cell["cell_type"] for cell in (before, after) if cell))
    note = ""
    if types != ["code"]:
        note = f"{' → '.join(types)} cell"
    return text_diff(label, _cell_text(before), _cell_text(after), note)


def file_diff(path: str, before: FileState | None, after: FileState | None) -> FileDiff:
    states = [state for state in (before, after) if state]
    note = ""
    if any(state.is_link for state in states):
        note = "symbolic link"
    if any(state.is_folder for state in states):
        note = "folder"
    if before and after and before.mode and after.mode and before.mode != after.mode:
        note = f"{stat.filemode(before.mode)} → {stat.filemode(after.mode)}"
    sizes = " → ".join(byte_size(len(state.data)) for state in states)
    if any(len(state.data) > MAX_FILE_BYTES for state in states):
        return FileDiff(path, kind_of_change(before, after), (), 0, 0, f"too large to compare, {sizes}")
    if is_notebook(path):
        with contextlib.suppress(RefusedError):  # One that does not parse is compared as text.
            old = _notebook_text(before)
            new = _notebook_text(after)
            if old == new and not note:
                note = "Only outputs or metadata differ."
            return text_diff(path, old, new, note)
    try:
        return text_diff(path, _file_text(before), _file_text(after), note)
    except RefusedError:
        return FileDiff(path, kind_of_change(before, after), (), 0, 0, f"binary, {sizes}")


def _cell_text(cell: Json | None) -> str | None:
    if cell is None:
        return None
    return f"{cell['source']}\n"


def _notebook_text(state: FileState | None) -> str | None:
    if state is None:
        return None
    return sources_text(cells_of(state))


def _file_text(state: FileState | None) -> str | None:
    if state is None:
        return None
    return decode(state.data).text
