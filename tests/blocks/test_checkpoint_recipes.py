"""The recipes of docs/weights.md, on checkpoints that NumPy writes."""

from types import SimpleNamespace

import numpy as np
import pytest

import tensorpack as tp
from support.blocks import checkpoint_bytes, dequantized, stored
from support.checks import assert_same
from support.numerics import BF16, E8M0, FP4, FP8, INT4, UINT4
from test_docs import PROGRAMS

N, K, G = 192, 256, 64


@pytest.fixture(scope="module")
def recipes():
    exec(PROGRAMS["docs/weights.md"], names := {})
    return SimpleNamespace(**names)


def meaning(codes, values, block, global_scale=1, zero_point=None):
    scales = SimpleNamespace(values=values, block=block, global_scale=global_scale, zero_point=zero_point)
    return dequantized(codes, scales, BF16)


def nibbles(rng, shape, dtype=UINT4):
    return rng.integers(0, 16, shape, np.uint8).view(dtype)


def words(codes, name, rows):
    return checkpoint_bytes(codes, name).view("int32").reshape(rows, -1)


def test_nvfp4(recipes, rng):
    codes, values = nibbles(rng, (N, K), FP4), rng.uniform(1, 448, (N, K // 16)).astype(FP8)
    packed, overall = stored(codes).reshape(N, -1), np.array(3e-5, np.float32)
    result = recipes.modelopt_nvfp4({"weight": packed, "weight_scale": values, "weight_scale_2": overall})
    assert_same(result, meaning(codes, values, (16,), overall))
    tensors = {"weight_packed": packed, "weight_scale": values, "weight_global_scale": np.float32([777])}
    assert_same(recipes.compressed_tensors_nvfp4(tensors), meaning(codes, values.astype("float32") / 777, (16,)))


def test_mx(recipes, rng):
    codes, powers = nibbles(rng, (2, N, K), FP4), rng.integers(110, 130, (2, N, K // 32), np.uint8)
    expected = meaning(codes, powers.view(E8M0), (32,))
    assert_same(recipes.gpt_oss({"blocks": stored(codes).reshape(2, N, -1, 16), "scales": powers}), expected)
    for name, packed in (
        ("weight_packed", stored(codes[0]).reshape(N, -1)),
        ("weight", codes[0].astype("f4").astype(FP8)),
    ):
        assert_same(recipes.compressed_tensors_mx({name: packed, "weight_scale": powers[0]}), expected[0])


def test_deepseek(recipes, rng):
    codes, values = rng.normal(0, 90, (N, K)).clip(-448, 448).astype(FP8), rng.random((2, 2), np.float32)
    assert_same(recipes.deepseek_fp8({"weight": codes, "weight_scale_inv": values}), meaning(codes, values, (128, 128)))


def test_int4(recipes, rng):
    codes, zeros, values = nibbles(rng, (N, K)), nibbles(rng, (N, K // G)), rng.random((N, K // G)).astype("float16")
    symmetric, shifted = (meaning(codes, values, (G,), zero_point=each) for each in (8, zeros))

    tensors = {"weight_packed": words(codes, "linear", N), "weight_scale": values, "weight_shape": np.array([N, K])}
    assert_same(recipes.compressed_tensors_int4(tensors, G), symmetric)
    tensors["weight_zero_point"] = stored(zeros.reshape(-1, 8, K // G).swapaxes(1, 2)).view("int32").reshape(N // 8, -1)
    assert_same(recipes.compressed_tensors_int4(tensors, G), shifted)

    tensors = {"qweight": words(codes, "gptq", K // 8), "scales": values.T.copy(), "g_idx": np.arange(K) // G}
    for version, kept in ((1, (zeros.view("uint8") - 1).view(UINT4)), (2, zeros)):
        assert_same(recipes.gptq({**tensors, "qzeros": words(kept.T, "linear", K // G)}, G, version), shifted)
    with pytest.raises(ValueError, match="desc_act"):
        recipes.gptq({**tensors, "g_idx": tensors["g_idx"][::-1]}, G)

    tensors = {"qweight": words(codes, "awq", K), "qzeros": words(zeros, "awq", K // G), "scales": values.T.copy()}
    assert_same(recipes.awq(tensors, G), shifted)

    order = [row + 8 * column for row in range(8) for column in range(8)]
    tensors = {"B": words(codes, "marlin", K // 16), "s": values.T.reshape(-1, 64)[:, order].reshape(-1, N)}
    assert_same(recipes.marlin(tensors, G), symmetric)


def test_the_layouts_of_other_exports(rng):
    codes = nibbles(rng, (6, 100))
    padded = stored(np.pad(codes.view("uint8"), [(0, 0), (0, 28)]).view(UINT4)).reshape(6, 2, 32)
    assert_same(tp.unpack(padded, tp.Layout(tp.Format("NK", axes="NK", multiple={"K": 64}), (6, 100), "uint4")), codes)
    rows = codes.view("uint8")[0::2] | codes.view("uint8")[1::2] << 4
    assert_same(tp.unpack(rows, tp.Layout(tp.Format("NK2n", axes="NK"), (6, 100), "int4")), codes.view(INT4))
