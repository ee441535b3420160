"""The rarer types, and the pairs that go by way of float32: the same rule to the bit, at the edges of their batches."""

import itertools

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_fast, check, refused
from support.layouts import vendor_pack
from support.numerics import BF16, FP8, cast, decode, encode, is_integer, with_neighbours
from support.samples import random_bits

WIDE = [np.dtype(name) for name in ("int16", "uint16", "int32", "uint32", "int64", "uint64", "float64")]
COMMON = [*map(np.dtype, ("int8", "uint8", "float16", "float32")), BF16, FP8]
PAIRS = [pair for pair in itertools.product([*WIDE, *COMMON], repeat=2) if set(pair) & {*WIDE, FP8}]
INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]


def numbers(rng, shape, dtype):
    """Small ones first, since blocks of those take a path of their own, and then any bits."""
    x = random_bits(rng, shape, dtype)
    small = x.reshape(-1)[: x.size // 2]
    small[:] = cast(rng.integers(0 if dtype.kind == "u" else -100, 100, small.size, np.int8), dtype)
    return x


def options_for(target, rng, shape=()):
    options = {"mean": rng.uniform(-3, 3, shape)}
    if not is_integer(target):
        return options | {"std": rng.uniform(0.1, 3, shape)}
    limits = np.iinfo(target)
    zero_point = rng.integers(max(limits.min, -(2**30)), min(limits.max, 2**30), shape)
    return options | {"scale": rng.uniform(0.01, 3, shape), "zero_point": zero_point}


@pytest.mark.parametrize(("source", "target"), PAIRS, ids=str)
def test_every_pair_with_options(tier, source, target, rng):
    # One long run; short ones with gaps; values that change from run to run; and along short and long runs.
    for shape, cut, axis in [
        ((2500,), 0, None),
        ((70, 19), 2, None),
        ((9, 300), 1, 0),
        ((700, 3), 0, 1),
        ((2, 1400), 0, 1),
    ]:
        x = numbers(rng, shape, source)[..., cut:]
        options = options_for(target, rng, () if axis is None else x.shape[axis])
        options |= {} if axis is None else {"channel_axis": axis}
        expected = encode(x, target, **options)
        check(tp.pack, x, "linear", dtype=target, strict=False, expected=expected, any_nan=True, **options)


@pytest.mark.parametrize("source", WIDE[:-1], ids=str)
@pytest.mark.parametrize("target", ["float16", "float32", "float64", BF16], ids=str)
def test_dequantizing(tier, source, target, rng):
    q = numbers(rng, (2, 5, 9, 31), source)
    options = {"scale": rng.uniform(1e-4, 1, 5), "zero_point": rng.integers(0, 30_000, 5)}
    layout, expected = tp.Layout("hwc", q.shape, source, strict=False), decode(q, target, **options)
    check(tp.unpack, vendor_pack(q, "HWC"), layout, dtype=target, expected=expected, **options)


@pytest.mark.parametrize("target", WIDE[:-1], ids=str)
@pytest.mark.parametrize("zero_point", [None, 1, 32767])
def test_ties_and_the_ends_of_the_range(tier, target, zero_point):
    powers = np.ldexp(np.float32(1), np.arange(66)).astype(np.float32)
    x = with_neighbours(np.concatenate([powers, powers + 0.5, powers - 0.5, np.float32([0, 0.5, np.inf, np.nan])]))
    x = np.concatenate([x, -x, x - 32767])
    options = {"scale": 1, "zero_point": zero_point}
    check(tp.pack, x, "linear", dtype=target, strict=False, expected=encode(x, target, **options), **options)


@pytest.mark.parametrize("source", [dtype for dtype in INTEGERS if dtype.itemsize >= 4], ids=str)
@pytest.mark.parametrize("target", [BF16, np.dtype("float16"), np.dtype("float32"), np.dtype("float64")], ids=str)
def test_long_integers_near_ties_are_rounded_once(tier, source, target):
    precision, limits = ml_dtypes.finfo(target).nmant + 1, np.iinfo(source)
    ties = [2**power + (odd << power >> precision) for power in range(limits.bits) for odd in (0, 1, 3)]
    near = [sign * (tie + nudge) for tie in ties for nudge in (-1, 0, 1) for sign in (1, -1)]
    x = np.repeat(np.array([number for number in near if limits.min <= number <= limits.max], source), 8)
    check(tp.pack, x, "linear", dtype=target, strict=False, expected=cast(x, target))


@pytest.mark.parametrize(("source", "target"), list(itertools.permutations(INTEGERS, 2)), ids=str)
def test_the_first_misfit_is_named(tier, source, target, rng):
    given, allowed = np.iinfo(source), np.iinfo(target)
    low, high = max(given.min, allowed.min), min(given.max, allowed.max)
    x = rng.integers(low, high, 333, source, endpoint=True)
    check(tp.pack, x, "linear", dtype=target, strict=False, expected=x.astype(target))
    for misfit, later in ((low - 1, given.min), (high + 1, given.max)):
        if given.min <= misfit <= given.max:
            y = x.copy()
            y[-1] = later
            y[rng.integers(y.size)] = misfit
            with refused(rf"(?<![\d-]){misfit}\b"):
                tp.pack(y, "linear", dtype=target, strict=False)


@pytest.mark.parametrize(("source", "target"), PAIRS, ids=str)
def test_no_pair_is_left_to_portable_code(simd_tier, source, target):
    options = {"scale": 0.1} if is_integer(target) else {"std": 3}
    assert_fast(tp.plan(np.empty((8, 56, 56), source), "hwc", dtype=target, strict=False, **options))
    if is_integer(source) or not is_integer(target):
        assert_fast(tp.plan(np.empty((8, 56, 56), source), "hwc", dtype=target, strict=False))
