"""Normalising, quantizing and dequantizing give the NumPy expression's bits, on every tier."""

import itertools

import numpy as np
import pytest

import tensorpack as tp
from support.checks import check
from support.layouts import VENDOR_FORMATS, channel_axis_of, join_nibbles, vendor_pack
from support.numerics import BF16, FP4, FP8, INT4, decode, encode, every_pattern, is_integer, with_neighbours
from support.samples import choose, random_bits, random_values, rearranged, shape_for

INT8, UINT8, INT16, UINT16, INT32, F16, F32, F64 = map(np.dtype, ("i1", "u1", "i2", "u2", "i4", "f2", "f4", "f8"))
IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
DIRT = 0x7E


def stored(x, name="LINEAR", padding=None):
    return join_nibbles(x) if x.dtype in (INT4, FP4) else vendor_pack(x, name, padding=padding)


def check_pack(x, name, dtype, **options):
    expected = stored(encode(x, dtype, **{"channel_axis": channel_axis_of(name), **options}), name)
    check(tp.pack, x, name, dtype=dtype, strict=False, expected=expected, any_nan=True, **options)


def check_unpack(q, name, dtype, **options):
    layout = tp.Layout(name, q.shape, q.dtype, strict=False)
    expected = decode(q, dtype, **{"channel_axis": channel_axis_of(name), **options})
    check(tp.unpack, stored(q, name, DIRT), layout, dtype=dtype, expected=expected, any_nan=True, **options)


def random_quantization(rng, dtype, channels):
    """A scale, and perhaps a zero point; each is a scalar or one value per channel."""
    options = {"scale": rng.uniform(0.01, 2, choose(rng, (None, channels)))}
    if is_integer(dtype) and rng.random() < 0.5:
        low, high = (-8, 8) if dtype == INT4 else (0, 256) if dtype.kind == "u" else (-128, 128)
        options["zero_point"] = rng.integers(low, high, choose(rng, (None, channels)))
    return options


def random_options(rng, dtype, channels):
    options = random_quantization(rng, dtype, channels) if is_integer(dtype) or dtype in (FP8, FP4) else {}
    if rng.random() < 0.5:
        options["mean"] = rng.uniform(-50, 130, choose(rng, (None, channels)))
    if rng.random() < 0.5:
        options["std"] = rng.uniform(0.3, 60, choose(rng, (None, channels))) * choose(rng, (1, 1, -1))
    return options


@pytest.mark.parametrize("source", [UINT8, INT8, FP8, F16, BF16, INT16, UINT16], ids=str)
@pytest.mark.parametrize("target", [F32, F16, BF16, FP8, FP4, INT8, UINT8, INT4, INT16], ids=str)
def test_every_8_and_16_bit_pattern_is_encoded(tier, source, target, rng):
    x = every_pattern(source).reshape(1, 1, -1)
    for _ in range(12 if source.itemsize == 1 else 2):
        check_pack(x, "LINEAR", target, **random_options(rng, target, 1))


@pytest.mark.parametrize("source", [INT8, UINT8, FP8, INT4, FP4, INT16, UINT16], ids=str)
@pytest.mark.parametrize("target", [F64, F32, F16, BF16], ids=str)
def test_every_4_8_and_16_bit_pattern_is_decoded(tier, source, target, rng):
    q = every_pattern(source).reshape(1, 1, -1)
    for options in (random_quantization(rng, source, 1), {"scale": 1e-42}, {"scale": 3e37}):
        check_unpack(q, "LINEAR", target, **options)


@pytest.mark.parametrize("name", ["LINEAR", "DLA_HWC4", "HWC8"])
@pytest.mark.parametrize("target", [F32, F16, BF16, INT8, UINT8], ids=str)
def test_every_pixel_value_under_many_constants(tier, name, target, rng):
    """A kernel that folds the steps into one must still round as the separate steps do, ties included."""
    pixels = np.broadcast_to(every_pattern(UINT8)[None, :, None], (2, 256, 3)).copy().transpose(2, 0, 1)
    cases = [IMAGENET, {"std": 255}, {"mean": 127.5, "std": 127.5}, {"mean": 127.5}, {"mean": 128, "std": -2}]
    cases += [{"std": 6}, {"std": 1e-38}, {"std": 3e38}, {"mean": 1e9, "std": 1e7}, {"mean": 3e38, "std": 0.5}]
    for options in (*cases, *(random_options(rng, target, 3) for _ in range(15))):
        scale = {"scale": choose(rng, (1, 0.0208, 1 / 127))} if is_integer(target) else {}
        check_pack(pixels[::-1], name, target, **scale | options)


@pytest.mark.parametrize("scale", [1, 0.5, 0.03, 1 / 3, 0.0208, 0.007872093, 7, 1e-41, 2e-38, 1e35, 3e38])
@pytest.mark.parametrize("name", ["LINEAR", "CHW4", "CHW32"])
def test_ties_and_their_neighbours(tier, scale, name):
    with np.errstate(over="ignore"):
        ties = (np.arange(-300, 300, dtype=np.float32) + np.float32(0.5)) * np.float32(scale)
    x = with_neighbours(with_neighbours(ties)).reshape(3 if name == "CHW4" else 36, 1, -1)
    for dtype, zero_point in ((INT8, None), (INT8, -3), (UINT8, 128), (UINT8, 255)):
        check_pack(x, name, dtype, scale=scale, zero_point=zero_point)


@pytest.mark.parametrize(("dtype", "zero_point"), [(INT8, -128), (INT8, 127), (UINT8, 0), (UINT8, 255)], ids=str)
def test_near_ties_alone_in_their_blocks(tier, dtype, zero_point, rng):
    """One doubtful value sends its whole block to the division, which would hide a shortcut's errors beside it."""
    for std, scale in rng.uniform(0.01, 3, (2, 2)).astype(np.float32):
        ties = (np.arange(-256, 256, dtype=np.float32) + np.float32(0.5)) * scale * std
        x = np.zeros((512, 25, 64), np.float32)
        x[..., 37] = (ties.view(np.int32)[:, None] + np.arange(-12, 13, dtype=np.int32)).view(np.float32)
        check_pack(x, "LINEAR", dtype, std=std, scale=scale, zero_point=zero_point)


@pytest.mark.parametrize("target", [INT8, UINT8, INT16, UINT16, INT32, np.dtype("i8"), INT4, FP8, FP4], ids=str)
@pytest.mark.parametrize("scale", [1, 0.03, 1e-44, 3e38])
def test_saturation_nan_and_subnormals(tier, target, scale, rng):
    edges = np.float32([0, 1e-45, 1e-38, 127, 255, 448, 2**15, 2**16, 2**23, 2**31, 2**32, 2**63, 3e38, np.inf, np.nan])
    x = np.concatenate([with_neighbours(edges), with_neighbours(-edges), random_bits(rng, (5000,), F32)])
    check_pack(x, "LINEAR", target, scale=scale)
    if is_integer(target):
        check_pack(x, "LINEAR", target, scale=scale, zero_point=5)


def test_worked_examples(tier):
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, np.nan, np.inf, -np.inf, 124.5, 1e10])
    assert tp.pack(x, "linear", dtype="int8", scale=1, zero_point=3).tolist() == [3, 5, 5, 3, 1, 3, 127, -128, 127, 127]
    assert tp.unpack(np.int8([-128, 3, 127]), "linear", (3,), scale=0.5, zero_point=3).tolist() == [-65.5, 0, 62]


@pytest.mark.parametrize(
    "options", [{"mean": 0.0}, {"mean": -0.0}, {"std": -1}, {"std": 1e30}, {"mean": 1e-45}], ids=str
)
@pytest.mark.parametrize("target", [F64, F32, F16], ids=str)
def test_signed_zeros_and_subnormals_in_floats(tier, options, target):
    check_pack(np.tile(np.float32([0.0, -0.0, 1e-45, -1e-45, 1e-10, 6e-8, 3e-8]), 20), "LINEAR", target, **options)


@pytest.mark.parametrize("source", [F64, INT32, np.dtype("i8")], ids=str)
def test_wide_sources_become_float32_first(tier, source, rng):
    x = rng.uniform(-(2**30), 2**30, 3000).astype(source)
    check_pack(x, "LINEAR", F64, mean=0.1, std=3)
    check_pack(x, "LINEAR", INT32, scale=0.7)
    if source != F64:
        check_unpack(x, "LINEAR", F64, scale=0.1, zero_point=7)


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_random_conversions(tier, name, rng):
    """Padding stays zero whatever the mean or zero point, since the oracle pads after converting."""
    for most in (30, 1000, 1000, 1000, 5000, 5000, 5000, 5000, 40_000, 40_000):
        shape = shape_for(rng, [name], most)
        channels = shape[channel_axis_of(name)]
        where = {"channel_axis": len(shape) - 3} if name == "LINEAR" else {}
        source, target = (choose(rng, (UINT8, INT8, F16, BF16, F32, F32, FP8, F64, INT16)) for _ in range(2))
        x = random_values(rng, shape, source)
        check_pack(choose(rng, (x, rearranged(rng, x))), name, target, **random_options(rng, target, channels), **where)
        source, target = choose(rng, (INT8, INT8, UINT8, FP8, INT16)), choose(rng, (F32, F32, F16, BF16))
        check_unpack(
            random_bits(rng, shape, source), name, target, **random_quantization(rng, source, channels), **where
        )
        check_unpack(random_bits(rng, shape, choose(rng, (F16, BF16, F32))), name, target)


@pytest.mark.parametrize("name", ["LINEAR", "CHW2", "CHW4", "CHW32", "HWC", "HWC8", "DLA_HWC4", "DLA_LINEAR"])
@pytest.mark.parametrize("target", [F32, F16, INT8], ids=str)
def test_camera_frames(tier, name, target, rng):
    bgr, bgrx = random_bits(rng, (67, 301, 3), UINT8), random_bits(rng, (67, 301, 4), UINT8)
    options = {**IMAGENET, "scale": 0.0208} if target == INT8 else IMAGENET
    for view in (bgr, bgr[..., ::-1], bgr[3:40, 5:222, ::-1], bgrx[..., 2::-1], bgrx[1:, 7:10, :3], bgr[:, ::-1]):
        expected = vendor_pack(encode(view.transpose(2, 0, 1)[None], target, **options), name)
        layout = tp.Layout(name, (1, 3, *view.shape[:2]), target, strict=False)
        check(tp.pack, view, layout, axes="HWC", expected=expected, **options)


@pytest.mark.parametrize("name", ["LINEAR", "CHW4", "CHW32", "HWC16", "DLA_LINEAR"])
@pytest.mark.parametrize("shape", [(1, 3, 301, 299), (2, 70, 45, 67), (2, 5003, 3, 7)], ids=str)
def test_many_tiles_on_several_threads(tier, name, shape, rng):
    options = {"scale": rng.uniform(0.1, 2, shape[1]), "zero_point": rng.integers(-9, 9, shape[1])}
    x = random_values(rng, shape, F32)
    q = encode(x, INT8, **options)
    packed = vendor_pack(q, name)
    check(tp.pack, x, name, dtype=INT8, threads=3, expected=packed, **options)
    check(tp.unpack, packed, name, shape, threads=3, expected=decode(q, **options), **options)


@pytest.mark.parametrize("name", ["LINEAR", "CHW4", "CHW32", "HWC8", "DLA_LINEAR"])
@pytest.mark.parametrize("axis", [0, 1, 2, 3, -1, -4])
def test_any_axis_may_carry_the_values(tier, name, axis, rng):
    x = random_values(rng, (19, 35, 3, 21), F32)
    options = {"scale": rng.uniform(0.1, 2, x.shape[axis]), "channel_axis": axis}
    check_pack(x, name, INT8, mean=rng.uniform(-9, 9, x.shape[axis]), **options)
    check_unpack(random_bits(rng, x.shape, INT8), name, F32, **options)


@pytest.mark.parametrize("dtype", [INT4, FP4], ids=str)
@pytest.mark.parametrize("axis", [0, 1])
def test_4_bit_weights_with_rows_of_odd_length(tier, dtype, axis, rng):
    weights = random_values(rng, (131, 301), F32)
    options = {"scale": rng.uniform(5, 20, weights.shape[axis]), "channel_axis": axis}
    check_pack(weights, "LINEAR", dtype, **options)
    check_unpack(encode(weights, dtype, **options), "LINEAR", F32, **options)


@pytest.mark.parametrize(("before", "after"), list(itertools.product(["LINEAR", "CHW4", "CHW32", "HWC16"], repeat=2)))
def test_requantizing_between_two_engines(tier, before, after, rng):
    for source, target in ((INT8, INT8), (INT8, F16), (UINT8, INT8), (FP8, UINT8), (INT8, FP8), (F16, INT8)):
        shape = shape_for(rng, [], 6000)[-4:]
        q = random_bits(rng, shape, source)
        first = {} if source == F16 else random_quantization(rng, source, shape[-3])
        then = random_options(rng, target, shape[-3])
        expected = vendor_pack(encode(decode(q, **first), target, **then), after)
        options = {f"source_{key}": value for key, value in first.items()} | then
        layouts = tp.Layout(before, shape, source, strict=False), tp.Layout(after, shape, target, strict=False)
        check(tp.repack, stored(q, before, DIRT), *layouts, expected=expected, any_nan=True, **options)


def run_onnx(operator, x, scale, zero_point):
    helper = pytest.importorskip("onnx.helper")
    reference = pytest.importorskip("onnx.reference")
    node = helper.make_node(operator, ["x", "scale", "zero_point"], ["y"], axis=1)
    return reference.ReferenceEvaluator(node).run(None, {"x": x, "scale": scale, "zero_point": zero_point})[0]


@pytest.mark.parametrize("dtype", [INT8, UINT8, INT16, UINT16, INT4, FP8, FP4], ids=str)
@pytest.mark.parametrize("per_channel", [False, True])
def test_against_onnx(tier, dtype, per_channel, rng):
    size = 5 if per_channel else ()
    scale = rng.uniform(0.01, 3, size).astype(F32)
    zero_point = rng.integers(0, 7 if is_integer(dtype) else 1, size)
    halves = np.arange(-1000, 1000, dtype=F32).reshape(1, 1, 40, 50) / 2
    x = with_neighbours(np.broadcast_to(halves * scale.reshape(-1, 1, 1), (1, 5, 40, 50)))
    q = run_onnx("QuantizeLinear", x, scale, zero_point.astype(dtype))
    restored = run_onnx("DequantizeLinear", q, scale, zero_point.astype(dtype))

    name = "LINEAR" if dtype in (INT4, FP4) else "CHW4"
    layout = tp.Layout(name, x.shape, dtype, strict=False)
    options = {"scale": scale, "zero_point": zero_point if is_integer(dtype) else None}
    # By value: ONNX adds a zero point of 0 to the float types, which loses the sign of a zero.
    np.testing.assert_array_equal(tp.unpack(tp.pack(x, layout, **options), layout).astype(F32), q.astype(F32))
    np.testing.assert_array_equal(tp.unpack(stored(q, name), layout, **options), restored)
