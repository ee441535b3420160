"""What `quantize` and `dequantize` refuse, always with `out` untouched."""

import numpy as np
import pytest
from ggml_cases import NEED_IMPORTANCE, SEARCHED, SIMPLE, USE_IMPORTANCE, expected_bytes, expected_values, gaussian

from support.checks import assert_same, refused
from tensorpack import BufferSizeError, LayoutError, ggml


def assert_refused(x, name, message, **options):
    kind = ggml.traits(name)
    out = np.empty(x.size // kind.blck_size * kind.type_size, np.uint8)
    with refused(message, out=out):
        ggml.quantize(x, name, out=out, **options)
    with refused(message):
        ggml.quantize(x, name, **options)


def test_a_ragged_row_names_the_types_that_fit():
    with refused("576 values .* block size is 256") as caught:
        ggml.quantize(np.zeros((4, 576), np.float32), "q4_K")
    fitting = "q4_0, q4_1, q5_0, q5_1, q8_0, q8_1, iq4_nl, mxfp4, nvfp4, q2_0."
    assert str(caught.value).endswith(fitting)
    with refused("block size is 32.*f32, f16, bf16"):
        ggml.quantize(np.zeros((32, 33), np.float32), "q4_0")


@pytest.mark.parametrize("name", NEED_IMPORTANCE)
def test_the_coarsest_types_need_importance(name):
    assert_refused(np.zeros(256, np.float32), name, f"{name} .* needs importance")


@pytest.mark.parametrize("name", ["q4_K", "q8_0", "iq2_xs"])
@pytest.mark.parametrize(
    ("importance", "message"),
    [
        (np.ones(255), r"shape \(255,\), but the values have 256 columns.*\(256,\), or \(2, 256\)"),
        (np.ones((3, 256)), r"shape \(3, 256\)"),
        (np.ones((2, 3, 256)), r"shape \(2, 3, 256\)"),
        (np.ones(256, complex), "real numbers"),
        (np.r_[np.ones(255), -2], r"index \(255,\) is -2,"),
        (np.r_[1, np.nan, np.ones(254)], r"index \(1,\) is nan,"),
        (np.full((2, 256), np.inf), r"index \(0, 0\) is inf,"),
    ],
)
def test_bad_importance(name, importance, message):
    assert_refused(np.ones((2, 3, 256), np.float32), name, message, importance=importance)


@pytest.mark.parametrize("name", USE_IMPORTANCE)
def test_with_importance_values_are_refused_or_stay_finite(name, rng):
    importance, x = rng.lognormal(0, 4, 256), gaussian(rng, 2, 256)
    for exponent in range(8, 19):
        try:
            values = expected_values(ggml.quantize(np.ldexp(x, exponent), name, importance=importance), name)
        except LayoutError as error:
            assert "too large" in str(error) and exponent > 12
        else:
            assert (
                np.square(np.ldexp(values, -exponent) - x).sum(0) @ importance < 0.3 * np.square(x).sum(0) @ importance
            )
    assert_refused(np.ldexp(x, 31), name, "too large", importance=importance)
    assert_refused(np.ldexp(x, -36), name, "too small", importance=importance)
    x[1, 7] = np.nan
    assert_refused(x, name, r"index \(1, 7\) is NaN", importance=importance)


@pytest.mark.parametrize("name", [*SIMPLE, *SEARCHED, "i8", "i64"])
def test_nan_and_infinity_are_named_by_index(name, tier, rng):
    for value, word in ((np.nan, "NaN"), (np.inf, "inf"), (-np.inf, "-inf")):
        x = gaussian(rng, 5, 768)
        row, column = rng.integers(5), rng.integers(768)
        x[row, column] = value
        assert_refused(x, name, rf"index \({row}, {column}\) is {word},")


def test_the_scan_reaches_the_last_value(tier):
    for count in range(1, 40):
        x = np.zeros(count, np.float16)
        x[-1] = np.nan
        assert_refused(x, "i16", rf"index \({count - 1},\)")


@pytest.mark.threads
def test_the_first_bad_value_is_named_whatever_the_threads_or_strides():
    x = np.zeros((1024, 512), np.float32).T
    x[300:, 77] = np.nan
    assert_refused(x, "q8_0", r"index \(300, 77\)", threads=4)


@pytest.mark.parametrize("name", [name for name in SIMPLE + SEARCHED if name not in ("q8_K", "mxfp4")])
@pytest.mark.parametrize("sign", [1, -1])
def test_large_values_are_refused_or_survive(name, sign, tier):
    """At every magnitude there is an error or a finite result, and never a ruined block."""
    survived = []
    for magnitude in [*(1000 * 2.0 ** np.arange(22)), 1e20, 3.4e38]:
        x = np.ones((2, 256), np.float32)
        x[1, 133] = sign * magnitude
        try:
            values = expected_values(ggml.quantize(x, name), name)
        except LayoutError:
            assert_refused(x, name, r"index \(1, 133\) is .* too large")
            continue
        assert np.isfinite(values).all()
        assert name == "q1_0" or values[1, 133] == pytest.approx(x[1, 133], rel=0.15)
        survived.append(magnitude)
    assert 2000 <= max(survived) < 1e9


@pytest.mark.parametrize(
    ("name", "first_too_large"),
    [("q4_0", 65520 * 8), ("q5_0", -65520 * 16), ("q8_0", 65520 * 127), ("q4_1", -65520), ("tq2_0", 65520)],
)
def test_the_limit_is_where_the_scale_would_overflow(name, first_too_large):
    x = np.zeros(256, np.float32)
    x[9] = first_too_large
    assert_refused(x, name, r"index \(9,\)")
    x[9] = np.nextafter(x[9], np.float32(0))
    assert_same(ggml.quantize(x, name), expected_bytes(x, name))


def test_the_sum_of_q8_1_must_fit_too():
    assert_refused(np.full(32, 2100, np.float32), "q8_1", "too large")


@pytest.mark.parametrize("name", ["q8_K", "mxfp4"])
def test_wide_scales_take_any_finite_value(name):
    x = np.linspace(-1, 1, 256).astype(np.float32) * np.float32(3.4e38)
    assert np.abs(ggml.dequantize(ggml.quantize(x, name), name) / 3.4e38 - x / 3.4e38).max() < 0.5


@pytest.mark.parametrize(("name", "value"), [("i8", 128), ("i8", -129), ("i32", 2.0**31), ("i64", 2.0**63)])
def test_integers_must_fit(name, value):
    assert_refused(np.float32([0, value]), name, rf"index \(1,\) .* too large for {name}")


def test_float64_beyond_float32():
    assert_refused(np.full(32, 1e300), "mxfp4", r"1e\+300, which is too large")


def test_the_advice_for_values_that_do_not_fit():
    x = np.float32([np.nan, np.inf, -np.inf, 127] * 8)
    with refused(r"np.nan_to_num\(x, posinf=0, neginf=0\)"):
        ggml.quantize(x, "q8_0")
    mended = ggml.quantize(np.nan_to_num(x, posinf=0, neginf=0), "q8_0")
    assert ggml.dequantize(mended, "q8_0").tolist() == [0, 0, 0, 127] * 8
    assert_refused(np.full(32, 1e300), "q8_0", "keep this tensor as f64")


def test_a_reader_tensor_is_told_to_pass_its_data(rng):
    import gguf

    data = expected_bytes(gaussian(rng, 2, 32), "q8_0")
    tensor = gguf.ReaderTensor("w", gguf.GGMLQuantizationType.Q8_0, np.uint32([32, 2]), 64, 68, 0, data, None)
    for verb in (ggml.dequantize, ggml.quantize):
        with refused(r"dequantize\(tensor.data, tensor.tensor_type\)"):
            verb(tensor, tensor.tensor_type)
    assert_same(ggml.dequantize(tensor.data, tensor.tensor_type), expected_values(data, "q8_0"))
    with refused("dequantize them first"):
        ggml.quantize(tensor.data, "f16")


def test_a_lazy_tensor_is_evaluated_and_hidden_values_are_refused(rng):
    import gguf

    x = gaussian(rng, 4, 32)
    data, lazy = expected_bytes(x, "q8_0"), gguf.LazyNumpyTensor.from_eager
    assert_same(ggml.quantize(lazy(x), "q8_0"), data)
    assert_same(ggml.dequantize(lazy(data), "q8_0"), expected_values(data, "q8_0"))
    assert_same(ggml.interleave(lazy(data), "q8_0", 4, 4), ggml.interleave(data, "q8_0", 4, 4))
    with refused("(?i)mask"):
        ggml.quantize(np.ma.masked_less(x, 0), "q8_0")


def test_wrong_inputs():
    with refused("the array is int32"):
        ggml.quantize(np.zeros(32, np.int32), "q4_0")
    with refused("scalar"):
        ggml.quantize(np.float32(1), "f16")
    with refused("q4_0 data is uint8, but the array is float32"):
        ggml.dequantize(np.zeros(18, np.float32), "q4_0")
    with refused("bf16 data is uint8 or bfloat16, but the array is float16"):
        ggml.dequantize(np.zeros(2, np.float16), "bf16")
    with refused("19 bytes is not a whole number of q4_0 blocks", error=BufferSizeError):
        ggml.dequantize(np.zeros((18, 19), np.uint8), "q4_0")
    with refused("not int8"):
        ggml.dequantize(bytes(18), "q4_0", dtype="int8")
    with refused("threads is 0"):
        ggml.dequantize(bytes(18), "q4_0", threads=0)


@pytest.mark.parametrize(
    ("out", "message", "error"),
    [
        (np.empty((2, 33), np.float32), "Expected 256 bytes", BufferSizeError),
        (np.empty((32, 2), np.float32), r"shape \(2, 32\)", LayoutError),
        (np.empty((2, 32), np.float16), "dtype=", LayoutError),
        (np.empty((2, 32), np.int32), "out is int32", LayoutError),
        (np.empty((2, 64), np.float32)[:, ::2], "C-contiguous", LayoutError),
    ],
)
def test_wrong_out(out, message, error):
    with refused(message, out=out, error=error):
        ggml.dequantize(np.zeros((2, 18), np.uint8), "q4_0", out=out)


def test_out_that_gives_only_a_copy():
    class OnDisk:
        def __array__(self, dtype=None, copy=None):
            return np.zeros(32, np.float32)

    data = ggml.quantize(np.full(32, 127, np.float32), "q8_0")
    with refused("only a copy"):
        ggml.dequantize(data, "q8_0", out=OnDisk())
    with refused("only a copy"):
        ggml.Context(128, OnDisk())
    tensor = ggml.Context(1024).new_tensor("f32", 32)
    assert ggml.dequantize(data, "q8_0", out=tensor) is tensor and (tensor.numpy() == 127).all()


def test_out_that_is_read_only_short_or_the_input():
    x = np.zeros(32, np.float32)
    with refused("read-only"):
        ggml.quantize(x, "q4_0", out=bytes(18))
    with refused("Expected 18 bytes", error=BufferSizeError):
        ggml.quantize(x, "q4_0", out=bytearray(17))
    with refused("overlaps", out=x):
        ggml.quantize(x, "q4_0", out=x.view(np.uint8)[-18:])
