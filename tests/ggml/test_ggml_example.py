"""examples/safetensors_to_gguf.py, whose output is read with the gguf package alone."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from ggml_cases import gaussian, need_weights

import ggml_peers

pytestmark = pytest.mark.native


def run_example(*arguments):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "safetensors_to_gguf.py"))
    example["main"]([str(argument) for argument in arguments])


def read_gguf(path):
    import gguf

    return {tensor.name: tensor for tensor in gguf.GGUFReader(path).tensors}


def relative_error(tensor, original):
    import gguf

    return ggml_peers.rms_error(gguf.dequantize(tensor.data, tensor.tensor_type), original) / original.std()


def save_model(folder, tensors):
    from safetensors.numpy import save_file

    save_file(tensors, folder / "model.safetensors")


def test_a_small_model(tmp_path, rng, capsys):
    import ml_dtypes

    shapes = {"Q6_K": (3, 512), "Q8_0": (4, 96), "F16": (2, 7), "F32": (256,)}
    tensors = {name: gaussian(rng, *shape).astype(ml_dtypes.bfloat16) for name, shape in shapes.items()}
    save_model(tmp_path, tensors)
    run_example(tmp_path, tmp_path / "small.gguf", "--type", "q6_k")
    stored = read_gguf(tmp_path / "small.gguf")
    for name, values in tensors.items():
        assert stored[name].tensor_type.name == name
        assert relative_error(stored[name], values.astype(np.float32)) < 0.02
    printed = capsys.readouterr()
    assert "q6_K: 1 tensors" in printed.out
    assert "Quantizing: 100%" in printed.err


def test_a_tensor_that_would_underflow_stays_f32(tmp_path, rng):
    faint = gaussian(rng, 2, 256) * np.float32(1e-9)
    save_model(tmp_path, {"faint": faint})
    run_example(tmp_path, tmp_path / "out.gguf")
    assert np.array_equal(read_gguf(tmp_path / "out.gguf")["faint"].data, faint)


def test_a_bad_tensor_is_named_and_leaves_no_file(tmp_path):
    save_model(tmp_path, {"broken": np.full((2, 256), np.nan, np.float32)})
    with pytest.raises(SystemExit, match=r"broken: The value at index \(0, 0\) is NaN"):
        run_example(tmp_path, tmp_path / "out.gguf")
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


def test_the_real_model(tmp_path):
    weights = need_weights(layer=7).astype(np.float32)
    run_example(ggml_peers.model_folder(), tmp_path / "smollm2.gguf")
    stored = read_gguf(tmp_path / "smollm2.gguf")
    types = [tensor.tensor_type.name for tensor in stored.values()]
    assert {name: types.count(name) for name in types} == {"Q4_K": 30, "Q8_0": 181, "F32": 61}
    assert relative_error(stored["model.layers.7.mlp.down_proj.weight"], weights) < 0.08
