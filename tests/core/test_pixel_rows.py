"""Short rows of narrow pixels, which join up in scratch."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import check
from support.layouts import vendor_pack
from support.samples import random_bits
from tensorpack._native.plan.planner import DETOURS

SIDES = [(5, 5), (7, 7), (3, 11), (14, 14), (1, 6), (6, 5)]  # rows of under a lane are left to `regroup`


@pytest.fixture
def by_pixel_rows(tier, policy):
    policy(detour=DETOURS["by pixel rows"])


def test_small_planes_of_three_channels_are_shuffled_in_scratch(tier):
    layout = tp.Layout("dla_hwc4", (500, 3, 7, 7), "int8")
    for plan in (tp.plan(tp.Layout("linear", layout.shape, "int8"), layout), tp.plan(layout, "linear")):
        text = plan.explain()
        assert " copy [" in text
        assert "interleave [" in text
        assert "scratch" in text


@pytest.mark.usefixtures("by_pixel_rows")
@pytest.mark.parametrize("dtype", ["int8", "float16"])
@pytest.mark.parametrize("sides", SIDES)
@pytest.mark.parametrize("batch", [2, 333])
def test_padded_rows_both_ways(dtype, sides, batch, rng):
    x = random_bits(rng, (batch, 3, *sides), dtype)
    layout = tp.Layout("dla_hwc4", x.shape, dtype)
    assert "scratch" in tp.plan(x, layout).explain()
    assert "scratch" in tp.plan(layout, "linear").explain()
    check(tp.unpack, vendor_pack(x, "DLA_HWC4"), layout, expected=x)
    for view in (x, x[:, ::-1], x[:, :, ::-1], x[..., ::-1]):
        check(tp.pack, view, layout, expected=vendor_pack(view, "DLA_HWC4"))


@pytest.mark.usefixtures("by_pixel_rows")
@pytest.mark.parametrize(
    ("dtype", "channels", "slots"), [("int8", 3, 4), ("int8", 2, 7), ("float16", 5, 8), ("float32", 3, 4)]
)
@pytest.mark.parametrize("sides", SIDES)
def test_pixels_whose_other_channels_are_not_ours(dtype, channels, slots, sides, rng):
    """Such a source ends with its last channel, and such a target keeps what lies between its pixels."""
    height, width = sides
    pixels = random_bits(rng, (40, height, width + 2, slots), dtype)[:, :, :width, :channels]
    for view in (pixels, pixels[:, ::-1], pixels[:, :, ::-1], pixels[..., ::-1]):
        planes = np.ascontiguousarray(view.transpose(0, 3, 1, 2))
        check(tp.pack, view, "linear", axes="NHWC", expected=planes)
        layout = tp.Layout("linear", planes.shape, dtype)
        check(tp.unpack, planes, layout, axes="NHWC", expected=view, out_like=view)
