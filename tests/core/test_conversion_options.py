"""Which conversions are taken, what they default to, and how the others are refused."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack
from support.numerics import decode, encode

# Every axis has the same length, so that values applied along the wrong one are not refused.
X = np.linspace(-90, 90, 81, dtype=np.float32).reshape(3, 3, 3, 3)
Q = X.astype(np.int8)
SCALES = (0.5, 1.0, 3.0)
NOT_NUMBERS = [np.nan, np.inf, -np.inf, 1e39, 10**400, "1", 1j, [1, np.nan, 1], [1, None, 1], object()]
WRONG_COUNTS = [[], [1, 1], [1] * 4, np.ones((3, 3)), [[1], [1, 1], 1]]
BAD_VALUES = {
    "mean": [*NOT_NUMBERS, *WRONG_COUNTS],
    "std": [*NOT_NUMBERS, *WRONG_COUNTS, 0, -0.0, 1e-46, [1, 0, 1]],
    "scale": [*NOT_NUMBERS, *WRONG_COUNTS, 0, -1, 1e-46, [1, -1, 1]],
    "zero_point": [*NOT_NUMBERS, *WRONG_COUNTS, 128, -129, 0.5, [0, 0, 128]],
}
BAD_VALUES |= {"source_scale": BAD_VALUES["scale"], "source_zero_point": BAD_VALUES["zero_point"]}


def int8_layout(name="chw32"):
    return tp.Layout(name, X.shape, "int8")


@pytest.mark.parametrize("option", BAD_VALUES)
def test_a_bad_value_is_refused_by_name(option):
    layout, linear = int8_layout(), int8_layout("linear")
    calls = [(tp.repack, (Q, linear, layout), {"source_scale": 1, "scale": 1})]
    if not option.startswith("source"):
        calls.append((tp.pack, (X, layout), {"scale": 1}))
    if option in ("scale", "zero_point"):
        calls.append((tp.unpack, (Q, linear), {"scale": 1}))
    for verb, arguments, others in calls:
        for good in (1, [1, 1, 1]):  # a cached plan must check too
            out = verb(*arguments, **others | {option: good})
        for bad in BAD_VALUES[option]:
            with refused(option, out=out):
                verb(*arguments, out=out, **others | {option: bad})


@pytest.mark.parametrize(("dtype", "low", "high"), [("uint8", 0, 255), ("int4", -8, 7), ("int16", -32768, 32767)])
def test_a_zero_point_lies_within_its_type(dtype, low, high):
    layout = tp.Layout("linear", X.shape, dtype, strict=False)
    for good in (low, high, float(high)):
        assert (tp.unpack(tp.pack(X * 0, layout, scale=1, zero_point=good), layout, dtype="float32") == good).all()
    for bad in (low - 1, high + 1):
        with refused("zero_point"):
            tp.pack(X, layout, scale=1, zero_point=bad)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (X, {"dtype": "int8"}, "scale"),
        (X, {"dtype": "int4"}, "scale"),
        (Q, {"dtype": "int8", "mean": 1}, "scale"),
        (Q, {"dtype": "int32", "std": 2}, "scale"),
        (Q, {"dtype": "int8", "zero_point": 1}, "scale"),
        (X, {"dtype": "fp8", "scale": 1, "zero_point": 1}, "zero_point"),
        (Q, {"dtype": "float32", "scale": 1 / 255}, "std=255"),
        (X, {"dtype": "float16", "scale": 2}, "std"),
        (X, {"dtype": "bool", "scale": 2}, "scale|bool"),
        (X, {"mean": 1}, "dtype"),
        (Q, {"scale": 1}, "dtype"),
    ],
)
def test_pack_refuses_what_is_ambiguous(x, options, message):
    with refused(message):
        tp.pack(x, "linear", **options)


@pytest.mark.parametrize(
    ("stored", "options", "message"),
    [
        (Q, {"dtype": "int32", "scale": 1}, "int32"),
        (Q, {"zero_point": 1}, "scale"),
        (X, {"scale": 2}, "scale"),
        (X, {"dtype": "int8"}, "scale|integer"),
    ],
)
def test_unpack_refuses_what_is_ambiguous(stored, options, message):
    with refused(message):
        tp.unpack(stored, "linear", X.shape, **options)


@pytest.mark.parametrize(
    ("stored", "options", "message"),
    [
        *((dtype, {"dtype": "int8", "scale": 1}, "source_scale") for dtype in ("int8", "int4", "fp8", "fp4")),
        ("int8", {"source_scale": 1}, "dtype"),
        ("int8", {"dtype": "int8", "source_scale": 1}, "scale"),
        ("int8", {"dtype": "float32", "source_zero_point": 1}, "source_scale"),
        ("float16", {"dtype": "float32", "source_scale": 2}, "source_scale"),
        ("int8", {"dtype": "float16", "source_scale": 1, "scale": 2}, "scale"),
    ],
)
def test_repack_refuses_what_is_ambiguous(stored, options, message):
    source = tp.Layout("linear", X.shape, stored)
    with refused(message):
        tp.repack(source.empty(), source, "chw32", **options)


def test_uint8_pixels_need_no_source_scale():
    pixels = Q.view(np.uint8)
    result = tp.repack(pixels, tp.Layout("linear", X.shape, "uint8"), int8_layout(), mean=128, scale=2)
    assert_same(result, vendor_pack(encode(pixels, "int8", mean=128, scale=2), "CHW32"))


def test_the_results_dtype_defaults():
    half = tp.Layout("chw32", X.shape, "float16")
    assert_same(tp.pack(X, half), vendor_pack(X.astype(np.float16), "CHW32"))
    assert_same(tp.repack(Q, int8_layout("linear"), half), vendor_pack(Q.astype(np.float16), "CHW32"))
    assert_same(tp.unpack(Q, int8_layout("linear")), Q)
    assert_same(tp.unpack(Q, int8_layout("linear"), scale=2), decode(Q, "float32", scale=2))


@pytest.mark.parametrize(
    "scale",
    [2, np.float16(2), np.array(2.0), [2, 2, 2], np.full(6, 2, ">f8")[::-2], np.full(3, 2, np.uint8)],
    ids=repr,
)
def test_an_option_may_be_any_number_or_sequence(scale):
    assert_same(tp.pack(X, "linear", dtype="int8", scale=scale), encode(X, "int8", scale=2))


@pytest.mark.parametrize(
    ("name", "rank", "axis"),
    [("LINEAR", 3, 0), ("LINEAR", 4, 1), ("CHW32", 5, 2), ("CDHW32", 4, 0), ("CDHW32", 5, 1), ("DLA_LINEAR", 5, 2)],
)
def test_the_channel_axis_is_the_formats_c_or_the_third_from_last(name, rank, axis):
    x = np.resize(X, (3,) * rank)
    q = encode(x, "int8", scale=SCALES, channel_axis=axis)
    packed, linear = vendor_pack(q, name), tp.Layout("linear", x.shape, "float32")
    assert_same(tp.pack(x, name, dtype="int8", scale=SCALES), packed)
    assert_same(tp.repack(x, linear, name, dtype="int8", scale=SCALES), packed)
    restored = decode(q, scale=SCALES, channel_axis=axis)
    assert_same(tp.unpack(packed, name, x.shape, scale=SCALES), restored)
    assert_same(tp.repack(packed, tp.Layout(name, x.shape, "int8"), linear, source_scale=SCALES), restored)


def test_the_c_of_axes_is_the_channel_axis():
    volume = np.resize(X, (3,) * 5)
    expected = encode(volume, "int8", scale=SCALES, channel_axis=1)
    assert_same(tp.pack(np.moveaxis(volume, 1, -1), "linear", axes="NDHWC", dtype="int8", scale=SCALES), expected)


def test_the_c_of_a_custom_format_is_the_channel_axis():
    expected = encode(X, "int8", scale=SCALES, channel_axis=3)
    assert_same(tp.pack(X, tp.Format("NHWC", axes="NHWC"), dtype="int8", scale=SCALES), expected)


def test_channel_axis_indexes_the_logical_shape():
    result = tp.pack(X.transpose(0, 2, 3, 1), "linear", axes="NHWC", dtype="int8", scale=SCALES, channel_axis=2)
    assert_same(result, encode(X, "int8", scale=SCALES, channel_axis=2))


@pytest.mark.parametrize(("format", "rank"), [("linear", 1), ("linear", 2), ("linear", 5), ("OIHW", 4)])
def test_values_per_channel_need_channel_axis_where_there_is_no_c(format, rank):
    x, to = np.resize(X, (3,) * rank), format if format == "linear" else tp.Format(format, axes=format)
    with refused("channel_axis"):
        tp.pack(x, to, dtype="int8", scale=SCALES)
    assert_same(tp.pack(x, to, dtype="int8", scale=2), encode(x, "int8", scale=2))
    assert_same(
        tp.pack(x, to, dtype="int8", scale=SCALES, channel_axis=0), encode(x, "i1", scale=SCALES, channel_axis=0)
    )


def test_values_per_channel_need_channel_axis_where_the_sides_disagree():
    source, packed = tp.Layout("chw32", X.shape, "float32"), vendor_pack(X, "CHW32")
    with refused("channel_axis"):
        tp.repack(packed, source, "cdhw32", dtype="int8", scale=SCALES)
    result = tp.repack(packed, source, "cdhw32", dtype="int8", scale=SCALES, channel_axis=0)
    assert_same(result, vendor_pack(encode(X, "int8", scale=SCALES, channel_axis=0), "CDHW32"))


@pytest.mark.parametrize("axis", [4, -5, 1.0, True, "C", [1]], ids=repr)
def test_a_bad_channel_axis_is_refused(axis):
    tp.pack(X, "chw32", dtype="int8", scale=SCALES, channel_axis=1)
    with refused("channel_axis"):
        tp.pack(X, "chw32", dtype="int8", scale=SCALES, channel_axis=axis)
