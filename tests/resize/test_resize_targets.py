"""Resizing into every kind of target: formats, types, conversions, borders and batches that are not full."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from support.guards import Guarded
from support.layouts import VENDOR_FORMATS, VOLUME_FORMATS, Notation, join_nibbles, vendor_pack
from support.numerics import BF16, FP4, FP8, INT4, encode
from support.resizing import batch_of, random_boxes, random_how, random_picture, random_side

MEAN, STD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
CONVERSIONS = [
    ("uint8", {}),
    ("int32", {}),
    ("float16", {}),
    ("float32", {"mean": MEAN, "std": STD}),
    ("float64", {"std": -255}),
    (BF16, {"mean": 127.5, "std": STD}),
    (FP8, {"mean": MEAN, "std": STD, "scale": 0.5}),
    ("int8", {"std": 255, "scale": 1 / 127}),
    ("int8", {"mean": MEAN, "std": STD, "scale": 0.02, "zero_point": (-3, 0, 9)}),
    ("uint16", {"mean": 100, "scale": 0.01, "zero_point": 20000}),
]


def check_crops(rng, layout, store, options, shape=None):
    """Some crops of a random picture, by a random filter and fit, into a layout that holds a batch of `shape`."""
    shape = shape or layout.shape
    picture = random_picture(rng, random_side(rng, 60), random_side(rng, 120), shape[1])
    boxes, windows = random_boxes(rng, picture.shape[:2], int(rng.integers(shape[0] + 1)) or shape[0])
    crops = [picture[window] for window in windows]
    how = random_how(rng, [crop.shape[:2] for crop in crops], shape[2:], shape[1])
    convert = functools.partial(encode, dtype=layout.dtype, **options)
    expected = store(batch_of(crops, shape, how, convert, options.get("zero_point", 0))).reshape(layout.storage_shape)
    resize = tp.Resize(**how)
    check(tp.pack, picture, layout, axes="HWC", resize=resize, crops=boxes, strict=False, expected=expected, **options)


def random_batch(rng):
    return int(rng.integers(1, 5)), 3, random_side(rng, 70), random_side(rng, 140)


@pytest.mark.parametrize("name", [name for name in VENDOR_FORMATS if name not in VOLUME_FORMATS])
def test_each_format_with_each_conversion(tier, name, rng):
    for dtype, options in CONVERSIONS:
        layout = tp.Layout(name, random_batch(rng), dtype, strict=False)
        check_crops(rng, layout, functools.partial(vendor_pack, name=name), options)


@pytest.mark.kernels
@pytest.mark.parametrize(
    "notation",
    [
        Notation("NHWC16h16w", "NCHW"),
        Notation("CHWN16n16c", "NCHW"),
        Notation("NCHW3n", "NCHW"),
        Notation("HWCN", "NCHW"),
        Notation("HNCW5h", "NCHW", multiple={"N": 3}),
        Notation("NCWH", "NCHW", align={"H": 16, "N": 256}),
        Notation("NCHW", "NCHW", multiple={"N": 4, "H": 7}, pitch={"H": 1208}),
    ],
    ids=lambda notation: notation.order,
)
def test_blocks_and_gaps_along_any_axis(notation, rng):
    format = tp.Format(notation.order, multiple=notation.multiple, align=notation.align)
    for dtype, options in CONVERSIONS:
        check_crops(rng, tp.Layout(format, random_batch(rng), dtype, pitch=notation.pitch), notation.pack, options)


@pytest.mark.parametrize(("dtype", "zero_point"), [(INT4, {"zero_point": -2}), (FP4, {})])
def test_four_bits(tier, dtype, zero_point, rng):
    for _ in range(8):
        layout = tp.Layout("linear", random_batch(rng), dtype)
        check_crops(rng, layout, join_nibbles, {"mean": MEAN, "std": STD, "scale": 0.4, **zero_point})


@pytest.mark.parametrize("name", VOLUME_FORMATS)
def test_pictures_fill_the_depth_of_a_clip_too(name, rng):
    def store(batch):
        return vendor_pack(batch.reshape(2, 3, 3, 9, 70).swapaxes(1, 2), name)

    for _ in range(4):
        layout = tp.Layout(name, (2, 3, 3, 9, 70), "float16", strict=False)
        check_crops(rng, layout, store, {"mean": MEAN, "std": STD}, (6, 3, 9, 70))


@pytest.mark.parametrize(("shape", "batch"), [((9, 8), (1, 1)), ((3, 9, 8), (1, 3)), ((2, 5, 3, 9, 8), (10, 3))])
def test_other_ranks(shape, batch, rng):
    for _ in range(4):
        check_crops(rng, tp.Layout("linear", shape, "float32"), np.asarray, {"std": 255}, (*batch, 9, 8))


@pytest.mark.parametrize("name", ["nv12", "i420", "yuyv", "bgr", "bgrx", "YUV400_U8"])
def test_an_image_is_encoded_from_the_resized_pixels(tier, name, rng):
    for options in {}, {"mean": 10, "scale": 1.5, "zero_point": 7}:
        size = random_side(rng, 100), random_side(rng, 300)
        layout = tp.ImageLayout(name, *size, batch=3, align_width=16, align_height=4)
        pictures = [random_picture(rng, random_side(rng, 60), random_side(rng, 60), layout.shape[1]) for _ in range(2)]
        how = random_how(rng, [picture.shape[:2] for picture in pictures], size, layout.shape[1])
        convert = functools.partial(encode, dtype="uint8", **options)
        expected = tp.pack(batch_of(pictures, layout.shape, how, convert, options.get("zero_point", 0)), layout)
        expected.reshape(3, -1)[2] = 0
        out = Guarded(expected)
        tp.pack(pictures, layout, axes="HWC", resize=tp.Resize(**how), out=out.array, **options)
        assert_same(out.array, expected)
        out.assert_nothing_else_written()


@pytest.mark.parametrize("axis", [0, 2, -1])
def test_options_along_another_axis(axis, rng):
    layout, how = tp.Layout("chw4", (2, 3, 70, 90), "int8"), {"filter": "opencv-linear"}
    pictures, scale = list(rng.integers(0, 256, (2, 9, 9, 3), np.uint8)), rng.uniform(2, 3, layout.shape[axis])
    result = tp.pack(pictures, layout, axes="HWC", resize=tp.Resize(**how), scale=scale, channel_axis=axis)
    expected = encode(batch_of(pictures, layout.shape, how), "int8", scale=scale, channel_axis=axis)
    assert_same(result, vendor_pack(expected, "CHW4"))


@pytest.mark.parametrize("fill", [9, None])
@pytest.mark.parametrize("dtype", ["int8", "int4"])
def test_block_scales(tier, dtype, fill, rng):
    layout, picture = tp.Layout("linear", (2, 3, 150, 70), dtype), random_picture(rng, 40, 30, 3)
    values = rng.uniform(10, 20, (2, 3, 19, 3)).astype("float32")
    scales, how = tp.BlockScales(values, (8, 32), zero_point=-2), {"filter": "pillow-bicubic", "fit": "letterbox"}
    steps = values.repeat(8, 2).repeat(32, 3)[:1, :, :150, :70]

    def convert(pixels):
        return encode((pixels - np.float32(100)) / steps, layout.dtype, scale=1, zero_point=-2)

    expected = batch_of([picture], layout.shape, how | {"fill": fill}, convert, -2)
    expected = join_nibbles(expected) if dtype == "int4" else expected
    resize = tp.Resize(**how, fill=fill)
    check(tp.pack, picture, layout, axes="HWC", resize=resize, mean=100, scale=scales, expected=expected)


def test_it_is_the_resized_pixels_that_must_fit_a_narrower_type():
    layout, picture = tp.Layout("linear", (2, 1, 1, 1), "int8"), np.array([[0, 200]], np.uint8)
    assert tp.pack(picture, layout, resize=tp.Resize("opencv-linear")).ravel().tolist() == [100, 0]
    out = layout.empty()
    with refused("value 200 does not fit", out=out):
        tp.pack([picture, picture[:, ::-1]], layout, resize=tp.Resize("opencv-nearest"), out=out)


@pytest.mark.parametrize("format", ["chw4", tp.Format("CHWN4n")])
@pytest.mark.parametrize("crops", [[], np.empty((0, 4)), np.empty((0, 4), int)])
def test_no_crops_leave_zero_bytes(format, crops):
    layout, resize = tp.Layout(format, (2, 3, 5, 5), "int8"), tp.Resize("opencv-linear", fill=9)
    options = {"resize": resize, "scale": 2, "zero_point": -5, "expected": np.zeros_like(layout.empty())}
    check(tp.pack, np.ones((3, 8, 8), np.uint8), layout, crops=crops, **options)


@pytest.mark.threads
def test_calls_at_once_do_not_share_their_rows_and_taps(rng):
    pictures = [random_picture(rng, 100 + index, 300 + index, 3) for index in range(4)]
    layout, resize = tp.Layout("hwc", (3, 90, 200), "uint8"), tp.Resize("pillow-bicubic")
    plan = tp.plan(pictures[0], layout, axes="HWC", resize=resize)
    expected = list(map(plan, pictures))
    with ThreadPoolExecutor(4) as pool:
        for index, result in enumerate(pool.map(plan, pictures * 10)):
            assert_same(result, expected[index % 4])


@pytest.mark.threads
@pytest.mark.parametrize("filter", ["opencv-linear", "pillow-bicubic"])
@pytest.mark.parametrize("source", ["array", "nv12"])
def test_threads_give_the_same_bytes(filter, source, rng):
    camera, layout = tp.ImageLayout("nv12", 300, 640), tp.Layout("hwc8", (5, 3, 200, 150), "float16")
    frame, (boxes, _) = rng.integers(0, 256, camera.nbytes, np.uint8), random_boxes(rng, (300, 640), 4)
    arguments = (tp.repack, frame, camera) if source == "nv12" else (tp.pack, tp.unpack(frame, camera))
    resize = tp.Resize(filter, fit="letterbox", fill=None)
    call = functools.partial(*arguments, layout, resize=resize, crops=boxes, mean=MEAN, std=STD)
    for threads in 2, 3, 7:
        assert_same(call(threads=threads), call(threads=1))
