"""Data values as they are shown in a report."""

from ..text import one_line

_MAX_CHARACTERS = 60
_CONTEXT_CHARACTERS = 20
_LOOKS_LIKE_SPACE = {code: f"⟨U+{code:04X}⟩" for code in (0x09, 0xA0, 0x202F)}


def quoted(value: str | None) -> str:
    """A data value, so that its edges show."""
    if not value:
        return "(blank)"
    return f"“{one_line(value[:200].translate(_LOOKS_LIKE_SPACE), _MAX_CHARACTERS)}”"


def _common_prefix_length(one: str, other: str) -> int:
    for index, (ours, theirs) in enumerate(zip(one, other, strict=False)):
        if ours != theirs:
            return index
    return min(len(one), len(other))


def contrasted(one: str | None, other: str | None) -> list[str]:
    """Two values, from a little before where they part if that would be cut off."""
    values = [one or "", other or ""]
    alike = _common_prefix_length(*values)
    if alike > _MAX_CHARACTERS - _CONTEXT_CHARACTERS:
        values = ["…" + value[alike - _CONTEXT_CHARACTERS :] for value in values]
    return [quoted(value) for value in values]
