"""Planes to dense pixels and back: every width that has a kernel of its own, at each length that changes its walk."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.guards import Guarded
from support.samples import random_bits

TYPES = ["int8", "float16", "float32"]
# Half a line, then ragged and whole lines: short ones, and those that stream.
PLANE_BYTES = [32, 52, 64, 452, 832, 3076, 3136]
PLACES = [("start", 0, 0), ("end", 0, 0), ("start", 16, 0), ("start", 36, 16), ("start", 1, 33)]


def check_both_ways(planes, width, places=PLACES):
    """The packed side is a view too, so that no load may reach into the last pixel's padding."""
    batch, channels, _, count = planes.shape
    layout = tp.Layout(tp.Format(f"CHW{width}c"), planes.shape, planes.dtype)
    packed = np.zeros((batch, 1, 1, count, width), planes.dtype)
    pixels = packed[:, 0, ..., :channels]
    pixels[...] = planes.transpose(0, 2, 3, 1)
    there, back = tp.plan(planes, layout), tp.plan(pixels, "linear", axes="NHWC")
    for plan, source, expected in ((there, planes, packed), (back, pixels, planes)):
        for side, source_gap, out_gap in places:
            out = Guarded(expected, side, out_gap)
            assert_same(plan(Guarded(source, side, source_gap).holding(source), out=out.array), expected)
            out.assert_nothing_else_written()


@pytest.mark.usefixtures("any_size", "simd_tier")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("pixel_bytes", [32, 48, 64, 80, 96, 112, 128, 272])
def test_pixels_of_whole_lanes(dtype, pixel_bytes, rng):
    itemsize = np.dtype(dtype).itemsize
    for plane_bytes in PLANE_BYTES:
        for padding in (0, rng.choice([4, 12, 16, 20, 28])):
            shape = (2, (pixel_bytes - padding) // itemsize, 1, plane_bytes // itemsize)
            check_both_ways(random_bits(rng, shape, dtype), pixel_bytes // itemsize)


@pytest.mark.usefixtures("any_size", "simd_tier")
@pytest.mark.parametrize(
    ("dtype", "width"),
    [(dtype, width) for dtype in TYPES for width in (2, 3, 4, 8, 16) if width * np.dtype(dtype).itemsize <= 16],
)
def test_pixels_within_a_lane(dtype, width, rng):
    itemsize = np.dtype(dtype).itemsize
    for plane_bytes in (4, 20, *PLANE_BYTES):
        for channels in {width, width - 1, min(width, 3), 1}:
            check_both_ways(random_bits(rng, (2, channels, 1, plane_bytes // itemsize), dtype), width)


@pytest.mark.usefixtures("any_size", "simd_tier")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("pixel_bytes", [32, 64, 80])
def test_competing_planes(dtype, pixel_bytes, rng):
    width = pixel_bytes // np.dtype(dtype).itemsize
    check_both_ways(random_bits(rng, (1, width - 1, 1, 4096), dtype), width)


@pytest.mark.usefixtures("either_way", "simd_tier")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("pixel_bytes", [576, 2048])
def test_very_wide_pixels(dtype, pixel_bytes, rng):
    itemsize = np.dtype(dtype).itemsize
    for plane_bytes in (64, 100, 3136):
        shape = (1, pixel_bytes // itemsize - 3, 1, plane_bytes // itemsize)
        check_both_ways(random_bits(rng, shape, dtype), pixel_bytes // itemsize)


@pytest.mark.usefixtures("either_way", "simd_tier")
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("pixel_bytes", [80, 256, 520, 2048, 4096])
@pytest.mark.parametrize("plane_bytes", [80, 1024, 2048, 4096])
def test_rows_that_compete_on_either_side(dtype, pixel_bytes, plane_bytes, rng):
    itemsize = np.dtype(dtype).itemsize
    shape = (1, pixel_bytes // itemsize - rng.choice([0, 3]), 1, plane_bytes // itemsize)
    check_both_ways(random_bits(rng, shape, dtype), pixel_bytes // itemsize, places=PLACES[1::2])
