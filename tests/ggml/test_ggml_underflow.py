"""Values too small for a type's scales are refused where that doubles the error, and only there."""

import re

import ml_dtypes
import numpy as np
import pytest
from ggml_cases import SEARCHED, SIMPLE, expected_bytes, expected_values, gaussian

from support.checks import assert_same, refused
from tensorpack import LayoutError, ggml


def error_of(x, name, scale=1.0):
    values = expected_values(ggml.quantize(x.astype(float) / scale, name, strict=False), name).astype(float)
    return np.linalg.norm(values - x.astype(float) / scale) / np.linalg.norm(x.astype(float) / scale)


def is_refused(x, name):
    try:
        ggml.quantize(x, name)
    except LayoutError as error:
        assert "underflow" in str(error)
        return True
    return False


@pytest.mark.parametrize(
    ("name", "deviation", "dtype"),
    [
        ("nvfp4", 1e-3, "float32"),
        ("nvfp4", 1e-3, ml_dtypes.bfloat16),
        ("nvfp4", 1e-3, ">f4"),
        ("q8_0", 1e-6, "float16"),
        ("q8_K", 1e-40, "float32"),
        ("mxfp4", 1e-40, "float32"),
        *((name, 1e-200, "float64") for name in SIMPLE + SEARCHED),
    ],
)
def test_the_advised_scale_restores_the_usual_error(name, deviation, dtype, rng):
    usual = gaussian(rng, 40, 512)
    x = (usual.astype(float) * deviation).astype(dtype)
    out = np.empty(x.size // ggml.traits(name).blck_size * ggml.traits(name).type_size, np.uint8)
    with refused(f"too small for {name}.*tensor-wide scale.*strict=False", out=out) as caught:
        ggml.quantize(x, name, out=out)
    scale = 2.0 ** int(re.search(r"x.astype\(float\) / 2\*\*(-\d+),", str(caught.value))[1])
    assert not is_refused(x.astype(float) / scale, name)
    assert error_of(x, name, scale) < 1.1 * error_of(usual, name)


@pytest.mark.parametrize("name", [name for name in SIMPLE + SEARCHED if name not in ("q8_K", "mxfp4")])
def test_the_limit_is_where_the_error_doubles(name, rng):
    x = gaussian(rng, 4, 256)
    usual = error_of(x * 8, name)
    for exponent in range(-30, 0):
        error = error_of(np.ldexp(x, exponent), name)
        if error > 2.1 * usual or error > 0.99:
            assert is_refused(np.ldexp(x, exponent), name), exponent
        elif error < 1.9 * usual and error < 0.78:
            assert not is_refused(np.ldexp(x, exponent), name), exponent


def test_the_whole_tensor_decides_and_not_a_sample(rng):
    x = gaussian(rng, 300, 1024) * np.float32(1e-3)
    assert is_refused(x.T.copy().T, "nvfp4")
    x[1, 64:128] *= 1e5
    assert not is_refused(x, "nvfp4")  # nearly all of the error is in that block
    sparse = np.zeros_like(x)
    assert not is_refused(sparse, "nvfp4")
    sparse[1, 70] = 1e-3
    assert is_refused(sparse, "nvfp4")


def test_a_nan_among_small_values_is_named_first(rng):
    x = gaussian(rng, 300, 1024) * np.float32(1e-3)
    x[299, 77] = np.nan
    with refused(r"index \(299, 77\) is NaN"):
        ggml.quantize(x, "nvfp4")


def test_without_strict_the_bytes_are_ggmls(rng):
    x = gaussian(rng, 4, 64) * np.float32(1e-3)
    assert_same(ggml.quantize(x, "nvfp4", strict=False), expected_bytes(x, "nvfp4"))
