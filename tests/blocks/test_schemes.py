"""`BlockScales.of`."""

import numpy as np
import pytest

import tensorpack as tp
from support.blocks import absmax_scales, mx_scales, nvfp4_scales
from support.checks import assert_same, refused
from support.guards import Guarded
from support.numerics import BF16, FP4, FP8, every_pattern, with_neighbours


def weights(rng, shape, dtype):
    """Rows of very different sizes, and a corner of zeros."""
    x = rng.standard_t(5, shape) * np.exp2(rng.uniform(-24, 3, (*shape[:-1], 1)))
    x[..., : shape[-1] // 3][:2] = 0
    return x.astype(dtype)


@pytest.mark.parametrize("dtype", [BF16, "float16", "float32", "float64", ">f4"], ids=str)
@pytest.mark.parametrize(
    ("shape", "block"),
    [
        ((5, 1000), (16,)),
        ((192, 300), (128, 128)),
        ((3, 2, 2100), (32,)),
        ((70, 50), (32, 1)),
        ((5, 6, 900), (2, 4, 24)),
        ((3, 500), (3,)),
        ((70001,), (64,)),
        ((4, 9), (100, 100)),
    ],
    ids=str,
)
def test_greatest_magnitudes_between_guard_pages(tier, rng, shape, block, dtype):
    x = weights(rng, shape, dtype)
    expected = absmax_scales(x, block, 127)
    for view, side in ((x, "start"), (x, "end"), (np.asfortranarray(x), "end"), (x[::-1].copy()[::-1], "start")):
        assert_same(tp.BlockScales.of(Guarded(view, side).holding(x), "int8", block=block).values, expected)
    assert_same(tp.BlockScales.of(x.repeat(2, -1)[..., ::2], "int8", block=block).values, expected)


@pytest.mark.parametrize(("scheme", "largest"), [("fp8", 448), ("int8", 127), ("int4", 7)])
def test_float32_schemes(rng, scheme, largest):
    x = weights(rng, (40, 384), BF16)
    scales = tp.BlockScales.of(x, scheme, block=(128,))
    assert_same(scales.values, absmax_scales(x, (128,), largest))
    assert (scales.block, scales.global_scale, scales.zero_point) == ((128,), 1, None)


@pytest.mark.parametrize("rule", ["floor", "ceil", "rceil", "even", None])
@pytest.mark.parametrize(("scheme", "dtype", "default"), [("mxfp8", FP8, "rceil"), ("mxfp4", FP4, "even")])
def test_mx_rules_at_every_boundary(scheme, dtype, default, rule):
    for x in (
        every_pattern(BF16),
        every_pattern("float16"),
        with_neighbours(every_pattern(BF16)[::4].astype("float32")),
    ):
        x = x[np.isfinite(x.astype("float32"))][:, None]
        scales = tp.BlockScales.of(x, scheme, rule=rule)
        assert_same(scales.values.view("uint8"), mx_scales(x, dtype, rule or default).view("uint8"))
    assert (scales.block, scales.values.dtype.name) == ((32,), "float8_e8m0fnu")


@pytest.mark.parametrize("size", [1, 1e-38, 1e-44, 0])
def test_nvfp4(tier, rng, size):
    x = weights(rng, (50, 200), "float32") * np.float32(size)
    scales, (values, overall) = tp.BlockScales.of(x, "nvfp4"), nvfp4_scales(x)
    assert_same(scales.values, values)
    assert (scales.block, scales.global_scale) == ((16,), overall)
    layout = tp.Layout("linear", x.shape, FP4)
    error = tp.unpack(tp.pack(x, layout, scale=scales), layout, scale=scales) - x
    assert np.abs(error).max() <= max(np.abs(x).max() / 5, 1e-41)


@pytest.mark.parametrize("scheme", ["nvfp4", "mxfp4", "int8"])
@pytest.mark.parametrize(("bad", "dtype"), [(np.nan, BF16), (-np.inf, "float16"), (1e300, "float64")], ids=str)
def test_what_is_not_finite_is_refused_by_index(tier, scheme, bad, dtype):
    x = np.ones((2, 40, 700), dtype)
    x[1, 33, 645] = bad
    with refused(r"x\[1, 33, 645\] is (nan|-inf|1e\+300)"):
        tp.BlockScales.of(x, scheme, block=(16, 32) if scheme == "int8" else None)


@pytest.mark.parametrize(
    ("x", "scheme", "options", "message"),
    [
        (np.ones(32), "fp4", {}, "Unknown scheme"),
        (np.ones(32), "int4", {}, "Pass block="),
        (np.ones(32), "int4", {"block": 0}, "block is 0"),
        (np.ones(32), "fp8", {"block": (128, 128)}, "more axes"),
        (np.ones(32), "mxfp4", {"rule": "nearest"}, "Unknown rule"),
        (np.ones(32), "nvfp4", {"rule": "even"}, "Leave rule out"),
        (np.ones(32), "nvfp4", {"threads": 0}, "threads is 0"),
        (np.ones(32, "complex64"), "nvfp4", {}, "real numbers"),
    ],
)
def test_bad_arguments(x, scheme, options, message):
    with refused(message):
        tp.BlockScales.of(x, scheme, **options)
