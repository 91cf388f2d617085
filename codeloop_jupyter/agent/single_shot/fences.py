"""Takes a whole file out of a reply, also where the file has code fences of its own."""

import re
from pathlib import PurePosixPath

from ...errors import RefusedError
from . import edit_formats

_MARKDOWN = (".md", ".markdown", ".mdx", ".qmd", ".rmd")
_FENCE = re.compile(r"^(`{3,})([^`\n]*)$", re.MULTILINE)
_HEADING = re.compile(r"^#+ ", re.MULTILINE)
_UNCLEAR = "it is not clear where the file ends. Put it between two lines of five backticks, with nothing after it"


def is_markdown(path: str) -> bool:
    return path.lower().endswith(_MARKDOWN)


def _has_open_fence(text: str) -> bool:
    opened = ""
    for ticks, label in _FENCE.findall(text):
        if not opened:
            opened = ticks
        elif ticks.startswith(opened) and not label.strip():
            opened = ""
    return bool(opened)


def markdown_in(reply: str) -> str:
    """What stands between the outermost fences, or else the reply itself."""
    reply = reply.replace("\r\n", "\n").strip()
    fences = list(_FENCE.finditer(reply))
    label = fences[0][2].strip().lower() if fences else "none"
    is_label = not label or is_markdown(f".{label}")
    if is_label and not _HEADING.search(reply, 0, fences[0].start()):
        if len(fences) < 2 or fences[-1][2].strip():
            raise RefusedError(_UNCLEAR)
        # A bare fence in the midst of prose is a sample, unless a document stands in it.
        inner = reply[fences[0].end() + 1 : fences[-1].start()]
        if label or fences[0].start() == 0 or _HEADING.match(inner):
            reply = inner.rstrip()
    if _has_open_fence(reply):
        raise RefusedError(_UNCLEAR)
    return f"{reply}\n"


def file_in(reply: str, path: str, old: str) -> str:
    """Raises RefusedError where the reply does not plainly hold one file."""
    reply = reply.replace("\r\n", "\n")
    name = PurePosixPath(path)
    if not old and re.fullmatch(r"\s*`{3,}\w*\s+`{3,}\s*", reply):
        return ""  # Such as an __init__.py.
    if is_markdown(path):
        text = markdown_in(reply)
        if text.strip() == reply.strip() and not text.startswith(("#", "---", old[:20] or "#")):
            raise RefusedError("the reply must hold the whole file in a code block marked `markdown`")
    else:
        text = edit_formats.whole_file(reply, old)
        if _has_open_fence(text) and not _has_open_fence(old):
            raise RefusedError(_UNCLEAR)
    first, _, rest = text.partition("\n")
    # Models like to begin a block with the file's name. In Markdown, that may be its heading.
    caption = first.strip()
    if not is_markdown(path):
        caption = first.strip("#/-:* \t").strip()
    is_caption = name.suffix and caption in (path, name.name) and not old.startswith(first) and rest.strip()
    if is_caption:
        return rest.lstrip("\n")
    return text
