"""Channels picked out of pixels, and bytes looked up: every size of pixel, between guard pages."""

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import check
from support.layouts import vendor_pack
from support.numerics import encode
from support.samples import random_bits

NARROW_TYPES = ["int8", "uint8", ml_dtypes.float8_e4m3fn, "float16", ml_dtypes.bfloat16]
PICKS = [np.s_[:], np.s_[::-1], np.s_[:1], np.s_[-1:], np.s_[:3], np.s_[-1:-5:-1], np.s_[1::2], np.s_[:7]]


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32", "int64"])
@pytest.mark.parametrize("run_bytes", [40, 64, 72, 584])
def test_channels_into_planes(tier, dtype, run_bytes, rng):
    itemsize = np.dtype(dtype).itemsize
    for channels in range(2, min(64 // itemsize, 32) + 2):
        pixels = random_bits(rng, (2, run_bytes // itemsize, channels), dtype)
        for picked in PICKS:
            x = pixels[::-1, :, picked]
            check(tp.pack, x, "linear", axes="HWC", expected=x.transpose(2, 0, 1).copy(), strict=False)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("dtype", ["int8", "float32"])
@pytest.mark.parametrize("channels", [2, 3, 4, 8, 16])
def test_long_rows_into_planes(dtype, channels, rng):
    for picked in (np.s_[:], np.s_[:3]):
        x = random_bits(rng, (1, 4160, channels), dtype)[..., picked]
        check(tp.pack, x, "linear", axes="HWC", expected=x.transpose(2, 0, 1).copy(), strict=False)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float32"])
@pytest.mark.parametrize("name", ["HWC", "CHW4"])
@pytest.mark.parametrize("width", [5, 22, 301])
def test_channels_into_other_pixels(tier, dtype, name, width, rng):
    for channels in range(1, 16 // np.dtype(dtype).itemsize + 1):
        pixels = random_bits(rng, (2, width, channels), dtype)
        for x in (pixels[..., ::-1], pixels[:, ::-1], pixels[:, ::2], pixels[:, ::-3, :3], pixels[..., -2:]):
            check(tp.pack, x, name, axes="HWC", expected=vendor_pack(x.transpose(2, 0, 1), name), strict=False)


def options_for(dtype, channels):
    divisor = "scale" if np.dtype(dtype).itemsize == 1 else "std"
    return {"mean": np.float32([3, 50, 100.5, 127][:channels]), divisor: np.float32([2.1, 0.7, 1.3, 0.5][:channels])}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("dtype", NARROW_TYPES)
@pytest.mark.parametrize("name", ["LINEAR", "CHW4", "HWC8"])
def test_frames_with_more_pixels_than_a_byte_has_values(dtype, name, rng):
    grey, pairs, bgr, bgrx = (random_bits(rng, (3, 700, size), "uint8") for size in (1, 2, 3, 4))
    repeated = [np.broadcast_to(frame[..., :1], bgrx.shape) for frame in (grey, bgr)]
    for frame in (grey, pairs, bgr[::-1, :, ::-1], bgr[..., 1:], bgrx, bgrx[..., 2::-1], *repeated):
        options = options_for(dtype, frame.shape[-1])
        expected = vendor_pack(encode(frame.transpose(2, 0, 1), dtype, **options), name)
        check(tp.pack, frame, name, axes="HWC", dtype=dtype, expected=expected, strict=False, **options)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("source", ["int8", "uint8", "float32"])
@pytest.mark.parametrize("dtype", [*NARROW_TYPES, "float32"])
def test_rows_with_values_for_each_channel(source, dtype, rng):
    for rows, width in [(3, 1), (3, 17), (3, 63), (40, 64), (3, 100), (9, 300), (1, 2100)]:
        x = rng.integers(-128, 128, (2, 3, rows, width + 1)).astype(source)[..., 1:]
        options = options_for(dtype, 3)
        check(tp.pack, x, "linear", dtype=dtype, expected=encode(x, dtype, **options), strict=False, **options)


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("dtype", NARROW_TYPES)
def test_any_byte_but_zero_is_true(dtype, rng):
    x = rng.choice(np.uint8([0, 0, 1, 2, 128, 255]), (3, 9, 300))
    for options in ({}, options_for(dtype, 3)):
        expected = encode((x != 0).astype("uint8"), dtype, **options)
        check(tp.pack, x.view(bool), "linear", dtype=dtype, expected=expected, strict=False, **options)
