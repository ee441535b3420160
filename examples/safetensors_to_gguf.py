"""Quantizes a model's safetensors, writes them as a GGUF file, and reads that back to report the error.

    pip install gguf safetensors huggingface_hub tqdm
    python examples/safetensors_to_gguf.py HuggingFaceTB/SmolLM2-135M-Instruct smollm2.gguf --type q4_K

The tensors keep their names and order of rows, and the file has no tokenizer: it is a container of weights, not yet a
model that llama.cpp would run.
"""

import argparse
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which safetensors asks for by name)
import numpy as np
from safetensors import SafetensorError, safe_open
from tqdm import tqdm

from tensorpack import TensorpackError, ggml


def find_weights(model: str) -> Path:
    if Path(model).exists() or model.endswith(".safetensors"):
        return Path(model, "model.safetensors") if Path(model).is_dir() else Path(model)
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(model, "model.safetensors"))


def read_weights(path: Path, activity: str) -> Iterator[tuple[str, np.ndarray]]:
    with safe_open(path, "numpy") as tensors:
        for name in tqdm(tensors.keys(), activity, unit="tensor"):
            yield name, tensors.get_tensor(name)


def choose_type(shape: tuple[int, ...], wanted: str) -> str:
    """Vectors are small and sensitive, so they stay f32. A row that `wanted` cannot fill gets the next that it can."""
    if len(shape) < 2:
        return "f32"
    return next(name for name in (wanted, "q8_0", "f16") if shape[-1] % ggml.traits(name).blck_size == 0)


def encode(values: np.ndarray, name: str) -> tuple[np.ndarray, str]:
    """Values so small that the type's scales would underflow stay f32."""
    try:
        return ggml.quantize(values, name), name
    except TensorpackError:
        ggml.quantize(values, name, strict=False)  # raises again for any other fault
        return ggml.quantize(values, "f32"), "f32"


def write_gguf(weights: Path, path: Path, wanted: str) -> None:
    writer = gguf.GGUFWriter(path, "weights")
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    for name, values in read_weights(weights, "Quantizing"):
        try:
            data, kind = encode(values, choose_type(values.shape, wanted))
            writer.add_tensor(name, data, raw_dtype=gguf.GGMLQuantizationType(ggml.traits(kind).id))
        except TensorpackError as error:
            raise TensorpackError(f"{name}: {error}") from None
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read_back(weights: Path, path: Path) -> dict[str, list[float]]:
    """For each type in the file, its tensors' RMS errors, relative to the RMS of their values."""
    stored = {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}
    errors: dict[str, list[float]] = {}
    for name, values in read_weights(weights, "Reading back"):
        kind, original = ggml.traits(stored[name].tensor_type), values.astype(np.float32)
        miss = np.linalg.norm(ggml.dequantize(stored[name].data, kind) - original)
        errors.setdefault(kind.type_name, []).append(float(miss and miss / np.linalg.norm(original)))
    return errors


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", help="a .safetensors file, a folder with model.safetensors, or a name on Hugging Face")
    parser.add_argument("output", type=Path)
    parser.add_argument("--type", default="q4_K", help="the ggml type of the matrices (default: %(default)s)")
    options = parser.parse_args(arguments)
    try:
        kind = ggml.traits(options.type)
        if not kind.from_float_ref or kind.id not in set(gguf.GGMLQuantizationType) or kind.type_name == "q8_1":
            parser.error(f"{options.type} cannot be written: tensorpack must encode it, and gguf must know its size")
        weights = find_weights(options.model)
        # The output appears only once it is whole and has been read back.
        with tempfile.TemporaryDirectory(dir=options.output.parent) as folder:
            draft = Path(folder, options.output.name)
            write_gguf(weights, draft, kind.type_name)
            errors = read_back(weights, draft)
            draft.replace(options.output)
    except (TensorpackError, SafetensorError, OSError) as error:
        sys.exit(str(error))
    print(f"{weights.stat().st_size / 1e6:.1f} MB became {options.output.stat().st_size / 1e6:.1f} MB")
    for name, each in sorted(errors.items()):
        print(f"{name}: {len(each)} tensors, worst relative error {max(each):.2%}")


if __name__ == "__main__":
    main()
