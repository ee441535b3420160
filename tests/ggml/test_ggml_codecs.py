"""The codecs against the gguf package, NumPy and libggml."""

import sys
import zlib

import numpy as np
import pytest
from ggml_cases import (
    GRIDS,
    QUANTIZED,
    SEARCHED,
    SIMPLE,
    awkward_values,
    expected_bytes,
    expected_values,
    gaussian,
    need_libggml,
    need_weights,
    random_blocks,
)

from ggml_peers import rms_error
from support.checks import assert_same, check
from support.processes import run_python
from tensorpack import ggml
from tensorpack._dtypes import resolve_dtype
from tensorpack._native.kernels import registry

# libggml's RMS error on `known_sample()`, so that the searches are held to it where libggml is absent.
GGML_ERRORS = {
    "q2_K": 0.36906,
    "q3_K": 0.1893,
    "q4_K": 0.090019,
    "q5_K": 0.045547,
    "q6_K": 0.022757,
    "iq4_nl": 0.095241,
    "iq4_xs": 0.096077,
}


def known_sample():
    """RandomState's stream is frozen across NumPy versions."""
    return np.random.RandomState(0).standard_t(8, (32, 1024)).astype(np.float32)


def error_of(x, name):
    return rms_error(expected_values(ggml.quantize(x, name), name), x)


@pytest.mark.parametrize("name", QUANTIZED)
def test_any_bytes_decode(name, tier, rng):
    data = random_blocks(rng, name, 7, 11)
    data[0], data[1] = 0, 255
    check(ggml.dequantize, data, name, expected=expected_values(data, name), any_nan=True)


@pytest.mark.parametrize("name", GRIDS)
def test_every_grid_entry(name, rng):
    data = random_blocks(rng, name, 64, 32)  # 32 draws of each of 2048 entries, on average
    assert_same(ggml.dequantize(data, name), expected_values(data, name), any_nan=True)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
@pytest.mark.parametrize("name", ["q4_0", "q6_K", "iq2_s", "mxfp4"])
def test_narrow_results_are_the_rounded_float32(name, dtype, tier, rng):
    data = random_blocks(rng, name, 3, 23)
    with np.errstate(all="ignore"):
        expected = expected_values(data, name).astype(resolve_dtype(dtype))
    check(ggml.dequantize, data, name, dtype=dtype, expected=expected, any_nan=True)


@pytest.mark.parametrize("name", SIMPLE)
def test_simple_types_give_the_reference_bytes(name, tier, rng):
    x = awkward_values(rng)
    if name in ("q4_0", "q4_1", "q5_0", "q5_1"):
        x = x + np.float32(0)  # gguf and ggml disagree on -0; the test against libggml covers it
    check(ggml.quantize, x, name, expected=expected_bytes(x, name))


@pytest.mark.parametrize("name", SIMPLE + SEARCHED)
def test_a_block_does_not_depend_on_its_neighbours(name, tier, rng):
    kind = ggml.traits(name)
    x = gaussian(rng, 19, kind.blck_size)
    together = ggml.quantize(x, name)
    for first, last in ((0, 1), (1, 4), (2, 19)):
        check(ggml.quantize, x[first:last], name, expected=together[first:last])


@pytest.mark.parametrize("name", SEARCHED)
def test_searches_give_the_portable_bytes(name, tier, rng):
    x = awkward_values(rng)
    data = ggml.quantize(x, name)
    registry.select_tier("portable")
    assert_same(data, ggml.quantize(x, name))


def test_searches_give_the_same_bytes_on_every_architecture(tier):
    """The checksum was recorded on x86-64. It changes whenever a search is tuned."""
    x = np.random.RandomState(0).randint(-999, 1000, (4, 8, 512)).sum(axis=0).astype(np.float32) / np.float32(777)
    assert zlib.crc32(b"".join(ggml.quantize(x, name).tobytes() for name in SEARCHED)) == 0xCAD11053


@pytest.mark.parametrize("name", SEARCHED)
def test_searches_beat_the_recorded_error_of_ggml(name):
    assert error_of(known_sample(), name) <= GGML_ERRORS[name]


@pytest.mark.parametrize("name", SEARCHED)
def test_searches_cope_with_awkward_rows(name, rng):
    x = awkward_values(rng)
    miss = np.abs(expected_values(ggml.quantize(x, name), name) - x).max(axis=1)
    greatest = np.abs(x).max(axis=1)
    assert (miss <= {"q2_K": 0.5, "q3_K": 0.3}.get(name, 0.2) * greatest + 1e-5).all()
    assert not miss[greatest == 0].any()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
@pytest.mark.parametrize("name", ["q4_0", "q5_K", "nvfp4"])
def test_other_floats_go_by_way_of_float32(name, dtype, tier, rng):
    x = rng.standard_normal((3, 768)).astype(resolve_dtype(dtype))
    check(ggml.quantize, x, name, expected=ggml.quantize(x.astype(np.float32), name))


@pytest.mark.parametrize(("name", "dtype"), [("f16", "float16"), ("bf16", "bfloat16")])
def test_every_sixteen_bit_float(name, dtype, tier):
    patterns = np.arange(1 << 16, dtype=np.uint16)
    numbers = patterns.view(resolve_dtype(dtype))
    with np.errstate(all="ignore"):
        values = numbers.astype(np.float32)
        for data in (patterns, numbers, patterns.view(np.uint8)):
            assert_same(ggml.dequantize(data, name), values, any_nan=True)
        # Each number, the tie with the next one, and the floats on both sides of that tie.
        ties = (values[:-1] / 2 + values[1:] / 2).view(np.uint32)
        x = np.concatenate([values, *((ties + step).view(np.float32) for step in np.uint32([0, 1, 2**32 - 1]))])
        x = np.append(x, np.float32([65519.996, 65520, 1e30, 3.4e38]))
        assert_same(ggml.quantize(x, name).view(numbers.dtype), x.astype(numbers.dtype), any_nan=True)


@pytest.mark.parametrize("name", ["f32", "f16", "bf16"])
def test_float_types_match_gguf(name, tier, rng):
    x = gaussian(rng, 2, 3, 37)
    x[0, 0, :3] = np.inf, -np.inf, np.nan
    data = expected_bytes(x, name)
    check(ggml.quantize, x, name, expected=data)
    check(ggml.dequantize, data, name, expected=expected_values(data, name))


@pytest.mark.parametrize("name", ["i8", "i16", "i32", "i64", "f64"])
def test_other_plain_types_are_casts(name, tier, rng):
    dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
    end = np.float32(2.0 ** (8 * dtype.itemsize - 1))
    x = np.append(rng.uniform(-0.99, 0.99, 35) * end, -end).astype(np.float32)
    check(ggml.quantize, x, name, expected=x.astype(dtype))
    numbers = rng.integers(256, size=37 * dtype.itemsize, dtype=np.uint8).view(dtype)
    with np.errstate(all="ignore"):
        check(ggml.dequantize, numbers, name, expected=numbers.astype(np.float32), any_nan=True)


def test_float64_is_stored_exactly(rng):
    x = rng.standard_normal(5)
    assert_same(ggml.quantize(x, "f64"), x)


VIEWS = {
    "transposed": lambda x: np.asfortranarray(x),
    "rows skipped": lambda x: x[:, ::2],
    "reversed": lambda x: x[::-1, ::-1, ::-1],
    "broadcast": lambda x: np.broadcast_to(x[:1, :1], x.shape),
    "cut": lambda x: x[..., : x.shape[-1] // 3],
    "swapped": lambda x: x.astype(x.dtype.newbyteorder()),
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_input_may_have_any_strides(view, dtype, rng):
    x = view(gaussian(rng, 3, 14, 288).astype(dtype))
    assert_same(ggml.quantize(x, "q8_0"), expected_bytes(x.astype(np.float32, order="C"), "q8_0"))
    data = view(random_blocks(rng, "q5_1", 42, 9).reshape(3, 14, -1))
    check(ggml.dequantize, data, "q5_1", expected=expected_values(data.copy(), "q5_1"), any_nan=True)


@pytest.mark.parametrize(("shape", "packed"), [((0, 64), (0, 36)), ((3, 0), (3, 0)), ((32,), (18,))])
def test_shapes(shape, packed):
    data = ggml.quantize(np.ones(shape, np.float32), "q4_0")
    assert data.shape == packed
    assert_same(ggml.dequantize(data, "q4_0"), np.ones(shape, np.float32))


def test_raw_buffers(rng):
    x, out = gaussian(rng, 2, 64), bytearray(136)
    assert ggml.quantize(memoryview(x), "q8_0", out=out) is out
    assert out == expected_bytes(x, "q8_0").tobytes()
    assert_same(ggml.dequantize(bytes(out), "q8_0"), expected_values(np.array(out), "q8_0"))


@pytest.mark.threads
@pytest.mark.parametrize("name", ["q4_0", "q4_K", "tq1_0"])
def test_thread_count_changes_nothing(name, rng):
    x = gaussian(rng, 131, 1792)
    data = ggml.quantize(x, name, threads=1)
    for threads in (2, 5, None):
        assert_same(ggml.quantize(x, name, threads=threads), data)
        assert_same(ggml.dequantize(data, name, threads=threads), ggml.dequantize(data, name, threads=1))


@pytest.mark.native
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_beyond_the_result_is_under_a_mebibyte():
    script = """
import re, numpy as np
from tensorpack import ggml

def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

x, data = np.ones((2048, 2048), np.float16), np.ones((2048, 1152), np.uint8)
def work(rows):
    ggml.quantize(x.T[:rows], "q4_K", out=data[:rows], threads=1)
    ggml.dequantize(data[:rows][::-1], "q4_K", dtype="float16", out=x[:rows], threads=1)
work(2)
before = peak()
work(2048)
print(peak() - before)
"""
    assert int(run_python(script)) < 1024


class TestAgainstLibggml:
    @pytest.mark.parametrize("name", [name for name in [*QUANTIZED, "f16", "bf16"] if name not in ("q8_1", "q2_0")])
    def test_decoding(self, name, rng):
        data = random_blocks(rng, name, 32, 32)
        assert_same(ggml.dequantize(data, name), need_libggml().dequantize(data, name), any_nan=True)

    @pytest.mark.parametrize("name", [name for name in [*SIMPLE, "f16", "bf16"] if name != "q2_0"])
    def test_bytes(self, name, tier, rng):
        subnormal = gaussian(rng, 24, 256) * 10.0 ** np.linspace(-45, -34, 24)[:, None]
        x = np.concatenate([awkward_values(rng), subnormal.astype(np.float32)])
        assert_same(ggml.quantize(x, name, strict=False).view(np.uint8), need_libggml().quantize(x, name))

    @pytest.mark.parametrize("name", SEARCHED)
    def test_the_recorded_errors_are_its_own(self, name):
        x = known_sample()
        error = rms_error(expected_values(need_libggml().quantize(x, name), name), x)
        assert error == pytest.approx(GGML_ERRORS[name], rel=1e-3)

    @pytest.mark.parametrize("name", SEARCHED)
    @pytest.mark.parametrize(("mean", "deviation"), [(0, 1), (0, 1e-4), (0, 3000), (1, 0.3), (-1, 0.3)])
    def test_error_on_gaussian_data(self, name, mean, deviation, rng):
        x = rng.normal(mean, deviation, (64, 1024)).astype(np.float32)
        assert error_of(x, name) <= 1.002 * rms_error(expected_values(need_libggml().quantize(x, name), name), x)

    @pytest.mark.parametrize("name", [name for name in SIMPLE + SEARCHED if name != "q2_0"])
    def test_real_weights(self, name):
        weights = need_weights(layer=11)[:128]
        theirs = need_libggml().quantize(weights.astype(np.float32), name)
        if name in SIMPLE:
            assert_same(ggml.quantize(weights, name, strict=False), theirs)
        else:
            assert error_of(weights, name) <= 1.002 * rms_error(expected_values(theirs, name), weights)


@pytest.mark.parametrize("name", SIMPLE)
def test_real_weights_give_the_reference_bytes(name):
    weights = need_weights(layer=3)[:128]
    data = ggml.quantize(weights, name)
    assert_same(data, expected_bytes(weights.astype(np.float32), name))
    assert_same(ggml.dequantize(data, name), expected_values(data, name))
