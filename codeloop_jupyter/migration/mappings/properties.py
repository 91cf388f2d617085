"""Java's properties format, as far as Data Loader's files use it."""

import re
from collections.abc import Iterator

# People who edit by hand leave the spaces in a name unescaped, so the first = is looked for before anything else.
_WITH_EQUALS = re.compile(r"((?:\\.|[^\\=])*?)\s*=(.*)")
_WITH_COLON_OR_SPACE = re.compile(r"((?:\\.|[^\\=:\s])*)\s*[=:]?\s*(.*)")
_ESCAPE = re.compile(r"\\u(?P<code>[0-9a-fA-F]{4})|\\(?P<character>.)")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def _unescape_one(match: re.Match[str]) -> str:
    if match["code"]:
        return chr(int(match["code"], 16))
    return _CONTROLS.get(match["character"], match["character"])


def _unescape(text: str) -> str:
    units = _ESCAPE.sub(_unescape_one, text)
    # Java writes an emoji as two UTF-16 units, which this joins.
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escape_character(character: str) -> str:
    if character in "\\ =:#!":
        return "\\" + character
    if " " <= character <= "~":
        return character
    units = character.encode("utf-16-be").hex(" ", 2).upper().split()
    return "".join(f"\\u{unit}" for unit in units)


def _escape(text: str) -> str:
    return "".join(map(_escape_character, text))


def _logical_lines(text: str) -> Iterator[str]:
    """Without comments. A line that ends in a backslash goes on in the next."""
    start = ""
    for physical_line in [*re.split(r"\r\n|[\r\n]", text), ""]:
        line = start + physical_line.lstrip()
        is_comment = not start and line.startswith(("#", "!"))
        if not line or is_comment:
            continue
        final_backslashes = len(line) - len(line.rstrip("\\"))
        if final_backslashes % 2:
            start = line[:-1]
        else:
            start = ""
            yield line


def read_properties(text: str) -> Iterator[tuple[str, str]]:
    """Each name with its value, also where a name is repeated."""
    for line in _logical_lines(text):
        match = _WITH_EQUALS.fullmatch(line) or _WITH_COLON_OR_SPACE.fullmatch(line)
        assert match
        yield _unescape(match[1]), _unescape(match[2])


def property_line(name: str, value: str) -> str:
    return f"{_escape(name)}={_escape(value)}"
