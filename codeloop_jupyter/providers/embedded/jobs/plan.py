"""Works out which files a Hugging Face name needs, and their sizes. Downloads nothing."""

from typing import Any

from huggingface_hub import HfApi, get_hf_file_metadata, hf_hub_url

from ....errors import ProviderError
from ...base import some_names
from ..names import CONVERTED_QUANTS, HubName, is_plain_path
from .hub import explained

USE_A_GGUF = "Name a GGUF build of it with --model; such repositories usually end in -GGUF."
_LARGE_MODEL_BYTES = 5 * 10**9
_NEEDED_TO_CONVERT = ("config.json", "tokenizer.json", "tokenizer_config.json")
_USEFUL_TO_CONVERT = ("chat_template.jinja", "generation_config.json", "special_tokens_map.json")


def run(repo: str, quant: str, file: str) -> dict[str, Any]:
    name = HubName(repo, quant, file)
    with explained(repo):
        info = HfApi().model_info(repo, files_metadata=True, timeout=20)
        listed = {entry.rfilename: entry.size for entry in info.siblings or ()}
        ggufs = name.gguf_files(listed)
        files = ggufs or _files_to_convert(name, list(listed), (info.config or {}).get("model_type"))
        # Some mirrors list no sizes.
        sizes = {
            file: listed[file] or get_hf_file_metadata(hf_hub_url(repo, file, revision=info.sha)).size or 0
            for file in files
        }
    convert_to = "" if ggufs else _converted_quant(name, sum(sizes.values()))
    return {"revision": info.sha, "sizes": sizes, "convert_to": convert_to}


def _converted_quant(name: HubName, size: int) -> str:
    """Four bits make a large model twice as quick on a CPU. A small one loses too much by them."""
    if name.quant:
        return name.quant.upper()
    return "Q4_0" if size > _LARGE_MODEL_BYTES else "Q8_0"


def check_architecture(repo: str, architecture: str | None) -> None:
    if architecture not in ("llama", "smollm3"):
        raise ProviderError(
            f"{repo} has no GGUF file, and CodeLoop converts only the llama and smollm3 architectures, "
            f"not {architecture or 'an unnamed one'}. {USE_A_GGUF}"
        )


def _files_to_convert(name: HubName, listed: list[str], architecture: str | None) -> list[str]:
    if ggufs := [file for file in listed if file.endswith(".gguf")]:
        wanted = name.file or name.quant or "whole model"
        raise ProviderError(f"{name.repo} has no {wanted}. Name one of its files: {some_names(ggufs)}.")
    if name.file or name.quant.upper() not in ("", *CONVERTED_QUANTS):
        raise ProviderError(f"{name.repo} has no GGUF file. Use --model {name.repo} to have it converted.")
    check_architecture(name.repo, architecture)
    weights = [f for f in listed if f.startswith("model") and f.endswith(".safetensors") and "/" not in f]
    if not (weights and all(map(is_plain_path, weights)) and set(_NEEDED_TO_CONVERT) <= set(listed)):
        raise ProviderError(f"{name.repo} has no GGUF file, nor safetensors with a tokenizer.json. {USE_A_GGUF}")
    return [*_NEEDED_TO_CONVERT, *(file for file in _USEFUL_TO_CONVERT if file in listed), *weights]
