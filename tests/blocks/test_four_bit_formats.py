"""INT4, UINT4 and FP4 in any format, and the formats of checkpoints."""

import itertools
import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.blocks import FOUR_BIT, NIBBLE_PLACES, checkpoint_bytes, swizzled
from support.checks import assert_fast, assert_same, check, refused
from support.layouts import Notation, join_nibbles
from support.numerics import BF16, E8M0, FP4, FP8, INT4, UINT4, decode, encode, is_integer

ORDERS = ["NCHW", "NHWC", "NCHW8c", "NCHW3c", "NCHW2h2w", "CNHW64c", "NHWC2n5w", "NCHW1c"]


def codes(rng, shape, dtype=UINT4):
    return rng.integers(0, 16, shape, np.uint8).view(dtype)


def drawn_layout(rng, shape, dtype):
    """A layout, and a function that packs into it, with any padding."""
    order = str(rng.choice(ORDERS))
    multiple = {"C": int(rng.integers(1, 9))} if "c" not in order and rng.random() < 0.6 else {}
    align = {"H": int(rng.choice([1, 3, 16]))} if rng.random() < 0.3 else {}
    layout = tp.Layout(tp.Format(order, multiple=multiple, align=align), shape, dtype)
    notation = Notation(order, "NCHW", multiple, {axis: 2 * size for axis, size in align.items()})
    return layout, lambda x, padding=None: join_nibbles(notation.pack(x, padding)).reshape(layout.storage_shape)


def drawn_region(rng, shape):
    starts = [int(rng.integers(0, size)) for size in shape]
    return tuple(
        slice(start, None, int(rng.choice([1, 1, 1, 2, -1]))) if rng.random() < 0.5 else slice(None) for start in starts
    )


@pytest.mark.parametrize("case", range(24))
def test_any_format_and_region(tier, rng, case):
    shape, dtype = tuple(rng.integers(1, (3, 70, 7, 90)).tolist()), FOUR_BIT[case % 3]
    x, (layout, packed), region = codes(rng, shape, dtype), drawn_layout(rng, shape, dtype), drawn_region(rng, shape)
    dirty = packed(x, 0xF)
    check(tp.pack, x, layout, expected=packed(x))
    check(tp.unpack, dirty, layout, region=region, expected=x[region])
    for part in (region, ...):
        other, repacked = drawn_layout(rng, x[part].shape, dtype)
        check(tp.repack, dirty, layout, other, region=part, expected=repacked(x[part]))

    floats, scale = (rng.standard_normal(shape) * 4).astype("float32"), rng.uniform(0.5, 2, shape[1])
    options = {"scale": scale, "zero_point": None if dtype == FP4 else 3}
    check(tp.pack, floats, layout, expected=packed(encode(floats, dtype, **options)), **options)
    check(tp.unpack, dirty, layout, dtype=BF16, expected=decode(x, BF16, **options), **options)


@pytest.mark.parametrize("dtype", FOUR_BIT, ids=str)
@pytest.mark.parametrize("other", ["int8", "uint8", "int32", "float16", "float32", "float64", FP8, *FOUR_BIT], ids=str)
def test_casts_that_fit(tier, rng, dtype, other):
    other = np.dtype(other)
    x = codes(rng, (5, 131), dtype)
    if is_integer(other):
        x = rng.integers(0, 5, x.shape).astype("float32").astype(dtype)
    y = x.astype("float32").astype(other)
    if is_integer(dtype) or not is_integer(other):
        check(tp.unpack, join_nibbles(x), tp.Layout("linear", x.shape, dtype), dtype=other, expected=y)
    if is_integer(other) or not is_integer(dtype):
        check(tp.pack, y, "linear", dtype=dtype, expected=join_nibbles(x))


@pytest.mark.parametrize(("dtype", "misfit"), [(UINT4, 16), (UINT4, -1), (INT4, 8)])
def test_codes_that_do_not_fit_are_refused(dtype, misfit):
    with refused(f"value {misfit} does not fit", out=(out := np.empty(32, np.uint8))):
        tp.pack(np.int32([[1] * 7 + [misfit]] * 8), "gptq", dtype=dtype, out=out)


@pytest.mark.parametrize(("before", "after"), list(itertools.product(NIBBLE_PLACES, repeat=2)))
@pytest.mark.parametrize("shape", [(64, 16), (2, 192, 208), (576, 1104)], ids=str)
def test_moves_between_checkpoints(tier, rng, before, after, shape):
    x, source = codes(rng, shape), tp.Layout(before, shape, UINT4)
    expected = checkpoint_bytes(x, after).reshape(tp.Layout(after, shape, UINT4).storage_shape)
    check(tp.repack, checkpoint_bytes(x, before), source, after, expected=expected)


@pytest.mark.parametrize("name", ["gptq", "awq", "marlin"])
def test_checkpoints_from_and_to_plain_codes(tier, rng, name):
    x = rng.integers(0, 16, (2, 128, 80), np.uint8)
    layout, packed = tp.Layout(name, x.shape, UINT4), checkpoint_bytes(x, name)
    check(tp.pack, x, layout, expected=packed.reshape(layout.storage_shape))
    for _ in range(6):
        region = drawn_region(rng, x.shape)
        check(tp.unpack, packed, layout, region=region, dtype="uint8", expected=x[region])
    assert layout.offset((1, 77, 43)) == (128 * 80 + NIBBLE_PLACES[name](77, 43, 128, 80)) // 2
    assert pickle.loads(pickle.dumps(layout)) == layout


@pytest.mark.parametrize(("name", "words"), [("gptq", (4, 128)), ("awq", (32, 16)), ("marlin", (2, 256))])
def test_a_checkpoints_words_go_in_and_come_out(rng, name, words):
    x, layout = codes(rng, (128, 32)), tp.Layout(name, (128, 32), UINT4)
    qweight = checkpoint_bytes(x, name).view("int32").reshape(words)
    assert_same(tp.pack(x, name).view("int32"), qweight)
    assert_same(tp.unpack(qweight, layout), x)
    out = np.empty_like(qweight)
    assert tp.pack(x, layout, out=out) is out
    assert_same(out, qweight)


def test_words_of_another_shape_or_format_are_refused(rng):
    x = codes(rng, (128, 32))
    for name in ("gptq", "awq", "linear"):
        words = tp.pack(x, name).view("int32").reshape(4 if name == "gptq" else 32 if name == "awq" else 128, -1)
        with refused(r"swapped: if so, make the layout with \(128, 32\)"):
            tp.unpack(words, tp.Layout(name, (32, 128), UINT4))
    with refused("another format"):
        tp.unpack(tp.pack(x, "awq"), tp.Layout("gptq", x.shape, UINT4))
    with refused("dtype >i4"):
        tp.unpack(np.zeros(512, ">i4"), tp.Layout("gptq", x.shape, UINT4))


@pytest.mark.parametrize(
    ("name", "shape", "message"),
    [
        ("gptq", (8, 12), "K must be a multiple of 8"),
        ("awq", (12, 8), "N must be a multiple of 8"),
        ("marlin", (32, 16), "N must be a multiple of 64"),
        ("marlin", (64, 24), "K must be a multiple of 16"),
        ("gptq", (64,), "at least 2 axes"),
    ],
)
def test_shapes_that_a_checkpoint_cannot_hold(name, shape, message):
    with refused(message, out=(out := np.empty(np.prod(shape) // 2, np.uint8))):
        tp.pack(np.zeros(shape, UINT4), name, out=out, strict=False)


def test_vendors_rules_on_types():
    assert tp.Layout("fractal_nz", (20, 70), INT4).storage_shape == (2, 2, 16, 32)  # C0 is 64
    assert tp.Layout("linear", (3, 5), UINT4, pitch={0: 4}).nbytes == 12
    with refused("CHW32 stores"):
        tp.Layout("chw32", (1, 32, 2, 2), INT4)
    with refused("GPTQ stores"):
        tp.Layout("gptq", (8, 8), "int8")


@pytest.mark.parametrize("shape", [(1, 1), (128, 4), (300, 90), (129, 3)], ids=str)
@pytest.mark.parametrize("dtype", [FP8, E8M0, "uint8"], ids=str)
def test_the_swizzle_zeroes_its_padding(tier, rng, shape, dtype):
    scales = rng.integers(1, 256, (2, *shape), np.uint8).view(dtype)
    layout = tp.Layout("swizzle_128x4", scales.shape, dtype)
    expected = np.concatenate([swizzled(each) for each in scales]).reshape(layout.storage_shape)
    check(tp.pack, scales, layout, expected=expected)
    check(tp.unpack, expected, layout, expected=scales)


def test_threads_that_share_bytes_agree(tier, rng):
    """Rows of odd length end within a byte, and a scale for each keeps them apart."""
    x, scale = rng.standard_normal((67, 20001), np.float32), rng.uniform(0.1, 1, 20001)
    expected = join_nibbles(encode(x, INT4, scale=scale, channel_axis=1))
    assert_same(tp.pack(x, "linear", dtype=INT4, scale=scale, channel_axis=1, threads=4), expected)


def test_the_usual_calls_have_simd_kernels(simd_tier):
    shape = (512, 1024)
    for before, after in itertools.permutations(["linear", "gptq", "awq", "fractal_nz"], 2):
        assert_fast(tp.plan(tp.Layout(before, shape, UINT4), after))
    for dtype in FOUR_BIT:
        assert_fast(tp.plan(np.empty(shape, BF16), "linear", dtype=dtype, scale=0.1))
        assert_fast(tp.plan(tp.Layout("linear", shape, dtype), "linear", dtype=BF16, source_scale=0.1))


def test_compare_sees_dirty_halves_of_padding(rng):
    x = codes(rng, (5, 33), INT4)
    layout, buffer = tp.Layout("fractal_nz", x.shape, INT4), tp.pack(x, "fractal_nz")
    assert tp.compare(buffer, layout, x).dirty_padding == 0
    buffer.reshape(-1)[16] |= 0x10  # beside the first row's last element
    assert tp.compare(buffer, layout, x).dirty_padding == 1
