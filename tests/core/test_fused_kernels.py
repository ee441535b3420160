"""The kernels that convert and move at once, at the edges of their blocks and of their buffers."""

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.guards import Guarded
from support.layouts import vendor_pack
from support.numerics import encode
from support.samples import random_bits

FP8 = ml_dtypes.float8_e4m3fn
MEAN, DIVISOR = np.float32([3, 50, 100.5, 127]), np.float32([2.1, 0.7, 1.3, 0.5])
BYTE_PIXELS = [(1, np.s_[:]), (2, np.s_[1:]), (3, np.s_[::-1]), (4, np.s_[2::-1]), (4, np.s_[:])]


def run_between_guards(make_plan, whole, view, expected, kernel):
    """`view(whole)` is the source. A load or a store that passes either end of its buffer faults."""
    for end, gap in (("start", 0), ("end", 0), ("start", 4), ("start", 16)):
        source, out = view(Guarded(whole, end).holding(whole)), Guarded(expected, end, gap)
        plan = make_plan(source)
        assert kernel in plan.explain()
        assert_same(plan(source, out=out.array), expected)
        out.assert_nothing_else_written()


def narrowed(exact, dtype):
    if dtype == FP8:
        return np.clip(exact, -448, 448).astype(FP8)
    if np.dtype(dtype).kind in "iu":
        return np.clip(np.rint(np.nan_to_num(exact)), np.iinfo(dtype).min, np.iinfo(dtype).max).astype(dtype)
    return exact.astype(dtype)


def per_channel(values, planes):
    return np.resize(values, len(planes))[:, None, None]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize(("pixel", "picked"), BYTE_PIXELS)
@pytest.mark.parametrize(("height", "width"), [(1, 64), (1, 97), (3, 128), (5, 1061)])
def test_byte_pixels(tier, dtype, pixel, picked, height, width, rng):
    frame = random_bits(rng, (height, width, pixel), "uint8")
    planes = frame[::-1, :, picked].transpose(2, 0, 1)
    mean, divisor = per_channel(MEAN, planes), per_channel(DIVISOR, planes)
    expected = narrowed((planes - mean) / divisor, dtype)
    options = {"dtype": dtype, "mean": mean.ravel(), "scale" if dtype == "int8" else "std": divisor.ravel()}
    pairs = [("CHW2", "convert_pixels")] if dtype == "float16" else []
    for name, kernel in [("CHW4", "convert_pixels"), ("LINEAR", "convert_planes"), *pairs]:
        run_between_guards(
            lambda source, name=name: tp.plan(source, name, axes="HWC", strict=False, **options),
            frame,
            lambda whole: whole[::-1, :, picked],
            vendor_pack(expected, name),
            kernel if len(planes) > 1 else "convert",  # one channel may be cheaper in two steps
        )


@pytest.mark.parametrize("dtype", ["int8", "uint8", FP8])
@pytest.mark.parametrize("channels", [2, 3, 4, 11])
@pytest.mark.parametrize("pixels", [32, 47, 301])
@pytest.mark.parametrize("shifted", [False, True])
def test_float_planes_to_pixels_of_four_bytes(tier, dtype, channels, pixels, shifted, rng):
    x = rng.normal(0, 90, (channels, 1, pixels)).astype(np.float32)
    scale, mean = per_channel(DIVISOR, x), per_channel(MEAN, x) * np.float32(shifted)
    x[..., ::5] = (np.rint(x[..., ::5]) + 0.5) * scale + mean  # at or near a tie, where the kernel must divide
    x[-1, 0, 1:4] = np.nan, np.inf, -np.inf
    options = {"dtype": dtype, "scale": scale.ravel()} | ({"mean": mean.ravel()} if shifted else {})
    expected = vendor_pack(narrowed((x - mean) / scale, dtype), "CHW4")
    run_between_guards(
        lambda source: tp.plan(source, "chw4", strict=False, **options), x, np.asarray, expected, "convert_pixels"
    )


def finite_halves(rng, shape):
    return np.nan_to_num(random_bits(rng, shape, "float16"))


@pytest.mark.parametrize("name", ["CHW4", "HWC8", "CHW16", "CHW32"])
@pytest.mark.parametrize("channels", [3, 7, 16, 20, 31])
@pytest.mark.parametrize("pixels", [33, 301])
def test_float_planes_cast_to_half_pixels(tier, name, channels, pixels, rng):
    shape = (2, channels, 1, pixels)
    x = finite_halves(rng, shape) * rng.uniform(0.9, 1, shape).astype(np.float32)
    expected = vendor_pack(x.astype("float16"), name)
    run_between_guards(
        lambda source: tp.plan(source, name, dtype="float16", strict=False), x, np.asarray, expected, "cast_pixels"
    )


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("name", ["HWC", "HWC8", "CHW16", "CHW32"])
@pytest.mark.parametrize("channels", [8, 13, 47])
@pytest.mark.parametrize("pixels", [63, 208, 397])
def test_half_pixels_cast_to_float_planes(name, channels, pixels, rng):
    x = finite_halves(rng, (2, channels, 1, pixels))
    plan = tp.plan(tp.Layout(name, x.shape, x.dtype, strict=False), "linear", dtype="float32")
    run_between_guards(lambda _: plan, vendor_pack(x, name), np.asarray, x.astype("float32"), "cast_planes")


SHARED_OPTIONS = [{"scale": 0.7}, {"scale": 1.3, "mean": 50.5, "zero_point": -3}, {"scale": 2.0**50}]


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("channels", [5, 18, 31, 32, 71])
@pytest.mark.parametrize("options", SHARED_OPTIONS, ids=str)
def test_float_planes_quantized_to_wide_pixels(tier, channels, options, rng):
    for pixels in (32, 47, 208, 301):
        x = rng.normal(0, 90, (2, channels, 1, pixels)).astype(np.float32)
        x[..., ::5] = (np.rint(x[..., ::5]) + 0.5) * np.float32(options["scale"]) + options.get("mean", 0)
        x[-1, -1, 0, 1:4] = np.nan, np.inf, -np.inf
        run_between_guards(
            lambda source: tp.plan(source, "chw32", dtype="int8", **options),
            x,
            np.asarray,
            vendor_pack(encode(x, "int8", **options), "CHW32"),
            "quantize_pixels" if tier == "avx512" else "convert",
        )


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("name", "channels"), [("CHW32", 16), ("CHW32", 63), ("HWC16", 80), ("HWC", 21)])
@pytest.mark.parametrize("zero_point", [None, 5])
def test_wide_pixels_dequantized_to_float_planes(tier, name, channels, zero_point, rng):
    for pixels in (32, 47, 208, 1301):
        x = random_bits(rng, (2, channels, 1, pixels), "int8")
        layout = tp.Layout(name, x.shape, "int8", strict=False)
        plan = tp.plan(layout, "linear", dtype="float32", source_scale=0.03, source_zero_point=zero_point)
        expected = (x.astype("float32") - (zero_point or 0)) * np.float32(0.03)
        kernel = "dequantize_planes" if tier == "avx512" else "convert"
        run_between_guards(lambda _, plan=plan: plan, vendor_pack(x, name), np.asarray, expected, kernel)


@pytest.mark.parametrize(("pixels", "scale"), [(1024, 0.5), (400, np.linspace(0.5, 2, 32))])
def test_competing_planes_and_values_for_each_channel_take_two_steps(tier, pixels, scale):
    x = np.empty((32, 1, pixels), np.float32)
    there = tp.plan(x, "chw32", dtype="int8", scale=scale)
    back = tp.plan(tp.Layout("chw32", x.shape, "int8"), "linear", dtype="float32", source_scale=scale)
    for text in (there.explain(), back.explain()):
        assert "scratch" in text
        assert "quantize" not in text


def test_options_keep_a_conversion_from_the_kernels_that_only_cast():
    assert "cast_" not in tp.plan(np.empty((16, 9, 33), np.float32), "chw16", dtype="float16", std=2).explain()
