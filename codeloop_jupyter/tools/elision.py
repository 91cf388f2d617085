"""Catches a model that writes "… rest unchanged" where the rest should be, or leaves it out in any other way."""

import re
from collections import Counter

from ..errors import RefusedError
from ..text import plural

_DOTS = r"(?:\.\.\.|…)"
_COMMENT = r"(?:#|//|/\*|\*|--|<!--|\{/\*|;|%)"
_SUBJECT = r"(?:code|file|class|function|method|implementation|content|logic|import|module|script|test|line|field)"
_SKIPS = (
    rf"\b(?:rest|remainder) (?:of\b.*\b{_SUBJECT}|.*\b(?:unchanged|same|omitted))"
    rf"|^\W*(?:the |all |keep |your )?(?:existing|previous|remaining|other|original)\b.{{0,30}}\b{_SUBJECT}\w*\W*"
    rf"(?:$|(?:goes? )?here|(?:is |are |remains? |stays? )?(?:unchanged|the same|omitted|as before))"
    r"|\b(?:same as before|omitted for brevity|everything else)\b"
    r"|^\W*(?:unchanged|no changes?)\W*$"
)
_SAYS_SKIPPED = re.compile(_SKIPS, re.IGNORECASE)
_DOTS_AND_HINT = re.compile(
    rf"{_DOTS}.*\b(?:unchanged|omitted|existing|rest|same)\b|^\W*{_COMMENT}\s*{_DOTS}\W*$", re.IGNORECASE
)
_REMARK = re.compile(rf"{_COMMENT}|[(\[]?{_DOTS}|[(\[][\w ]+[)\]]$")
_MAX_REMARK_LENGTH = 200
# A fix may well rewrite all of a file that is below both of these.
_MIN_LINES_TO_LOSE = 10
_MIN_CHARACTERS_TO_LOSE = 500


def _is_placeholder(line: str) -> bool:
    is_remark = len(line) <= _MAX_REMARK_LENGTH and _REMARK.match(line)
    return bool(is_remark and (_SAYS_SKIPPED.search(line) or _DOTS_AND_HINT.search(line)))


def loss_warnings(path: str, old: str, new: str) -> tuple[str, ...]:
    """Warn where most of the old text would go. Words are counted, so that reformatting loses nothing."""
    lines = [line for line in old.splitlines() if line.strip()]
    if len(lines) < _MIN_LINES_TO_LOSE and len(old) < _MIN_CHARACTERS_TO_LOSE:
        return ()
    new_lines = set(new.splitlines())
    if len(new) * 10 > len(old) * 9 and sum(len(line) for line in lines if line not in new_lines) * 10 < len(old):
        return ()  # Spares counting the words of a large file for a small edit.
    old_words = Counter(re.findall(r"\w+", old))
    lost = (old_words - Counter(re.findall(r"\w+", new))).total()
    if lost * 2 <= old_words.total():
        return ()
    share = f"{lost * 100 // old_words.total()}% of the text in its {plural(len(old.splitlines()), 'line')}"
    return (f"This drops most of {path}: {share}.",)


def refuse_elision(old: str, new: str) -> None:
    old_lines, new_lines = ({line.strip() for line in text.split("\n")} - {""} for text in (old, new))
    lost_code = any(not _REMARK.match(line) for line in old_lines - new_lines)
    placeholder = next(filter(_is_placeholder, sorted(new_lines - old_lines)), None)
    if placeholder and lost_code:
        raise RefusedError(
            f"{placeholder!r} would replace real code. Write out all the text, or change one part with file_edit"
        )
