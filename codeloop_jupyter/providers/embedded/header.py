"""A few facts from a GGUF file's head. The `gguf` package's reader would take seconds, decoding the vocabulary."""

import math
import mmap
import re
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import ProviderError
from ...text import byte_size

_MAGIC = b"GGUF"
_DEFAULT_ALIGNMENT = 32
_MAX_DIMENSIONS = 4
# The types of value, by their numbers in the format.
_NUMBERS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING = 8
_ARRAY = 9
_FIRST_SHARD = re.compile(r"(.*)-00001-of-(\d{5})\.gguf")


@dataclass(frozen=True)
class Header:
    """What CodeLoop must know of a model before it is loaded."""

    architecture: str
    context_length: int | None
    template_has_tools: bool


def read_header(path: Path) -> Header:
    """Raises ProviderError unless the file, and each further shard of the model, is whole."""
    metadata = _checked_metadata(path)
    for shard in _further_shards(path):
        _checked_metadata(shard)
    architecture = str(metadata.get("general.architecture", ""))
    template = own_template(architecture) or str(metadata.get("tokenizer.chat_template", ""))
    return Header(architecture, metadata.get(f"{architecture}.context_length"), "tool_calls" in template)


def own_template(architecture: str) -> str:
    """The chat template that takes the place of a model's own. SmolLM3's drops its tool calls from the history."""
    if architecture != "smollm3":
        return ""
    return Path(__file__).with_name("smollm3.jinja").read_text("utf-8")


def _further_shards(path: Path) -> list[Path]:
    first = _FIRST_SHARD.fullmatch(path.name)
    if not first:
        return []
    stem, count = first.groups()
    return [path.with_name(f"{stem}-{number:05}-of-{count}.gguf") for number in range(2, int(count) + 1)]


def _checked_metadata(path: Path) -> dict[str, Any]:
    advice = "Delete it and download it again, or name another with --model."
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ProviderError(f"{path} is not a GGUF file. {advice}")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                metadata, full_size = _Reader(data).read()
                size = len(data)
    except OSError as error:
        raise ProviderError(f"{path} cannot be read ({error.strerror}). Name another with --model.") from None
    except (struct.error, ArithmeticError, LookupError, TypeError, ValueError):
        raise ProviderError(f"{path} could not be loaded: its header is truncated or damaged. {advice}") from None
    if size < full_size:
        missing = f"{byte_size(full_size - size)} of its {byte_size(full_size)} are missing"
        raise ProviderError(f"{path} could not be loaded: it is truncated, and {missing}. {advice}")
    return metadata


class _Reader:
    """Walks the metadata and the table of tensors, stepping over arrays."""

    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._position = len(_MAGIC)

    def read(self) -> tuple[dict[str, Any], int]:
        """The metadata, and the size that the whole file should have."""
        _version, tensor_count, key_count = self._unpack("IQQ")
        metadata = {}
        for _ in range(key_count):
            key = self._string()
            metadata[key] = self._value()
        data_size = max((self._end_of_tensor() for _ in range(tensor_count)), default=0)
        if not data_size:
            return metadata, self._position
        alignment = metadata.get("general.alignment", _DEFAULT_ALIGNMENT)
        data_start = math.ceil(self._position / alignment) * alignment
        return metadata, data_start + data_size

    def _unpack(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._position)
        self._position += struct.calcsize(f"<{layout}")
        return values

    def _skip(self, size: int) -> None:
        self._position += size
        if self._position > len(self._data):
            raise ValueError("past the end of the file")

    def _string(self) -> str:
        (length,) = self._unpack("Q")
        self._skip(length)
        return self._data[self._position - length : self._position].decode(errors="replace")

    def _value(self) -> Any:
        (kind,) = self._unpack("I")
        if kind == _STRING:
            return self._string()
        if kind == _ARRAY:
            self._skip_array()
            return None
        return self._unpack(_NUMBERS[kind])[0]

    def _skip_array(self) -> None:
        kind, count = self._unpack("IQ")
        if kind != _STRING:
            self._skip(count * struct.calcsize(f"<{_NUMBERS[kind]}"))
            return
        for _ in range(count):
            (length,) = struct.unpack_from("<Q", self._data, self._position)
            self._position += 8 + length

    def _end_of_tensor(self) -> int:
        """Counted from where the tensors' data begins."""
        from gguf import GGML_QUANT_SIZES

        self._string()
        (dimensions,) = self._unpack("I")
        if dimensions > _MAX_DIMENSIONS:
            raise ValueError("too many dimensions")
        elements = math.prod(self._unpack(f"{dimensions}Q"))
        kind, offset = self._unpack("IQ")
        # Of a type that is newer than the package, only the start is known.
        block_elements, block_bytes = GGML_QUANT_SIZES.get(kind, (1, 0))
        return int(offset + elements // block_elements * block_bytes)
