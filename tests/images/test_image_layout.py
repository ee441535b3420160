"""`ImageLayout`'s sizes, and what it and the verbs refuse."""

import pickle
import re
from pathlib import Path

import image_oracle as oracle
import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused
from tensorpack._image_formats import IMAGE_FORMATS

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


@pytest.mark.parametrize(
    ("arguments", "options", "nbytes", "storage_shape"),
    [
        (("i420", 300, 300), {"pitch": (300, 152, 152)}, 135_600, (1, 452, 300, 1)),
        (("i420", 481, 853), {}, 853 * 481 + 2 * 427 * 241, (1, 616_107)),
        (("nv21", 1080, 1280), {"pitch": 1920}, 3_110_400, (1, 1620, 1920, 1)),
        (("uyvy", 3, 5), {"batch": 2}, 72, (2, 3, 6, 2)),
        (("p010", 1080, 1920), {"pitch": 4096}, 4096 * 1620, (1, 1620, 2048, 2)),
        (("bgr", 2, 5), {"pitch": 16}, 32, (1, 32)),
        (("nv12", 4, 6), {"offsets": np.array([18, 0])}, 42, (1, 7, 6, 1)),
    ],
)
def test_sizes_of_odd_and_pitched_frames(arguments, options, nbytes, storage_shape):
    layout = tp.ImageLayout(*arguments, **options)
    assert (layout.nbytes, layout.empty().shape) == (nbytes, storage_shape)
    assert pickle.loads(pickle.dumps(layout)) == eval(repr(layout), vars(tp)) == layout


@pytest.mark.parametrize("name", oracle.READABLE)
@pytest.mark.parametrize("stored_width", [7, 10])
def test_one_pitch_is_a_stored_width(name, stored_width):
    pitch = oracle.plane_shapes(name, 1, stored_width)[0][1]
    assert tp.ImageLayout(name, 5, 3, pitch=pitch) == tp.ImageLayout(name, 5, 3, align_width=stored_width)


@pytest.mark.parametrize(
    ("name", "others"),
    [("i420", "yuv420p YU12 V4L2_PIX_FMT_YUV420"), ("yv12", "YVU420"), ("i422", "Y42B 422P yuv422p"),
     ("i444", "Y444 yuv444p YM24"), ("yuyv", "YUY2 yuyv422 V4L2_PIX_FMT_YUYV"), ("RGB888_U8", "RGB rgb24 RGB3"),
     ("XRGB8888_U8", "RGBx rgb0 XB24"), ("bgra", "AR24 V4L2_PIX_FMT_ABGR32"), ("YUV400_U8", "gray GRAY8 GREY"),
     ("p010", "p010le P010_10LE"), ("i010", "yuv420p10le I420_10LE")],
)  # fmt: skip
def test_other_names(name, others):
    assert {tp.ImageLayout(other, 4, 6) for other in others.split()} == {tp.ImageLayout(name, 4, 6)}


@pytest.mark.parametrize("standard", ["bt601", "bt709", "bt709-full"])
def test_jpeg_names_imply_the_full_range(standard):
    layout = tp.ImageLayout("yuvj422p", 4, 6, standard=standard)
    assert layout == tp.ImageLayout("i422", 4, 6, standard=f"{standard[:5]}-full") == pickle.loads(pickle.dumps(layout))


def test_layouts_are_values():
    layout = tp.ImageLayout("nv12", 4, 6, batch=2, align_width=16, standard="bt709")
    assert pickle.loads(pickle.dumps(layout)) == eval(repr(layout), vars(tp)) == layout
    assert len({NV12, tp.ImageLayout("yuv420sp_u8", 4, 6, align_height=2)}) == 1
    assert len({NV12, tp.ImageLayout("nv21", 4, 6), tp.ImageLayout("nv12", 4, 6, standard="bt709"), layout}) == 4


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("nv13", 4, 6), {}, r"^(?!.*V4L2).*NV12 \(Y \+ UV, 4:2:0\)"),
        (("yvyu", 4, 6), {}, r"^(?!.*V4L2).*YUYV \(YUYV, 4:2:2\)"),
        (("yuv420", 4, 6), {}, "If it is V4L2's, that is I420"),
        (("abgr32", 4, 6), {}, "If it is V4L2's, that is BGRA"),
        (("bgr", 4, 6), {"pitch": 6}, "pitch is 6 bytes, but a row holds 18"),
        (("yuyv", 4, 5), {"pitch": 10}, "a row holds 12"),
        (("i420", 4, 7), {"pitch": (8, 4, 3)}, "pitch of the V plane is 3 bytes, but a row holds 4"),
        (("nv12", 4, 6), {"pitch": -8}, "is -8 bytes"),
        (("nv12", 4, 6), {"pitch": (8, 8, 8)}, r"each plane of YUV420SP_U8: \(Y, UV\)"),
        (("nv12", 4, 6), {"pitch": 8.0}, "pitch is 8.0"),
        (("nv12", 4, 6), {"pitch": {"H": 8}}, "Pass that of the first plane"),
        (("nv12", 4, 6), {"pitch": 24, "align_width": 16}, "Drop one"),
        (("nv12", 4, 6), {"pitch": 2**62}, "overflows"),
        (("p010", 4, 6), {"pitch": 13}, "samples of two bytes"),
        (("p010", 4, 6), {"offsets": (1, 100)}, "offset of the Y plane is 1"),
        (("nv12", 4, 6), {"offsets": (0, 23)}, "overlap: UV starts at byte 23.*ends at 24"),
        (("nv12", 4, 6), {"offsets": (0, 24), "pitch": 8}, "overlap"),
        (("i420", 4, 6), {"offsets": (6, 30, 1)}, "overlap: Y starts at byte 6, but V"),
        (("nv12", 4, 6), {"offsets": (-24, 0)}, "not negative"),
        (("nv12", 4, 6), {"offsets": 0}, "offsets is 0"),
        (("nv12", 4, 6), {"offsets": (0, 2**62)}, "overflows"),
        ((1, 4, 6), {}, "Unknown image format 1"),
        (("bgr", 0, 6), {}, "height is 0"),
        (("bgr", 4, 6.0), {}, "width is 6.0"),
        (("bgr", 4, 6), {"batch": -1}, "batch is -1"),
        (("bgr", 2**40, 2**40), {}, "overflows"),
        (("nv12", 4, 6), {"standard": "bt2100"}, "bt2020-full"),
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
        (tp.ImageLayout("i420", 300, 300), 135_600, r"pitch=\(300, 152, 152\)"),
        (tp.ImageLayout("nv12", 4, 6, offsets=(0, 32)), 43, "UV plane passes the end"),
        (tp.ImageLayout("nv12", 4, 6, pitch=8), 47, "UV plane passes the end"),
        (tp.ImageLayout("nv12", 4, 6, pitch=8), 192, "align_height=16"),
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


def test_ten_bits():
    layout, words = tp.ImageLayout("p010", 4, 6), np.full((6, 6), 0x8000, "<u2")
    for buffer in (words, words.tobytes(), (words[:4], words[4:].reshape(2, 3, 2)), (words[:4].view("u1"), words[4:])):
        assert (tp.unpack(buffer, layout) == 130).all()
    with refused("little-endian uint16"):
        tp.unpack(words.astype(">u2"), layout)
    with refused(r"uint16 of shape \(4, 6\)"):
        tp.unpack((words[:4].astype("i4"), words[4:]), layout)
    with refused("part its samples' two bytes"):
        tp.unpack((np.zeros((4, 24), "u1")[:, ::2], words[4:]), layout)
    with refused("can only be read", out=words):
        tp.pack(np.zeros(layout.shape, "u1"), layout, out=words)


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


def test_the_manual_lists_every_name_in_its_row():
    page = (Path(__file__).parents[2] / "docs" / "images.md").read_text(encoding="utf-8")
    rows = [
        re.findall(r"`(\w+)`", re.sub(r"\| As .*?\|", "|", row)) for row in re.findall(r"^\|(?:.*\|){6}$", page, re.M)
    ]
    formats = [{tp.ImageLayout(name, 2, 2).format for name in names} for names in rows if names]
    assert [len(each) for each in formats] == [1] * len(oracle.READABLE)
    assert {name.upper() for names in rows for name in names} == set(IMAGE_FORMATS)
