"""`dtype` alone: NumPy's `astype`, rounded once, and exact between integers."""

import itertools

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from support.layouts import join_nibbles, vendor_pack
from support.numerics import BF16, E8M0, FP4, FP8, INT4, cast, every_pattern, with_neighbours
from support.samples import byte_swapped, random_bits, random_region, rearranged

FLOATS = [np.dtype("float64"), np.dtype("float32"), np.dtype("float16"), BF16, FP8]
INTEGERS = [np.dtype(name) for name in ("int8", "uint8", "int16", "uint16", "int32", "int64")]
SMALL = [*FLOATS[2:], E8M0, *INTEGERS[:4], np.dtype("bool")]


def check_cast(x, dtype):
    expected = cast(x, dtype)
    options = {"dtype": dtype, "strict": False, "any_nan": dtype != x.dtype}
    check(tp.pack, x, "linear", expected=join_nibbles(expected) if dtype == FP4 else expected, **options)


def ties_of(dtype, wide):
    """Every value of a small float type and every midpoint between two, the one before overflow too."""
    with np.errstate(invalid="ignore"):
        values = every_pattern(dtype).astype(np.float64)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    ties = (values + np.append(values[1:], 2 * values[-1] - values[-2])) / 2
    return with_neighbours(np.concatenate([values, ties, -values, -ties]).astype(wide))


@pytest.mark.parametrize(("source", "target"), list(itertools.product(SMALL, [*FLOATS, FP4])), ids=str)
def test_every_8_and_16_bit_pattern(tier, source, target):
    check_cast(every_pattern(source), target)


@pytest.mark.parametrize("source", FLOATS[:2], ids=str)
@pytest.mark.parametrize("target", [*FLOATS[2:], FP4], ids=str)
def test_ties_and_their_neighbours_are_rounded_once(tier, source, target):
    check_cast(ties_of(target, source), target)


@pytest.mark.parametrize(
    ("source", "target"), list(itertools.product([*FLOATS[:2], *INTEGERS[4:]], [*FLOATS, FP4])), ids=str
)
def test_random_wide_patterns_and_extremes(tier, source, target, rng):
    if source.kind == "f":
        limits = np.finfo(source)
        extremes = [0, limits.smallest_subnormal, limits.tiny, limits.max, np.inf, np.nan]
        extremes = with_neighbours(np.array([*extremes, *np.negative(extremes)], source))
    else:
        extremes = np.array([0, -1, np.iinfo(source).min, np.iinfo(source).max], source)
    check_cast(np.concatenate([random_bits(rng, (20_000,), source), extremes]), target)


@pytest.mark.parametrize("source", INTEGERS[4:], ids=str)
@pytest.mark.parametrize(("target", "precision"), [(BF16, 8), (np.dtype("float32"), 24)], ids=str)
def test_wide_integers_are_rounded_once(source, target, precision):
    powers = range(precision + 1, 8 * source.itemsize - 1)
    near_ties = [2**p + odd * 2 ** (p - precision) + nudge for p in powers for odd in (1, 3) for nudge in (-1, 0, 1)]
    check_cast(np.array([*near_ties, *(-value for value in near_ties)], source), target)


@pytest.mark.parametrize("target", [BF16, FP8, np.dtype("float16")], ids=str)
def test_a_nan_with_only_low_payload_bits_stays_nan(tier, target):
    nans = np.tile(np.uint32([0x7F800001, 0xFF800001, 0x7FFFFFFF, 0xFFFFFFFF, 0x7F80FFFF]), 20).view(np.float32)
    with np.errstate(invalid="ignore"):
        assert np.isnan(tp.pack(nans, "linear", dtype=target).astype(np.float32)).all()


def test_fp8_and_fp4_saturate(tier):
    x = np.tile(np.float32([np.inf, -np.inf, 1e9, -465, np.nan]), 16)
    assert tp.pack(x, "linear", dtype="fp8").view(np.uint8)[:4].tolist() == [0x7E, 0xFE, 0x7E, 0xFE]
    assert tp.pack(x, "linear", dtype="fp4")[:3].tolist() == [0xF7, 0xF7, 0x70]


def test_floats_to_e8m0(rng):
    powers = np.ldexp(np.float32(1), np.arange(-126, 127)).astype(np.float32)
    check_cast(np.concatenate([powers, powers * 1.25, powers * 1.75, np.float32([0, -1, np.inf, np.nan])]), E8M0)


@pytest.mark.parametrize("dtype", ["float64", "float32", "float16", "int16", "int32", "int64"])
def test_a_source_of_the_other_byte_order(tier, dtype, rng):
    x = random_bits(rng, (5, 7, 33), dtype)
    expected = vendor_pack(cast(x, "float32"), "CHW32")
    check(tp.pack, byte_swapped(x), "chw32", dtype="float32", expected=expected, any_nan=True)


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(INTEGERS, 2)), ids=str)
def test_integer_to_integer_is_exact_or_an_error(tier, source, target, rng):
    given, allowed = np.iinfo(source), np.iinfo(target)
    low, high = max(given.min, allowed.min), min(given.max, allowed.max)
    x = rng.integers(low, high, (3, 5, 41), source, endpoint=True)
    x.flat[:2] = low, high
    expected = vendor_pack(x.astype(target), "CHW4")
    check(tp.pack, x, "chw4", dtype=target, strict=False, expected=expected)
    for misfit in {low - 1, high + 1, given.min, given.max}:
        if given.min <= misfit <= given.max and not low <= misfit <= high:
            x.flat[-1] = misfit
            for out in (None, np.empty_like(expected)):
                with refused(target.name, out=out):
                    tp.pack(x, "chw4", dtype=target, strict=False, out=out)


def test_a_misfit_at_the_end_of_a_large_tensor_leaves_out_unchanged():
    x = np.zeros((4, 64, 100, 100), np.int32)
    x[-1, -1, -1, -1] = 128
    layout = tp.Layout("chw32", x.shape, "int8")
    for out in (layout.empty(), None):
        with refused("int8", out=out):
            tp.pack(x, layout, out=out, threads=3)


def test_padding_and_what_lies_outside_the_region_need_not_fit(tier):
    x = np.arange(120, dtype=np.int32).reshape(2, 3, 4, 5)
    x[1] = 999
    source = tp.Layout("chw4", x.shape, x.dtype, strict=False)
    packed, region = vendor_pack(x, "CHW4", padding=0x5C), np.s_[:1, :, :, :]
    check(tp.unpack, packed, source, region=region, dtype="int8", expected=x[:1].astype(np.int8))
    expected = vendor_pack(x[:1].astype(np.int8), "CHW32")
    check(tp.repack, packed, source, "chw32", region=region, dtype="int8", expected=expected)


def test_bool_to_integers_and_back():
    flags = np.arange(100) % 3 == 0
    for dtype in INTEGERS:
        assert_same(tp.pack(flags, "linear", dtype=dtype, strict=False), flags.astype(dtype))
        assert_same(tp.pack(flags.astype(dtype), "linear", dtype=bool), flags)


@pytest.mark.parametrize("dtype", [INT4, FP4], ids=str)
@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 5), (2, 3, 7, 9), (3, 301, 299)], ids=str)
def test_4_bit_values_are_stored_two_to_a_byte(tier, dtype, shape, rng):
    x = np.asarray(rng.choice(every_pattern(dtype), shape))
    layout, packed = tp.Layout("linear", shape, dtype), join_nibbles(x)
    assert (layout.nbytes, layout.storage_shape, layout.empty().dtype) == (packed.size, packed.shape, np.uint8)
    assert_same(tp.pack(x, "linear"), packed)
    check(tp.pack, x, layout, expected=packed, threads=3)
    dirty = packed.copy()
    dirty[x.size // 2 :] |= 0xF0
    check(tp.repack, dirty, layout, layout, expected=packed)
    check(tp.unpack, dirty, layout, expected=x, threads=3)
    for wide in (np.dtype("float32"), np.dtype("int8" if dtype == INT4 else "float16")):
        check(tp.unpack, dirty, layout, dtype=wide, expected=cast(x, wide))
    check(tp.pack, cast(x, wide), layout, expected=packed)


def test_4_bit_values_from_any_strides_regions_and_formats(tier, rng):
    x = rng.integers(-8, 8, (3, 7, 5, 9), np.int8)
    layout, packed = tp.Layout("linear", x.shape, "int4"), join_nibbles(x)
    check(tp.repack, vendor_pack(x, "CHW4"), tp.Layout("chw4", x.shape, "int8"), layout, expected=packed)
    check(tp.repack, packed, layout, "chw32", dtype="int8", expected=vendor_pack(x, "CHW32"))
    for _ in range(10):
        region = random_region(rng, x.shape)
        check(tp.pack, rearranged(rng, x), layout, expected=packed)
        check(tp.unpack, packed, layout, dtype="int8", region=region, expected=x[region])
        check(tp.repack, packed, layout, "linear", region=region, expected=join_nibbles(x[region]))


@pytest.mark.parametrize("misfit", [8, -9])
def test_an_integer_outside_int4_is_an_error(misfit):
    with refused("int4", out=(out := np.empty(2, np.uint8))):
        tp.pack(np.int8([7, -8, misfit]), "linear", dtype="int4", out=out)
