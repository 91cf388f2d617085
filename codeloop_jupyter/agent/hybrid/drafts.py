"""Turns a model's reply into a prepared write, or says what is wrong with it. Nothing here is shown or written."""

import re
from dataclasses import replace

from ...errors import RefusedError
from ...messages import Reply
from ...redaction import redact
from ...safety.actions import FileWrite
from ...safety.diffs import edits
from ...text import one_line, plural
from ...tools.elision import refuse_elision
from ...tools.matching import NoMatchError, nearest, replace_once
from ...tools.textfile import TextFile
from ..context import outline
from ..context.words import words_of
from ..single_shot import edit_formats
from ..single_shot.fences import file_in

# Words with which a step asks for code to go.
_TAKES_AWAY = re.compile(
    r"\b(remov|delet|drop|strip|mov(e|ing)|inlin|merg|extract|rewrit|refactor|simplif|split|dedup|clean)", re.IGNORECASE
)
# With these, only code that the step speaks of may go.
_SWAPS = re.compile(r"\b(renam|replac)", re.IGNORECASE)
_STUB = re.compile(r"pass|\.\.\.|raise NotImplementedError.*|(#|//) *TODO.*")
_MAX_LINES_LOST = 5


def dropped_code(path: str, old: str, new: str, instruction: str) -> str:
    """What the new text has lost that the step did not ask to lose."""
    takes_away = _TAKES_AWAY.search(instruction)
    swaps = _SWAPS.search(instruction)
    may_remove = takes_away or swaps
    kept = {symbol.name for symbol in outline.symbols(path, new)}
    spoken_of = f" {' '.join(words_of(instruction))} "

    gone = dict.fromkeys(symbol.name for symbol in outline.symbols(path, old) if symbol.name not in kept)
    # A class that goes takes its members along.
    outermost = (name for name in gone if name.rpartition(".")[0] not in gone)
    lost = [n for n in outermost if not (may_remove and f" {' '.join(words_of(n.rpartition('.')[2]))} " in spoken_of)]
    if lost:
        return f"it drops {', '.join(lost[:5])}"
    if takes_away:
        return ""
    swapped = {word for word in spoken_of.split() if swaps and len(word) > 2}
    before, after = ([line.strip() for line in text.split("\n") if line.strip()] for text in (old, new))
    still_there = set(after)
    for edit in edits(before, after):
        missing = [line for line in before[edit.old_start : edit.old_end] if line not in still_there]
        added = sum(not _STUB.fullmatch(line) for line in after[edit.new_start : edit.new_end])
        allowed = added + _MAX_LINES_LOST if added else 0
        if len(missing) > allowed and swapped.isdisjoint(words_of(" ".join(missing))):
            return f"it drops {plural(len(missing), 'line')}, from {one_line(missing[0], 80)!r} on"
    return ""


def _edited(file: TextFile, blocks: list[edit_formats.Block]) -> str:
    text = file.text
    for block in blocks:
        if block.path and not f"/{file.path}".endswith(f"/{block.path.removeprefix('./')}"):
            raise RefusedError(f"this step changes {file.path} only, and not {block.path}")
        if not block.search.strip() and text.strip():
            raise RefusedError("a SEARCH part is empty. Copy a line from the file, and repeat it in the REPLACE part")
        refuse_elision(block.search, block.replace)
        if not block.search.strip():
            text = block.replace
            continue
        try:
            text = replace_once(text, block.search, block.replace)
        except NoMatchError:
            raise RefusedError(f"a SEARCH part is not in the file.\n{nearest(redact(text), block.search)}") from None
    return text


def draft(file: TextFile, reply: Reply, instruction: str, *, trusted: bool, last_try: bool) -> FileWrite:
    """Raises RefusedError for a reply that is cut off, does not parse or drops code.

    A `trusted` model's SEARCH blocks say plainly what they remove, so the diff card is check enough.
    """
    if reply.cut_off:
        raise RefusedError("the reply was cut off at the token limit")
    blocks = edit_formats.search_replace_blocks(reply.message.text)
    if blocks:
        text = _edited(file, blocks)
    else:
        text = file_in(reply.message.text, file.path, file.text)
    refuse_elision(file.text, text)
    write = file.rewritten(text, "file_edit" if file.state else "file_write")
    if write.problem:
        raise RefusedError(write.problem.replace("This", "it", 1))
    doubt = _new_syntax_doubt(file, text)
    if doubt and not last_try:
        raise RefusedError(doubt)
    if not (trusted and blocks):
        loss = dropped_code(file.path, file.text, text, instruction)
        if loss:
            raise RefusedError(f"{loss}.\nKeep everything that the step does not change")
    if doubt:
        return replace(write, problem=f"This may have a syntax error: {doubt}.")
    return write


def _new_syntax_doubt(file: TextFile, text: str) -> str | None:
    is_python = outline.ending_of(file.path) in ("py", "pyi")  # Python itself has judged those.
    if is_python or outline.syntax_doubt(file.path, file.text):
        return None
    return outline.syntax_doubt(file.path, text)
