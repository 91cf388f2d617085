"""Hugging Face model names, and the files that one stands for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

CONVERTED_QUANTS = ("Q4_0", "Q8_0")
_PREFERRED_QUANTS = ("Q4_K_M", "Q4_K_S", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0")

_PART = r"\w[\w.+-]*"
_NAME = re.compile(
    rf"(?:(?:https://)?(?:hf|huggingface)\.co/)?(?P<repo>{_PART}/{_PART})"
    rf"(?::(?P<quant>[\w-]+)|(?:/(?:blob|resolve)/main)?/(?P<file>(?:{_PART}/)*{_PART}\.gguf))?",
    re.ASCII,
)
_PLAIN_PATH = re.compile(rf"({_PART}/)*{_PART}", re.ASCII)
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
# GGUF files that go with a model but are not one.
_COMPANION = re.compile(r"mmproj|imatrix|(^|/)mtp-", re.IGNORECASE)


@dataclass(frozen=True)
class HubName:
    repo: str
    quant: str = ""
    file: str = ""

    @staticmethod
    def parse(model: str) -> "HubName | None":
        match = _NAME.fullmatch(model)
        if match is None or match["repo"].lower().endswith(".gguf"):
            return None
        return HubName(**match.groupdict(""))

    def gguf_files(self, available: Iterable[str]) -> list[str]:
        """The file that this name picks, or all its shards in order. Empty if there is none."""
        files = set(available)
        models = sorted(
            (file for file in files if _is_model(file) and set(_shards(file)) <= files),
            key=lambda file: (len(file), file),
        )
        if self.file:
            return _shards(self.file) if self.file in models else []
        for quant in (self.quant,) if self.quant else _PREFERRED_QUANTS:
            for file in models:
                if re.search(rf"(^|[-_./]){re.escape(quant)}[-./]", file, re.IGNORECASE):
                    return _shards(file)
        return _shards(models[0]) if models and not self.quant else []


def is_plain_path(file: str) -> bool:
    """Whether a name from a repository's listing stays inside the folder that it is joined to."""
    return _PLAIN_PATH.fullmatch(file) is not None


def _is_model(file: str) -> bool:
    return file.endswith(".gguf") and is_plain_path(file) and not _COMPANION.search(file)


def _shards(file: str) -> list[str]:
    shard = _SHARD.search(file)
    if shard is None:
        return [file]
    stem, count = file[: shard.start()], shard[2]
    return [f"{stem}-{number:05}-of-{count}.gguf" for number in range(1, int(count) + 1)] or [file]
