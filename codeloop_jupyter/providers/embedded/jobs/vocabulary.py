"""Writes a tokenizer.json into a GGUF file."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

# llama.cpp knows ways of splitting text by name. These are keyed by the tokenizer's steps.
_SPLITTERS = {("ByteLevel",): "gpt-2", ("Digits", "ByteLevel"): "smollm", ("Split", "ByteLevel"): "llama-bpe"}
_LLAMA_3_SIGN = r"\p{N}{1,3}"
_BYTE_TOKEN = re.compile(r"<0x[0-9A-F]{2}>")


def add_vocabulary(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    model = tokenizer["model"]
    if model["type"] != "BPE":
        raise ValueError(f"its tokenizer is {model['type']}, not BPE")
    sentencepiece = bool(model.get("byte_fallback"))

    tokens = [f"[PAD{number}]" for number in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, number in model["vocab"].items():
        is_byte = sentencepiece and _BYTE_TOKEN.fullmatch(text)
        tokens[number], kinds[number] = text, gguf.TokenType.BYTE if is_byte else gguf.TokenType.NORMAL
    for added in tokenizer.get("added_tokens", ()):
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED

    writer.add_tokenizer_model("llama" if sentencepiece else "gpt2")
    writer.add_tokenizer_pre("default" if sentencepiece else _splitter(tokenizer["pre_tokenizer"]))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    if sentencepiece:
        writer.add_token_scores(_scores(tokens, model["merges"]))
    gguf.SpecialVocab(folder, load_merges=not sentencepiece, n_vocab=size).add_to_gguf(writer)


def _splitter(pre_tokenizer: dict[str, Any]) -> str:
    steps = pre_tokenizer.get("pretokenizers", [pre_tokenizer])
    name = _SPLITTERS.get(tuple(step["type"] for step in steps))
    if name is None or (name == "llama-bpe" and _LLAMA_3_SIGN not in steps[0]["pattern"].get("Regex", "")):
        raise ValueError("its tokenizer splits text in a way that CodeLoop does not know")
    return name


def _scores(tokens: list[str], merges: list[str | list[str]]) -> list[float]:
    """llama.cpp merges the pair with the highest score first."""
    ranks: dict[str, int] = {}
    for rank, merge in enumerate(merges):
        ranks.setdefault("".join(merge.split(" ") if isinstance(merge, str) else merge), rank)
    return [-float(ranks.get(token, len(merges))) for token in tokens]
