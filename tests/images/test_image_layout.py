"""`ImageLayout`'s sizes, and what it and the verbs refuse."""

import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused

NV12 = tp.ImageLayout("nv12", 4, 6)
LUMA, CHROMA = np.zeros((4, 6), np.uint8), np.zeros((2, 6), np.uint8)


@pytest.mark.parametrize(
    ("height", "width", "across", "down", "nbytes"),
    [(1080, 1920, 16, 2, 3_110_400), (1080, 1920, 128, 16, 3_133_440), (300, 300, 128, 16, 175_104),
     (200, 200, 16, 2, 62_400), (416, 416, 1, 1, 259_584)],
)  # fmt: skip
def test_decoder_sizes(height, width, across, down, nbytes):
    layout = tp.ImageLayout("nv12", height, width, align_width=across, align_height=down)
    assert (layout.nbytes, layout.empty().nbytes, layout.shape) == (nbytes, nbytes, (1, 3, height, width))


@pytest.mark.parametrize(
    ("name", "rows", "channels"),
    [("YUV420SP_U8", 624, 1), ("XRGB8888_U8", 416, 4), ("RGB888_U8", 416, 3), ("YUV400_U8", 416, 1),
     ("ARGB8888_U8", 416, 4), ("YUYV_U8", 416, 2), ("YUV422SP_U8", 832, 1), ("AYUV444_U8", 416, 4)],
)  # fmt: skip
def test_storage_shapes_are_the_vendors(name, rows, channels):
    assert tp.ImageLayout(name, 416, 416, batch=2).storage_shape == (2, rows, 416, channels)


def test_layouts_are_values():
    layout = tp.ImageLayout("nv12", 4, 6, batch=2, align_width=16, standard="bt709")
    assert pickle.loads(pickle.dumps(layout)) == eval(repr(layout), vars(tp)) == layout
    assert len({NV12, tp.ImageLayout("yuv420sp_u8", 4, 6, align_height=2)}) == 1
    assert len({NV12, tp.ImageLayout("nv21", 4, 6), tp.ImageLayout("nv12", 4, 6, standard="bt709"), layout}) == 4


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("nv12", 5, 6), {}, "height is 5.*even"),
        (("yuyv", 5, 7), {}, "width is 7.*even"),
        (("nv12", 4, 8), {"align_width": 3}, "stored width 9"),
        (("nv13", 4, 6), {}, r"^(?!.*Did you mean).*NV12 \(Y \+ UV, 4:2:0\)"),
        (("uyvy", 4, 6), {}, r"^(?!.*Did you mean).*YUYV \(YUYV, 4:2:2\)"),
        (("yuv420p", 4, 6), {}, r"Did you mean I420\?"),
        (("grey", 4, 6), {}, "Did you mean YUV400_U8"),
        ((1, 4, 6), {}, "Unknown image format 1"),
        (("bgr", 0, 6), {}, "height is 0"),
        (("bgr", 4, 6.0), {}, "width is 6.0"),
        (("bgr", 4, 6), {"batch": -1}, "batch is -1"),
        (("bgr", 2**40, 2**40), {}, "overflows"),
        (("nv12", 4, 6), {"standard": "bt2020"}, "bt709-full"),
    ],
)
def test_bad_layouts(arguments, options, message):
    with refused(message):
        tp.ImageLayout(*arguments, **options)


@pytest.mark.parametrize(
    ("layout", "size", "message"),
    [
        (tp.ImageLayout("nv12", 300, 300), 175_104, "Expected 135000 .*align_width=128, align_height=16"),
        (tp.ImageLayout("nv12", 200, 200), 62_400, "align_width=16, align_height=2"),
        (tp.ImageLayout("nv12", 200, 200, align_width=16), 60_000, "without padding"),
        (tp.ImageLayout("RGB888_U8", 224, 224), 4_816_896, "Expected 150528 .*batch of 32"),
        (NV12, 35, "Check the format"),
    ],
)
def test_a_wrong_size_says_what_would_fit(layout, size, message):
    with refused(message, error=tp.BufferSizeError):
        tp.unpack(bytes(size), layout)
    out = np.empty(size, np.uint8)
    with refused(message, out=out, error=tp.BufferSizeError):
        tp.pack(np.zeros(layout.shape, np.uint8), layout, out=out)


@pytest.mark.parametrize(
    ("buffer", "message", "error"),
    [
        ((LUMA,), r"pass \(Y, UV\)", tp.LayoutError),
        ([LUMA, CHROMA], "as a tuple", tp.LayoutError),
        ((LUMA, CHROMA.astype("u2")), "UV plane is uint16", tp.LayoutError),
        ((LUMA, CHROMA.ravel()), r"shape \(2, 6\)", tp.LayoutError),
        ((CHROMA, LUMA), "Y plane has shape", tp.BufferSizeError),
        ((np.zeros((4, 8), np.uint8), CHROMA), r"plane\[:4, :6\]", tp.BufferSizeError),
        (np.zeros((6, 8), np.uint8)[:, :6], "not C-contiguous", tp.LayoutError),
        (np.zeros(9, np.float32), "dtype float32", tp.LayoutError),
    ],
)
def test_bad_buffers(buffer, message, error):
    out = np.empty(NV12.shape, np.uint8)
    with refused(message, out=out, error=error):
        tp.repack(buffer, NV12, "linear", out=out)


def test_planes_may_keep_declared_padding_and_pixel_axes():
    padded = tp.ImageLayout("nv12", 4, 6, align_width=8)
    planes = np.zeros((4, 8), np.uint8), np.zeros((2, 4, 2), np.uint8)
    assert (tp.unpack(planes, padded, axes="HWC") == (0, 135, 0)).all()


def test_bad_calls():
    out = np.empty(NV12.shape, np.uint8)
    with refused("overlaps", out=out):
        tp.unpack((LUMA, out[0, 2, :2]), NV12, out=out)
    with refused("135 does not fit", out=out):
        tp.unpack(bytes(36), NV12, dtype="int8", out=out.view(np.int8))
    with refused("Planes hold one image"):
        tp.unpack((LUMA, CHROMA), tp.ImageLayout("nv12", 4, 6, batch=2))
    with refused(r"ImageLayout\('nv12', height, width\)"):
        tp.pack(out, "nv12")
    with refused("needs scale"):
        tp.pack(np.zeros(NV12.shape, np.float32), NV12)
    with refused("axes="):
        tp.pack(np.zeros((4, 6, 3), np.uint8), NV12)
    with refused("Leave dla out"):
        tp.pack(out, NV12, dla="orin")
