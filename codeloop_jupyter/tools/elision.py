"""Catches a model that writes "… rest unchanged" where the rest should be."""

import re

from ..errors import RefusedError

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


def _is_placeholder(line: str) -> bool:
    is_remark = len(line) <= _MAX_REMARK_LENGTH and _REMARK.match(line)
    return bool(is_remark and (_SAYS_SKIPPED.search(line) or _DOTS_AND_HINT.search(line)))


def refuse_elision(old: str, new: str) -> None:
    old_lines, new_lines = ({line.strip() for line in text.split("\n")} - {""} for text in (old, new))
    lost_code = any(not _REMARK.match(line) for line in old_lines - new_lines)
    placeholder = next(filter(_is_placeholder, sorted(new_lines - old_lines)), None)
    if placeholder and lost_code:
        raise RefusedError(
            f"{placeholder!r} would replace real code. Write out all the text, or change one part with file_edit"
        )
