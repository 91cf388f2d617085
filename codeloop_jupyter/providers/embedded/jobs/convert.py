"""Converts a Llama or SmolLM3 model from safetensors to GGUF, one tensor at a time."""

import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf.utility import LocalTensor, SafetensorsLocal
from numpy.typing import NDArray

from ....errors import ProviderError
from . import report_progress
from .plan import USE_A_GGUF, check_architecture
from .vocabulary import add_vocabulary

_Kind = gguf.GGMLQuantizationType
_Config = dict[str, Any]
_STORED_AS = {"F32": _Kind.F32, "F16": _Kind.F16, "BF16": _Kind.BF16}
_BLOCK = gguf.GGML_QUANT_SIZES[_Kind.Q8_0][0]


def run(repo: str, folder: str, file: str, quant: str) -> None:
    try:
        _convert(repo, Path(folder), file, getattr(_Kind, quant))
    except (LookupError, TypeError, ValueError) as error:
        raise ProviderError(f"{repo} cannot be converted ({error}). {USE_A_GGUF}") from None


def _convert(repo: str, folder: Path, file: str, quant: _Kind) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    check_architecture(repo, config.get("model_type"))
    config["num_key_value_heads"] = config.get("num_key_value_heads") or config["num_attention_heads"]
    config["head_dim"] = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]

    writer = gguf.GGUFWriter(folder / file, config["model_type"])
    writer.add_name(repo.partition("/")[2])
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant.name}"])
    _add_shape(writer, config)
    add_vocabulary(writer, folder, config["vocab_size"])
    extras = _add_rope(writer, config)
    tensors = _tensors(folder, config)
    kinds = {name: _kind(name, tensor, quant) for name, tensor in tensors.items()}
    for name, values in extras.items():
        writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
    for name, tensor in tensors.items():
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, kinds[name])
        writer.add_tensor_info(name, shape, np.dtype(np.uint8), math.prod(shape), kinds[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()

    for values in extras.values():
        writer.write_tensor_data(values)
    done, total = 0, sum(tensor.data_range.size for tensor in tensors.values())
    for name, tensor in tensors.items():
        writer.write_tensor_data(gguf.quantize(_values(name, tensor, config), kinds[name]))
        done += tensor.data_range.size
        report_progress(f"Converting {repo}", done, total)
    writer.close()


def _add_shape(writer: gguf.GGUFWriter, config: _Config) -> None:
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(config["head_dim"])
    writer.add_value_length(config["head_dim"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_rope(writer: gguf.GGUFWriter, config: _Config) -> dict[str, NDArray[np.float32]]:
    """Describe the position encoding. Returns the tensors that it needs."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    base, width = rope.get("rope_theta") or config.get("rope_theta", 10_000), config["head_dim"]
    writer.add_rope_dimension_count(width)
    writer.add_rope_freq_base(base)
    match rope.get("rope_type") or rope.get("type"):
        case None | "default":
            return {}
        case "linear":
            writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
            writer.add_rope_scaling_factor(rope["factor"])
            return {}
        case "llama3":
            # Slow rotations are slowed by the full factor, fast ones not at all, and the rest in between.
            turns = rope["original_max_position_embeddings"] / (2 * np.pi * base ** (np.arange(0, width, 2) / width))
            speed = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
            return {"rope_freqs.weight": (1 / speed).astype(np.float32)}
        case other:
            raise ValueError(f"its rope scaling is {other}")


def _tensors(folder: Path, config: _Config) -> dict[str, LocalTensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    tensors = {}
    for path in sorted(folder.glob("*.safetensors")):
        for source_name, tensor in SafetensorsLocal(path).tensors.items():
            if source_name.endswith("inv_freq"):
                continue
            name = names.get_name(source_name, try_suffixes=(".weight", ".bias"))
            if name is None or tensor.dtype not in _STORED_AS:
                raise ValueError(f"it holds {source_name}, of type {tensor.dtype}")
            tensors[name] = tensor
    return tensors


def _kind(name: str, tensor: LocalTensor, quant: _Kind) -> _Kind:
    if len(tensor.shape) != 2 or tensor.shape[1] % _BLOCK:
        return _Kind.F32
    # These two suffer most from rounding.
    if name in ("token_embd.weight", "output.weight"):
        return _Kind.Q8_0
    return quant


def _values(name: str, tensor: LocalTensor, config: _Config) -> NDArray[np.float32]:
    stored = np.asarray(tensor.mmap_bytes()).reshape(*tensor.shape[:-1], -1)
    values = gguf.dequantize(stored, _STORED_AS[tensor.dtype])
    if ".attn_q." in name or ".attn_k." in name:
        # Transformers rotates row i with row i + half; llama.cpp rotates neighbours.
        halves = values.reshape(-1, 2, config["head_dim"] // 2, *tensor.shape[1:])
        return halves.swapaxes(1, 2).reshape(tensor.shape)
    return values
