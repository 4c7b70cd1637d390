"""Fetch SmolLM3-3B from Hugging Face and write it as GGUF.

llama.cpp's own converter needs PyTorch.
Usage: convert.py OUTPUT
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

MODEL = "HuggingFaceTB/SmolLM3-3B"

# bfloat16, which NumPy lacks, as its bits: the top half of a float32.
Weights = NDArray[np.uint16]


def fetch_json(name: str) -> Any:
    return json.loads(Path(hf_hub_download(MODEL, name)).read_bytes())


def tensors(shard: str) -> Iterator[tuple[str, Weights]]:
    """Map a safetensors file, to spare memory."""
    data = np.memmap(hf_hub_download(MODEL, shard), np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    for name, info in json.loads(data[8:start].tobytes()).items():
        if name == "__metadata__":
            continue
        if info["dtype"] != "BF16":
            sys.exit(f"{name} is {info['dtype']}, and only BF16 is converted")
        begin, end = info["data_offsets"]
        yield name, data[start + begin : start + end].view("<u2").reshape(info["shape"])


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
    tokenizer = fetch_json("tokenizer.json")
    vocabulary, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    kinds = dict.fromkeys(vocabulary, gguf.TokenType.NORMAL)
    for token in tokenizer["added_tokens"]:
        vocabulary[token["content"]] = token["id"]
        kinds[token["content"]] = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
    tokens = sorted(vocabulary, key=vocabulary.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smaug-bpe")
    out.add_token_list(tokens)
    out.add_token_types([kinds[token] for token in tokens])
    out.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)


def chat_template() -> str:
    """Make the model's own template keep tool calls, which it drops.

    Its wording stays: with any other, the model writes SQL as text.
    """
    own = Path(hf_hub_download(MODEL, "chat_template.jinja")).read_text("utf-8")
    ours = Path(__file__).with_name("content.jinja").read_text("utf-8")
    template, count = re.subn(r"\{%- set content = .*%\}", lambda _: ours, own)
    if count != 1:
        sys.exit(f"the chat template of {MODEL} has changed")
    return template


def add_tensor(out: gguf.GGUFWriter, name: str, weights: Weights) -> None:
    if weights.ndim == 1:  # llama.cpp wants its norms as float32
        out.add_tensor(name, (weights.astype(np.uint32) << 16).view(np.float32))
    else:
        out.add_tensor(name, weights, raw_dtype=gguf.GGMLQuantizationType.BF16)


def main(path: str) -> None:
    config = fetch_json("config.json")
    out = gguf.GGUFWriter(path, "smollm3")
    out.add_name(MODEL)
    add_shape(out, config)
    add_tokenizer(out, config)
    out.add_chat_template(chat_template())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    shards = fetch_json("model.safetensors.index.json")["weight_map"].values()
    for shard in sorted(set(shards)):
        for name, weights in tensors(shard):
            if "q_proj" in name:
                weights = interleave(weights, config["num_attention_heads"])
            elif "k_proj" in name:
                weights = interleave(weights, config["num_key_value_heads"])
            add_tensor(out, names[name.removesuffix(".weight")] + ".weight", weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1])
