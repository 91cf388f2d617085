"""Reads edits out of the text of a model that cannot call tools."""

import re
from dataclasses import dataclass

from ...errors import RefusedError

_BLOCK = re.compile(
    r"^[ \t]*<{5,9} *SEARCH[ \t]*\n(.*?)^[ \t]*={5,9}[ \t]*\n(.*?)^[ \t]*>{5,9} *REPLACE[ \t]*$",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_BLOCK_START = re.compile(r"^[ \t]*<{5,9} *SEARCH", re.MULTILINE | re.IGNORECASE)
_FENCED = re.compile(r"^(`{3,})([^`\n]*)\n(.*?)^\1`*[ \t]*$", re.MULTILINE | re.DOTALL)
# What may follow an opening fence: a language, a file's name, or both.
_FENCE_LABEL = re.compile(r"([\w+#./:-]*\w[+#]*)?|(?!import |package )\w+ +(\w+=)?\"?[\w/-]+\.\w+\"?")


@dataclass(frozen=True)
class Block:
    """One SEARCH/REPLACE block."""

    # Empty where the model named no file.
    path: str
    search: str
    replace: str


def _path_above(text: str) -> str:
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("```")]
    if not lines:
        return ""
    name = re.sub(r"(?i)^(file|path):", "", lines[-1].strip("#*` \t")).strip(":*` \t")
    if re.fullmatch(r"[^\s:]*[./][^\s:.]+|\w+file", name):
        return name
    return ""


def search_replace_blocks(text: str) -> list[Block]:
    text = text.replace("\r\n", "\n")
    blocks: list[Block] = []
    position = 0
    path = ""
    for match in _BLOCK.finditer(text):
        path = _path_above(text[position : match.start()]) or path
        blocks.append(Block(path, match[1], match[2]))
        position = match.end()
    if len(blocks) != len(_BLOCK_START.findall(text)):
        raise RefusedError("a SEARCH block has no ======= line, or no >>>>>>> REPLACE line")
    return blocks


def whole_file(text: str, old: str = "") -> str:
    blocks = list(_FENCED.finditer(text.replace("\r\n", "\n")))
    if len(blocks) != 1 or not blocks[0][3].strip():
        raise RefusedError("the reply must hold exactly one complete code block, with the whole file in it")
    _, label, content = blocks[0].groups()
    # Where the fence was opened for a model that does not know it, the file's first line stands right behind it.
    is_first_line = not _FENCE_LABEL.fullmatch(label.strip()) or (label.strip() and old.startswith(f"{label}\n"))
    if is_first_line:
        return f"{label}\n{content}"
    return content
