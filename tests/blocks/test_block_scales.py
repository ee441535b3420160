"""Quantizing and dequantizing with a scale for each block."""

import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.blocks import checkpoint_bytes, dequantized, quantized, stored
from support.checks import assert_fast, assert_same, check, refused
from support.layouts import Notation
from support.numerics import BF16, E8M0, FP4, FP8, INT4, UINT4, encode, every_pattern
from support.scales import drawn_scales

PACKED = [FP4, FP8, INT4, UINT4, np.dtype("int8"), np.dtype("uint8")]
FLOATS = [BF16, np.dtype("float16"), np.dtype("float32")]
# Shape and block: whole, ragged, tall, along columns, stacks, blocks that fill no vector, and none at all.
GEOMETRIES = [
    ((24, 2112), (16,)),
    ((3, 5, 200), (32,)),
    ((192, 300), (128, 128)),
    ((2, 130, 77), (64, 1)),
    ((5, 9, 700), (2, 4, 96)),
    ((7, 1301), (10,)),
    ((9, 640), (1, 8)),
    ((6, 1500), (1, 1500)),
    ((4, 600), (1, 1)),
    ((3, 5), (9, 9)),
    ((2900,), (200,)),
]


def drawn_codes(rng, shape, dtype):
    return rng.choice(every_pattern(dtype), shape)


@pytest.mark.parametrize(("shape", "block"), GEOMETRIES, ids=str)
@pytest.mark.parametrize("dtype", [*PACKED, np.dtype("int16")], ids=str)
def test_both_ways(either_way, rng, shape, block, dtype):
    floats = FLOATS[rng.integers(3)]
    x = rng.standard_normal(shape) * np.exp2(rng.uniform(-8, 6, shape))
    x = np.where(rng.random(shape) < 0.02, rng.choice([np.nan, np.inf, -np.inf, 0, -0.0], shape), x).astype(floats)
    scales = drawn_scales(rng, shape, block, dtype)
    check(
        tp.pack,
        x,
        "linear",
        dtype=dtype,
        scale=scales,
        expected=stored(quantized(x, scales, dtype)),
        any_nan=dtype == FP8,
    )

    q, scales = drawn_codes(rng, shape, dtype), drawn_scales(rng, shape, block, dtype, finite=False)
    expected = dequantized(q, scales, floats)
    check(
        tp.unpack,
        stored(q),
        tp.Layout("linear", shape, dtype),
        scale=scales,
        dtype=floats,
        expected=expected,
        any_nan=True,
    )


@pytest.mark.parametrize("dtype", PACKED, ids=str)
@pytest.mark.parametrize("floats", FLOATS, ids=str)
def test_every_number(tier, dtype, floats):
    x = every_pattern(BF16 if floats == "float32" else floats).astype(floats).reshape(-1, 256)
    scales = tp.BlockScales(np.resize(np.float32([1, 0.75, 2**-7]), (256, 8)), (32,))
    assert_same(
        tp.pack(x, "linear", dtype=dtype, scale=scales), stored(quantized(x, scales, dtype)), any_nan=dtype == FP8
    )

    q = np.resize(every_pattern(dtype), (256, 256))
    for kind in (FP8, E8M0):
        scales = tp.BlockScales(every_pattern(kind).repeat(8).reshape(256, 8), (32,))
        result = tp.unpack(stored(q), tp.Layout("linear", q.shape, dtype), scale=scales, dtype=floats)
        assert_same(result, dequantized(q, scales, floats), any_nan=True)


@pytest.mark.parametrize(("shape", "block"), GEOMETRIES, ids=str)
def test_a_region_takes_the_same_scales(tier, rng, shape, block):
    for _ in range(6):
        dtype = PACKED[rng.integers(len(PACKED))]
        q, scales = drawn_codes(rng, shape, dtype), drawn_scales(rng, shape, block, dtype)
        region = tuple(slice(*rng.integers(0, size + 1, 2).tolist()) for size in shape)
        region = tuple(
            slice(part.start, part.stop, int(rng.choice([1, 1, 3]) * (1 if part.start <= part.stop else -1)))
            for part in region
        )
        result = tp.unpack(stored(q), tp.Layout("linear", shape, dtype), scale=scales, region=region)
        assert_same(result, dequantized(q, scales)[region], any_nan=True)


@pytest.mark.parametrize("name", ["gptq", "awq", "marlin"])
def test_groups_in_a_checkpoints_order(tier, rng, name):
    w = rng.standard_normal((2, 192, 400)).astype(BF16)
    scales, layout = drawn_scales(rng, w.shape, (128,), UINT4), tp.Layout(name, w.shape, UINT4)
    q = quantized(w, scales, UINT4)
    packed = checkpoint_bytes(q, name).reshape(layout.storage_shape)
    check(tp.pack, w, layout, scale=scales, expected=packed)
    check(tp.unpack, packed, layout, scale=scales, dtype=BF16, expected=dequantized(q, scales, BF16))


def test_the_block_follows_the_logical_axes(tier, rng):
    w = rng.standard_normal((96, 40), np.float32)  # (K, N)
    scales = drawn_scales(rng, (40, 96), (32,), UINT4)
    q = quantized(w.T, scales, UINT4)
    packed = tp.pack(w, "gptq", axes="KN", dtype=UINT4, scale=scales)
    assert_same(packed.reshape(-1), checkpoint_bytes(q, "gptq"))
    assert_same(tp.unpack(packed, tp.Layout("gptq", q.shape, UINT4), axes="KN", scale=scales), dequantized(q, scales).T)


@pytest.mark.parametrize("shape", [(192, 300), (2, 260, 640)], ids=str)
def test_block_fp8_to_int8_per_channel_in_fractal_nz(tier, rng, shape):
    q, scales = drawn_codes(rng, shape, FP8), drawn_scales(rng, shape, (128, 128), FP8)
    rows, target = rng.uniform(0.1, 2, shape[-2]), tp.Layout("fractal_nz", shape, "int8")
    values = encode(dequantized(q, scales), "int8", scale=rows, channel_axis=-2)
    expected = Notation("KM16m32k", "MK").pack(values).reshape(target.storage_shape)
    check(
        tp.repack,
        q,
        tp.Layout("linear", shape, FP8),
        target,
        source_scale=scales,
        scale=rows,
        channel_axis=-2,
        expected=expected,
    )


@pytest.mark.parametrize(
    ("before", "after"), [((128, 128), (16,)), ((32,), (32, 1)), ((7, 96), (5, 128)), ((16,), (16,))], ids=str
)
@pytest.mark.parametrize("mean", [None, "per channel"])
def test_from_one_scheme_to_another(tier, rng, before, after, mean):
    shape, (have, want) = (150, 900), (PACKED[index] for index in rng.integers(len(PACKED), size=2))
    q, read, written = (
        drawn_codes(rng, shape, have),
        drawn_scales(rng, shape, before, have),
        drawn_scales(rng, shape, after, want),
    )
    options = {"mean": rng.standard_normal(900).astype("float32"), "channel_axis": 1} if mean else {}
    expected = stored(quantized(dequantized(q, read) - options.get("mean", np.float32(0)), written, want))
    source = tp.Layout("linear", shape, have)
    check(
        tp.repack,
        stored(q),
        source,
        "linear",
        dtype=want,
        source_scale=read,
        scale=written,
        expected=expected,
        any_nan=want == FP8,
        **options,
    )


def test_threads_give_the_same_bytes(tier, rng):
    w = rng.standard_normal((700, 1501), np.float32)
    scales = tp.BlockScales.of(w, "nvfp4", threads=3)
    assert scales == tp.BlockScales.of(w, "nvfp4", threads=1)
    assert_same(tp.pack(w, "linear", dtype=FP4, scale=scales, threads=3), stored(quantized(w, scales, FP4)))


def test_the_schemes_have_simd_kernels(simd_tier):
    w = np.ones((256, 1024), BF16)
    for scheme, dtype, block in [
        ("nvfp4", FP4, None),
        ("mxfp8", FP8, None),
        ("fp8", FP8, (128, 128)),
        ("int4", INT4, (128,)),
    ]:
        scales = tp.BlockScales.of(w, scheme, block=block)
        assert_fast(tp.plan(w, "linear", dtype=dtype, scale=scales))
        assert_fast(tp.plan(tp.Layout("linear", w.shape, dtype), "linear", dtype=BF16, source_scale=scales))


def test_a_call_sees_the_values_as_they_are_and_a_plan_as_they_were(rng):
    q, values = drawn_codes(rng, (4, 64), FP8), np.ones((4, 2), np.float32)
    scales, layout = tp.BlockScales(values, (32,)), tp.Layout("linear", q.shape, FP8)
    plan = tp.plan(layout, "linear", source_scale=scales, dtype="float32", region=np.s_[1:, 20:50])
    before = tp.unpack(q, layout, scale=scales)
    values *= 2
    assert_same(tp.unpack(q, layout, scale=scales), before * 2, any_nan=True)
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        assert_same(each(q), before[1:, 20:50], any_nan=True)


def test_members_and_pickles():
    values, zeros = np.full((2, 3), 0.5, E8M0), np.arange(6).reshape(2, 3)
    scales = tp.BlockScales(values, [1, np.int64(32)], global_scale=np.float32([2]), zero_point=zeros)
    copy = pickle.loads(pickle.dumps(scales))
    assert copy == scales != tp.BlockScales(values, (1, 32), global_scale=2)
    assert (copy.block, copy.global_scale, copy.zero_point.tolist()) == ((1, 32), 2.0, zeros.tolist())
    assert_same(copy.values, values)
    assert b"tensorpack._" not in pickle.dumps(scales)


def test_a_zero_point_beside_the_scales_is_every_blocks():
    x, scales = np.float32([[-1, 0, 1, 2]]), tp.BlockScales([[1, 0.5]], 2)
    assert tp.pack(x, "linear", dtype="uint8", scale=scales, zero_point=8).tolist() == [[7, 8, 10, 12]]
    with refused("another beside"):
        tp.pack(x, "linear", dtype="uint8", scale=tp.BlockScales([[1, 1]], 2, zero_point=1), zero_point=8)


def test_an_empty_tensor():
    scales = tp.BlockScales.of(np.empty((0, 64), BF16), "nvfp4")
    assert scales.values.shape == (0, 4)
    assert tp.pack(np.empty((0, 64), BF16), "linear", dtype=FP4, scale=scales).shape == (0,)


ONES = np.ones((2, 2), np.float32)


def with_one(value, dtype="float32"):
    values = ONES.astype(dtype)
    values[1, 0] = value
    return values


@pytest.mark.parametrize(
    ("arguments", "options", "dtype", "message"),
    [
        ((np.ones((3, 4)), (128, 128)), {}, FP8, r"needs \(2, 2\).* fit the block \(64, 64\)"),
        ((np.ones((2, 1)), (64,)), {}, FP8, r"needs \(192, 4\).* fit the block \(96, 256\)"),
        ((np.ones((2, 192)), (128,)), {}, INT4, r"needs \(192, 2\).*transposed"),
        ((np.ones((7, 7, 7)), (128,)), {}, INT4, "No block fits"),
        ((ONES, (1, 128, 128)), {}, FP8, "more axes"),
        ((with_one(np.nan), (128, 128)), {}, FP8, r"values\[1, 0\] is nan"),
        ((with_one(-np.inf), (128, 128)), {}, INT4, r"values\[1, 0\] is -inf"),
        ((with_one(np.nan, E8M0), (128, 128)), {}, FP4, r"values\[1, 0\] is nan"),
        ((with_one(np.nan, FP8) * np.array([1, -1], FP8), (128, 128)), {}, FP4, r"values\[1, 0\] is nan"),
        ((with_one(2.0**127, E8M0), (128, 128)), {"global_scale": 4}, FP4, r"values\[1, 0\].*finite"),
        ((ONES, (128, 128)), {"global_scale": np.nan}, FP4, "global_scale is nan"),
        ((ONES, (128, 128)), {"zero_point": 16}, UINT4, "is 16, but must be from 0 to 15"),
        ((ONES, (128, 128)), {"zero_point": [[0, 0], [-9, 0]]}, INT4, r"zero_point\[1, 0\] is -9"),
        ((ONES, (128, 128)), {"zero_point": 1}, FP8, "only integers have one"),
        ((ONES, (128, 128)), {}, "float16", "that side is float16"),
    ],
)
def test_scales_that_do_not_suit_the_call(arguments, options, dtype, message):
    layout, scales = tp.Layout("linear", (192, 256), dtype), tp.BlockScales(*arguments, **options)
    with refused(message, out=(out := layout.empty())):
        tp.pack(np.ones(layout.shape, np.float32), layout, scale=scales, out=out)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        *(((ONES, block), {}, "block is") for block in (0, (128, 0), (-1,), (), (1.0,), None, "32", (True,))),
        ((np.ones((2, 2), np.uint8), 32), {}, r"view\(ml_dtypes.float8_e8m0fnu\)"),
        ((["a"], 32), {}, "must be numbers"),
        ((ONES, 32), {"global_scale": [1, 2]}, "one number"),
        ((ONES, 32), {"zero_point": 0.5}, "whole numbers"),
        ((ONES, 32), {"zero_point": np.zeros((2, 1), int)}, r"shape \(2, 1\), but values has \(2, 2\)"),
    ],
)
def test_scales_that_make_no_sense(arguments, options, message):
    with refused(message):
        tp.BlockScales(*arguments, **options)


def test_only_a_scale_has_blocks():
    with refused("Only a scale"):
        tp.pack(ONES, "linear", dtype="float16", std=tp.BlockScales(ONES, 1))
    with refused(r"BlockScales\(values, block\)"):
        tp.pack(ONES, "linear", dtype="int8", scale=ONES)
