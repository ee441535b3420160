"""Small GGUF models and importance files, written without tensorpack."""

import struct
import subprocess

import numpy as np
import pytest

import ggml_peers


def write_gguf(path, architecture, tensors, settings=(), customise=None):
    import gguf

    writer = gguf.GGUFWriter(path, architecture)
    for key, value in dict(settings).items():
        (writer.add_float32 if isinstance(value, float) else writer.add_uint32)(f"{architecture}.{key}", value)
    if customise:
        customise(writer)
    for name, values in tensors.items():
        is_bf16 = values.dtype.name == "bfloat16"
        kind = gguf.GGMLQuantizationType.BF16 if is_bf16 else None
        writer.add_tensor(name, values.view(np.uint8) if is_bf16 else values, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read_tensors(path):
    import gguf

    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def types_in(path):
    return {name: tensor.tensor_type.name for name, tensor in read_tensors(path).items()}


def write_importance(path, means, calls=4):
    """In llama-imatrix's GGUF form."""
    tensors = {}
    for name, rows in means.items():
        tensors[f"{name}.in_sum2"] = np.float32(np.atleast_2d(rows) * calls)
        tensors[f"{name}.counts"] = np.full((len(np.atleast_2d(rows)), 1), calls, np.float32)
    write_gguf(path, "imatrix", tensors)


def older_importance(means, calls=4):
    """The bytes of llama-imatrix's older form, and the size of the note at their end."""
    data, note = struct.pack("<i", len(means)), struct.pack("<ii", calls, 8) + b"text.txt"
    for name, rows in means.items():
        data += struct.pack(f"<i{len(name)}sii", len(name), name.encode(), calls, np.size(rows))
        data += np.asarray(np.multiply(rows, calls), "<f4").tobytes()
    return data + note, len(note)


def run_llama(name, *arguments):
    """What one of llama.cpp's programs prints. Skips the test where that is absent."""
    program = ggml_peers.llama_program(name) or pytest.skip("GGML_LIB_DIR is not set; see benchmarks/ggml_peers.py")
    result = subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout + result.stderr
