"""Turns a SmolLM2 model from Hugging Face into a quantized GGUF file that llama.cpp runs.

    pip install gguf safetensors huggingface_hub
    python examples/safetensors_to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct smollm2.gguf --type Q4_K_M
    llama-completion -m smollm2.gguf -no-cnv -n 16 -p "The capital of France is"

It writes the weights as they are, with the names, settings and tokenizer that llama.cpp expects, and hands that file to
`tensorpack quantize`. For other families of models, llama.cpp's convert_hf_to_gguf.py does the first step.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which safetensors asks for by name)
import numpy as np
from safetensors import SafetensorError, safe_open

from tensorpack import cli, ggml

FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]


def find_model(model: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(model, name) for name in FILES]
    return Path(paths[0]).parent


def is_like_smollm(config: dict[str, Any], tokenizer: dict[str, Any]) -> bool:
    """A plain Llama, whose tokenizer splits off digits and then works on bytes."""
    splitters = [step["type"] for step in (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [])]
    return config["model_type"] == "llama" and not config.get("rope_scaling") and splitters == ["Digits", "ByteLevel"]


def add_settings(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any], folder: Path) -> None:
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in tokenizer["added_tokens"]}
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    tokens = sorted(ids, key=ids.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def with_rotary_pairs_adjacent(matrix: np.ndarray, heads: int) -> np.ndarray:
    """Hugging Face rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], folder: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary_heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    with safe_open(folder / "model.safetensors", "numpy") as tensors:
        for name in tensors.keys():  # noqa: SIM118 (it is no dict)
            values = tensors.get_tensor(name)
            if heads := rotary_heads.get(name.split(".")[-2]):
                values = with_rotary_pairs_adjacent(values, heads)
            kind = "BF16" if values.ndim > 1 and values.dtype.name == "bfloat16" else "F32"
            new_name = names.get_name(name, try_suffixes=[".weight"])
            writer.add_tensor(new_name, ggml.quantize(values, kind), raw_dtype=gguf.GGMLQuantizationType[kind])


def write_unquantized(folder: Path, path: Path) -> None:
    config, tokenizer = (json.loads((folder / name).read_bytes()) for name in ("config.json", "tokenizer.json"))
    if not is_like_smollm(config, tokenizer):
        sys.exit(
            f"{folder} is not built like SmolLM2. Use llama.cpp's convert_hf_to_gguf.py, then tensorpack quantize."
        )
    writer = gguf.GGUFWriter(path, "llama")
    add_settings(writer, config)
    add_tokenizer(writer, tokenizer, folder)
    add_weights(writer, config, folder)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help=f"a name on Hugging Face, or a folder with {', '.join(FILES)}")
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", default="Q4_K_M", help="bf16 gives a file for llama-imatrix (default: %(default)s)")
    parser.add_argument("--importance", metavar="FILE", help="what llama-imatrix wrote")
    options = parser.parse_args(arguments)
    flags = [f"--type={options.type}", f"--output={options.output}"]
    if options.importance:
        flags.append(f"--importance={options.importance}")
    try:
        with tempfile.TemporaryDirectory(dir=options.output.parent) as folder:
            unquantized = Path(folder, "unquantized.gguf").absolute()
            write_unquantized(find_model(options.model), unquantized)
            return cli.main(["quantize", str(unquantized), *flags])
    except (SafetensorError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main())
