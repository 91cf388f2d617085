"""A few facts from a GGUF file's head. The `gguf` package would take seconds, reading the vocabulary."""

import mmap
import re
from dataclasses import dataclass
from pathlib import Path

from ...errors import ProviderError

_MAGIC = b"GGUF"
_SEARCH_BYTES = 32 * 2**20
# A key, its type (4 is uint32, 8 is a string) and its value or length.
_CONTEXT_LENGTH = re.compile(rb"\.context_length\x04\0\0\0(.{4})", re.DOTALL)
_ARCHITECTURE = re.compile(rb"general\.architecture\x08\0\0\0(.{8})", re.DOTALL)
_CHAT_TEMPLATE = re.compile(rb"tokenizer\.chat_template\x08\0\0\0(.{8})", re.DOTALL)


@dataclass(frozen=True)
class Header:
    architecture: str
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
    architecture = _string(data, _ARCHITECTURE)
    template = own_template(architecture) or _string(data, _CHAT_TEMPLATE)
    context = _CONTEXT_LENGTH.search(data, 0, _SEARCH_BYTES)
    context_length = int.from_bytes(context[1], "little") if context else None
    return Header(architecture, context_length, "tool_calls" in template)


def _string(data: mmap.mmap, key: re.Pattern[bytes]) -> str:
    found = key.search(data, 0, _SEARCH_BYTES)
    if not found:
        return ""
    end = found.end() + int.from_bytes(found[1], "little")
    return data[found.end() : end].decode(errors="replace")


def own_template(architecture: str) -> str:
    """The chat template that takes the place of a model's own. SmolLM3's drops its tool calls from the history."""
    if architecture != "smollm3":
        return ""
    return Path(__file__).with_name("smollm3.jinja").read_text("utf-8")
