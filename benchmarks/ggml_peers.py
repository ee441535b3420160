"""ggml's own library and a real model's weights, for the benchmark and the tests. Either may be absent.

micromamba create -y -p ENV -c conda-forge 'llama.cpp=9222=cpu*'
export GGML_LIB_DIR=ENV/lib
hf download HuggingFaceTB/SmolLM2-135M-Instruct model.safetensors
"""

import ctypes
import functools
import os
from ctypes import c_bool, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


class TypeTraits(ctypes.Structure):
    _fields_ = (
        ("type_name", c_char_p),
        ("blck_size", c_int64),
        ("blck_size_interleave", c_int64),
        ("type_size", c_size_t),
        ("is_quantized", c_bool),
    )


class PoolParameters(ctypes.Structure):
    _fields_ = (("mem_size", c_size_t), ("mem_buffer", c_void_p), ("no_alloc", c_bool))


class Tensor(ctypes.Structure):
    _fields_ = (
        ("type", c_int),
        ("buffer", c_void_p),
        ("ne", c_int64 * 4),
        ("nb", c_size_t * 4),
        ("op", c_int),
        ("op_params", c_int32 * 16),
        ("flags", c_int32),
        ("src", c_void_p * 10),
        ("view_src", c_void_p),
        ("view_offs", c_size_t),
        ("data", c_void_p),
        ("name", ctypes.c_char * 64),
    )


class Libggml:
    """ggml aborts the process on a bad argument, so pass only good ones."""

    TYPE_COUNT = 42  # of the build named above, which lacks q2_0

    def __init__(self, folder: Path) -> None:
        self._libraries = [ctypes.CDLL(str(folder / f"libggml-{part}.so")) for part in ("base", "cpu")]
        self.call("ggml_cpu_init", None)
        self._ids = {self.traits(i).type_name.decode(): i for i in range(self.TYPE_COUNT)}

    def call(self, symbol: str, result: type | None, *arguments: object) -> object:
        """Passes arrays by address, and plain integers as 64 bits."""
        function = next(library[symbol] for library in self._libraries if hasattr(library, symbol))
        function.restype = result
        addresses = (value.ctypes.data if isinstance(value, np.ndarray) else value for value in arguments)
        return function(*(c_int64(value) if isinstance(value, int) else value for value in addresses))

    def traits(self, type_id: int) -> TypeTraits:
        return TypeTraits.from_address(self.call("ggml_get_type_traits", c_void_p, type_id))

    def quantize(self, x: np.ndarray, name: str, importance: np.ndarray | None = None) -> np.ndarray:
        """From a float32 matrix, and float32 importance, as llama-quantize does."""
        traits, (rows, length) = self.traits(self._ids[name]), x.shape
        # q8_K's encoder leaves the sums of a block of zeros unwritten.
        data = np.zeros((rows, length // traits.blck_size * traits.type_size), np.uint8)
        if name in ("q8_1", "q8_K"):
            self.call(f"quantize_row_{name}_ref", None, x, data, x.size)
        else:
            self.call("ggml_quantize_chunk", c_size_t, self._ids[name], x, data, 0, rows, length, importance)
        return data

    def dequantize(self, data: np.ndarray, name: str) -> np.ndarray:
        traits = self.traits(self._ids[name])
        values = np.empty((len(data), data.shape[1] // traits.type_size * traits.blck_size), np.float32)
        symbol = {"f16": "ggml_fp16_to_fp32_row", "bf16": "ggml_bf16_to_fp32_row"}.get(name, f"dequantize_row_{name}")
        self.call(symbol, None, data, values, values.size)
        return values

    def interleave(self, data: np.ndarray, name: str, rows: int, width: int) -> np.ndarray:
        """Through an internal function: ggml::cpu::repack::repack<block, width, rows>."""
        traits, result, block = self.traits(self._ids[name]), np.zeros_like(data), f"block_{name}"
        context = self.call("ggml_init", c_void_p, PoolParameters(1024, None, True))
        length = data.shape[1] // traits.type_size * traits.blck_size
        tensor = self.call("ggml_new_tensor_2d", c_void_p, context, self._ids[name], length, len(data))
        Tensor.from_address(tensor).data = result.ctypes.data
        symbol = f"_ZN4ggml3cpu6repack6repackI{len(block)}{block}Ll{width}ELl{rows}EEEiP11ggml_tensorPKvm"
        status = self.call(symbol, c_int, tensor, data, data.size)
        self.call("ggml_free", None, context)
        if status:
            raise ValueError(f"ggml refused to repack {data.shape} as {name} {rows}x{width}")
        return result


@functools.cache
def libggml() -> Libggml | None:
    folder = os.environ.get("GGML_LIB_DIR")
    return Libggml(Path(folder)) if folder else None


def llama_program(name: str) -> Path | None:
    """llama-quantize, say, from the same environment as the library."""
    folder = os.environ.get("GGML_LIB_DIR")
    return Path(folder).parent / "bin" / name if folder else None


def model_folder() -> Path | None:
    """Where the model is, if it has been downloaded."""
    try:
        from huggingface_hub import try_to_load_from_cache
    except ImportError:
        return None
    found = try_to_load_from_cache(MODEL, "model.safetensors")
    return Path(found).parent if isinstance(found, str) else None


def real_weights(layer: int) -> np.ndarray | None:
    """The layer's one matrix whose rows fit every type: bfloat16, 576 x 1536."""
    folder = model_folder()
    if folder is None:
        return None
    import ml_dtypes  # noqa: F401 (teaches NumPy the name bfloat16)
    from safetensors import safe_open

    with safe_open(folder / "model.safetensors", "numpy") as tensors:
        return tensors.get_tensor(f"model.layers.{layer}.mlp.down_proj.weight")


def rms_error(decoded: np.ndarray, original: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(decoded.astype(np.float64) - original.astype(np.float64)))))


def weighted_error(decoded: np.ndarray, original: np.ndarray, importance: np.ndarray) -> float:
    """The mean squared error, with each column weighted by its importance."""
    return float(np.mean(np.square(decoded.astype(np.float64) - original.astype(np.float64)) * importance))
