"""Two facts from a GGUF file's head. The `gguf` package would take seconds, reading the vocabulary."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path

from ...errors import ProviderError

_MAGIC = b"GGUF"
_SEARCH_BYTES = 32 * 2**20
# A key, its type (4 is uint32, 8 is a string) and its value or length.
_CONTEXT_LENGTH = re.compile(rb"\.context_length\x04\0\0\0(.{4})", re.DOTALL)
_CHAT_TEMPLATE = re.compile(rb"tokenizer\.chat_template\x08\0\0\0(.{8})", re.DOTALL)


@dataclass(frozen=True)
class Header:
    context_length: int | None
    template_has_tools: bool


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ProviderError(f"{path} is not a GGUF file. Name another with --model, or download it again.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                return _read(data)
    except OSError as error:
        raise ProviderError(f"{path} cannot be read ({error.strerror}). Name another with --model.") from None


def _read(data: mmap.mmap) -> Header:
    context = _CONTEXT_LENGTH.search(data, 0, _SEARCH_BYTES)
    found = _CHAT_TEMPLATE.search(data, 0, _SEARCH_BYTES)
    template = data[found.end() : found.end() + int.from_bytes(found[1], "little")] if found else b""
    return Header(int.from_bytes(context[1], "little") if context else None, b"tool_calls" in template)
