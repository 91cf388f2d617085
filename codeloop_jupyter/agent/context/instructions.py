"""The project's own instructions for agents, from AGENTS.md or else CLAUDE.md."""

from collections.abc import Iterator

from ...errors import RefusedError
from ...events import Notice
from ...redaction import MARKER, redact
from ...safety.policy import read_warnings
from ...text import decode
from ...tools import ToolContext
from ..prompts import prompt
from . import tokens
from .window import Window

MAX_CHARACTERS = 32_000
_MAX_FILE_BYTES = 1_000_000
# In each folder, the first of these counts.
_NAMES = ("AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD", "CLAUDE.md", "claude.md", "Claude.md")


def project_instructions(context: ToolContext, window: Window) -> str:
    """The files from the workspace's root down to the user's folder. Where space is short, the nearest gets it."""
    texts = {path: _read(context, path) for path in _paths(context)}
    texts = {path: text for path, text in texts.items() if text}
    if not texts:
        return ""
    # They may take a quarter of the context.
    room = window.room(4 * sum(map(tokens.of_text, texts.values())))
    left = MAX_CHARACTERS
    if room:
        left = min(left, int(room * tokens.BYTES_A_TOKEN / 4))
    for path, text in reversed(texts.items()):
        if len(text) > left:
            texts[path] = f"{text[:left]}\n[Cut here. Read the rest with file_read.]"
            context.front_end.show(
                Notice(f"{path} is long, so the model gets its first {left:,} characters.", "warning")
            )
        left = max(left - len(text), 0)
    context.front_end.show(Notice(f"Following {', '.join(texts)}."))
    context.has_seen_redactions |= any(MARKER in text for text in texts.values())
    return "\n".join(prompt("instructions", path=path, text=text) for path, text in texts.items())


def _paths(context: ToolContext) -> Iterator[str]:
    for folder in reversed((context.folder, *context.folder.parents)):
        present = [name for name in _NAMES if (context.workspace.root / folder / name).is_file()]
        if present:
            yield str(folder / present[0])


def _read(context: ToolContext, path: str) -> str:
    try:
        location, target = context.resolve(path)
        if read_warnings(path, target):
            raise RefusedError(f"it leads to {target}, which may hold secrets")
        if location.stat().st_size > _MAX_FILE_BYTES:
            raise RefusedError("it is larger than 1 MB")
        return redact("\n".join(decode(location.read_bytes()).text.splitlines()).strip())
    except (RefusedError, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        context.front_end.show(Notice(f"{path} is left out: {reason}.", "warning"))
        return ""
