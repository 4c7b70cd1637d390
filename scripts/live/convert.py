"""Fetch SmolLM2-135M-Instruct from Hugging Face and write it as GGUF.

llama.cpp's own converter is not in its conda package, and needs PyTorch.
Usage: convert.py OUTPUT
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

Weights = NDArray[np.float32]


def fetch(name: str) -> bytes:
    return Path(hf_hub_download(MODEL, name)).read_bytes()


def tensors(safetensors: bytes) -> Iterator[tuple[str, Weights]]:
    """Read bfloat16, which NumPy lacks: it is the top half of a float32."""
    start = 8 + int.from_bytes(safetensors[:8], "little")
    for name, info in json.loads(safetensors[8:start]).items():
        if name == "__metadata__":
            continue
        if info["dtype"] != "BF16":
            sys.exit(f"{name} is {info['dtype']}, and only BF16 is converted")
        begin, end = info["data_offsets"]
        halves = np.frombuffer(safetensors, "<u2", (end - begin) // 2, start + begin)
        floats = (halves.astype(np.uint32) << 16).view(np.float32)
        yield name, floats.reshape(info["shape"])


def interleave(weights: Weights, heads: int) -> Weights:
    """Reorder rows: llama.cpp rotates neighbours, Transformers a head's halves."""
    halves = weights.reshape(heads, 2, -1, weights.shape[1])
    return halves.swapaxes(1, 2).reshape(weights.shape)


def add_shape(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(config["num_attention_heads"])
    out.add_head_count_kv(config["num_key_value_heads"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(out: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    tokenizer = json.loads(fetch("tokenizer.json"))
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kind = gguf.TokenType
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([kind.CONTROL if t in special else kind.NORMAL for t in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def main(path: str) -> None:
    config = json.loads(fetch("config.json"))
    out = gguf.GGUFWriter(path, "llama")
    out.add_name(MODEL)
    add_shape(out, config)
    add_tokenizer(out, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in tensors(fetch("model.safetensors")):
        if "q_proj" in name:
            weights = interleave(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = interleave(weights, config["num_key_value_heads"])
        out.add_tensor(names[name.removesuffix(".weight")] + ".weight", weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1])
