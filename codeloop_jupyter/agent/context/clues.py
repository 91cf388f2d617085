"""What a task, a traceback or a test's output says about where to look."""

import re
from dataclasses import dataclass

from .outline import LANGUAGES
from .words import key_words

_MAX_WORDS = 16
_MAX_IDENTIFIERS = 10
_MAX_CHARACTERS = 20_000
# In backticks, before a bracket, or in snake_case or camelCase.
_IDENTIFIER = re.compile(r"`(\w{3,})|\b(\w{3,})\(|\b(\w*(?:[^\W_]_+[^\W_]|[a-z][A-Z])\w*)")
_FRAME_FORMS = (
    re.compile(r'File "(?P<path>[^"\n]+)", line (?P<line>\d+)'),  # Python
    re.compile(r"(?P<path>[\w./~-]+\.[A-Za-z]\w{0,6}):(?P<line>\d+)"),  # pytest, IPython, Node, Java, Go
    re.compile(r"\b(?:Class|Trigger)\.(?P<path>\w+)[\w.<>]*: line (?P<line>\d+)"),  # Apex
)
# Python's heading, and each frame with its source, where another frame follows.
_OUTER_FRAMES = re.compile(
    r'Traceback \(most recent call last\):?|File "[^"\n]+", line .*\n(?: {4}.*\n){0,5}(?= *File ")'
)


@dataclass(frozen=True)
class Frame:
    """A line that a traceback points at. Its path may be from another machine."""

    path: str
    line: int

    def is_in(self, path: str) -> bool:
        if self.path.isidentifier():  # Apex names the class, and not its file.
            return f"/{path}".endswith((f"/{self.path}.cls", f"/{self.path}.trigger"))
        return f"/{self.path}".endswith(f"/{path}") or f"/{path}".endswith(f"/{self.path}")


@dataclass(frozen=True)
class Clues:
    """The parts of a text by which files and functions are ranked."""

    # Stems, in lower case.
    words: tuple[str, ...]
    identifiers: tuple[str, ...]
    # In lower case, each with a slash before it.
    paths: tuple[str, ...]
    # In the text's order, which for Python puts the innermost last.
    frames: tuple[Frame, ...]

    def names_file(self, path: str) -> bool:
        return f"/{path.lower()}".endswith(self.paths)


def clues_in(text: str, root: str) -> Clues:
    text = text[:_MAX_CHARACTERS].replace(f"{root}/", "").replace("\\", "/")
    text = re.sub(r"\S{300,}", "", text)
    matches = sorted((match for form in _FRAME_FORMS for match in form.finditer(text)), key=re.Match.start)
    frames = [Frame(match["path"].removeprefix("./"), int(match["line"][:9])) for match in matches]

    text = without_frames(text)
    tokens = re.findall(r"[\w./-]*[\w-]", text.lower())
    paths = {f"/{token.removeprefix('./')}" for token in tokens if "." in token or token.endswith("file")}
    prose = re.sub(r"\.\w+", _without_file_ending, text)
    words = list(dict.fromkeys(key_words(prose)))
    identifiers = list(dict.fromkeys("".join(groups) for groups in _IDENTIFIER.findall(prose)))
    return Clues(tuple(words[:_MAX_WORDS]), tuple(identifiers[:_MAX_IDENTIFIERS]), tuple(paths), tuple(frames))


def without_frames(text: str) -> str:
    """A traceback passes through files that the task is not about."""
    text = _OUTER_FRAMES.sub("", text)
    for form in _FRAME_FORMS:
        text = form.sub("", text)
    return text


def _without_file_ending(match: re.Match[str]) -> str:
    if match[0][1:].lower() in LANGUAGES:
        return ""
    return match[0]
