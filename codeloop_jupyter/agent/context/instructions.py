"""The project's own instructions for agents, from AGENTS.md."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import RefusedError
from ...events import Notice
from ...redaction import MARKER, redact
from ...safety.policy import read_warnings
from ...text import decode
from ...tools import ToolContext
from ..prompts import prompt
from ..run import Run
from . import tokens

MAX_CHARACTERS = 32_000
_MAX_FILE_BYTES = 1_000_000
_SPELLINGS = ("AGENTS.md", "agents.md", "Agents.md", "AGENTS.MD")


def project_instructions(run: Run) -> str:
    """The files from the workspace's root down to the user's folder. Where space is short, the nearest gets it."""
    texts = {path: text for path in _paths(run.context) if (text := _read(run, path))}
    if not texts:
        return ""
    # They may take a quarter of the context.
    room = run.window.room(4 * sum(map(tokens.of_text, texts.values())))
    left = min(MAX_CHARACTERS, int(room * tokens.BYTES_A_TOKEN / 4)) if room else MAX_CHARACTERS
    for path, text in reversed(texts.items()):
        if len(text) > left:
            texts[path] = f"{text[:left]}\n[Cut here. Read the rest with file_read.]"
            run.trace.show(Notice(f"{path} is long, so the model gets its first {left:,} characters.", "warning"))
        left = max(left - len(text), 0)
    run.trace.show(Notice(f"Following {', '.join(texts)}."))
    run.context.has_seen_redactions |= any(MARKER in text for text in texts.values())
    return "\n".join(prompt("instructions", path=path, text=text) for path, text in texts.items())


def _paths(context: ToolContext) -> Iterator[str]:
    root, folder = context.workspace.root, context.host.folder().resolve()
    here = folder.relative_to(root) if folder.is_relative_to(root) else Path()
    for place in reversed((here, *here.parents)):
        if name := next((name for name in _SPELLINGS if (root / place / name).is_file()), None):
            yield (place / name).as_posix()


def _read(run: Run, path: str) -> str:
    try:
        location, target = run.context.resolve(path)
        if read_warnings(path, target):
            raise RefusedError(f"it leads to {target}, which may hold secrets")
        if location.stat().st_size > _MAX_FILE_BYTES:
            raise RefusedError("it is larger than 1 MB")
        return redact("\n".join(decode(location.read_bytes()).text.splitlines()).strip())
    except (RefusedError, OSError) as error:
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        run.trace.show(Notice(f"{path} is left out: {reason}.", "warning"))
        return ""
