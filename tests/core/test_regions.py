"""Reading a part of a packed tensor."""

import ctypes
import mmap

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from support.layouts import VENDOR_FORMATS, vendor_pack
from support.numerics import decode
from support.samples import choose, random_bits, random_region, shape_for

SHAPE = (3, 255, 6, 20)
REGIONS = {
    "crop": np.s_[:, :, 1:5, 3:17],
    "batch item": np.s_[1:2, :, :, :],
    "every 85th channel": np.s_[:, 4::85, :, :],
    "channels reversed": np.s_[:, ::-1, :, :],
    "across blocks": np.s_[:, 30:99, :, :],
    "from the end": np.s_[-1:, -3:, -2:, :-7],
    "past the end": np.s_[:99, 250:999, -99:, 99::-1],
    "huge steps": np.s_[:: 2**62, :: -(2**70), :, :],
    "nothing": np.s_[:, 9:9, :, :],
    "numpy integers": np.s_[:, np.int64(3) : np.uint8(40) : np.int16(2), :, :],
}


@pytest.mark.parametrize("name", ["LINEAR", "CHW4", "CHW32", "HWC16", "DLA_LINEAR"])
@pytest.mark.parametrize("kind", REGIONS)
def test_typical_regions(tier, name, kind, rng):
    x, region = random_bits(rng, SHAPE, "int8"), REGIONS[kind]
    packed, layout = vendor_pack(x, name, padding=0x5C), tp.Layout(name, SHAPE, "int8")
    check(tp.unpack, packed, layout, region=region, expected=x[region])
    check(tp.repack, packed, layout, "chw32", region=region, expected=vendor_pack(x[region], "CHW32"))


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_random_regions(tier, name, rng):
    for _ in range(15):
        x = random_bits(rng, shape_for(rng, [name], 20_000), choose(rng, ("int8", "float16", "float32", "int64")))
        region, target = random_region(rng, x.shape), choose(rng, ("CHW2", "CHW32", "HWC", "HWC8", "DLA_LINEAR"))
        packed, layout = vendor_pack(x, name, padding=0x5C), tp.Layout(name, x.shape, x.dtype, strict=False)
        check(tp.unpack, packed, layout, region=region, expected=x[region])
        check(tp.repack, packed, layout, target, region=region, strict=False, expected=vendor_pack(x[region], target))


def test_a_region_comes_before_axes_and_conversion(tier, rng):
    x, region = random_bits(rng, SHAPE, "int8"), np.s_[1:, 174::-85, 2:, ::2]
    scale = [0.5, 0.03, 7.0]
    expected = decode(x[region], scale=scale).transpose(0, 2, 3, 1)
    check(
        tp.unpack, vendor_pack(x, "CHW32"), "chw32", SHAPE, region=region, axes="NHWC", scale=scale, expected=expected
    )


def test_only_the_region_is_read(tier, rng):
    """The other batch items and channel blocks lie on pages that cannot be read."""
    shape = (3, 96, mmap.PAGESIZE // 128, 4)
    x = random_bits(rng, shape, "int8")
    packed = np.frombuffer(mmap.mmap(-1, x.size), np.int8).reshape(9, mmap.PAGESIZE)
    packed[...] = vendor_pack(x, "CHW32").reshape(packed.shape)
    for page in (*packed[:4], *packed[5:]):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), ctypes.c_size_t(page.size), 0) == 0
    for region in (np.s_[1:2, 32:64, :, :], np.s_[1:2, 63:32:-5, 1:, :3]):
        assert_same(tp.unpack(packed, "chw32", shape, region=region), x[region])


@pytest.mark.parametrize(
    "region",
    [
        np.s_[:, :, :, :, :],
        np.s_[:, ::0, :, :],
        np.s_[:, 0.5:, :, :],
        np.s_[:, [0, 1], :, :],
        np.s_[:, None, :, :],
        np.s_[0, :, :, :],
        "all",
    ],
    ids=str,
)
def test_a_bad_region_is_refused(region):
    layout = tp.Layout("chw32", SHAPE, "int8")
    with refused("region", out=(out := np.empty(SHAPE, np.int8))):
        tp.unpack(layout.empty(), layout, region=region, out=out)
