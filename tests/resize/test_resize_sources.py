"""Resizing from layouts, frames and lists, and what is planned and read for it."""

import mmap
import pickle
import tracemalloc

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check
from support.guards import protect
from support.resizing import batch_of, random_boxes, random_how, random_picture, random_side
from tensorpack._native.plan.planner import plans_made

LINEAR = tp.Resize("opencv-linear")


def random_part(rng, size):
    first, step = int(rng.integers(size // 3 + 1)), (1, 1, 2, 3, -1, -2)[rng.integers(6)]
    return slice(first, None, step) if step > 0 else slice(size - 1 - first, None, step)


def check_source(rng, source):
    """`unpack`, which has tests of its own, tells what the pictures are."""
    buffer = rng.integers(0, 256, source.nbytes, np.uint8)
    channels = np.s_[:: (1, -1)[rng.integers(2)]]
    region = (*(random_part(rng, size) for size in source.shape[:1]), channels)
    region += tuple(random_part(rng, size) for size in source.shape[2:])
    region = region if rng.integers(2) else None
    pictures, boxes = list(tp.unpack(buffer, source, region=region).transpose(0, 2, 3, 1)), None
    if len(pictures) == 1 and rng.integers(3):
        boxes, windows = random_boxes(rng, pictures[0].shape[:2], 3)
        pictures = [pictures[0][window] for window in windows]
    shape = 3, source.shape[1], random_side(rng, 30), random_side(rng, 80)
    how = random_how(rng, [picture.shape[:2] for picture in pictures], shape[2:], shape[1])
    options = {"resize": tp.Resize(**how), "region": region, "crops": boxes, "expected": batch_of(pictures, shape, how)}
    check(tp.repack, buffer, source, tp.Layout("linear", shape, "uint8"), **options)


@pytest.mark.parametrize("name", ["nv12", "i420", "nv16", "uyvy", "i444", "p010", "i010", "bgr", "rgba", "gray"])
def test_frames_with_regions_and_crops(tier, name, rng):
    for batch in 1, 1, 1, 3:
        size = random_side(rng, 30), random_side(rng, 1400)
        check_source(rng, tp.ImageLayout(name, *size, batch=batch, align_width=(1, 32)[rng.integers(2)]))


@pytest.mark.parametrize("format", ["linear", "hwc", "chw4", "dla_hwc4", "NHWC5h7w", "CHWN2n2c", tp.Format("NCWH")])
def test_layouts_with_regions_and_crops(tier, format, rng):
    for batch, channels in (1, 1), (1, 3), (1, 4), (3, 3):
        shape = batch, channels, random_side(rng, 30), random_side(rng, 1200)
        check_source(rng, tp.Layout(format, shape, "uint8", strict=False))


def test_separate_planes(rng):
    camera, layout = tp.ImageLayout("i420", 40, 600), tp.Layout("hwc", (1, 3, 17, 33), "uint8")
    planes = tuple(rng.integers(0, 256, (h, w + 9), np.uint8)[::-1, :w] for h, w in ((40, 600), (20, 300), (20, 300)))
    expected = tp.pack(tp.unpack(planes, camera), layout, resize=LINEAR)
    assert_same(tp.repack(planes, camera, layout, resize=LINEAR), expected)
    assert_same(tp.plan(camera, layout, resize=LINEAR)(planes), expected)


def test_yuv_to_a_grey_image_resizes_the_y_plane(rng):
    camera, grey = tp.ImageLayout("nv12", 21, 301, pitch=320), tp.ImageLayout("gray", 9, 40)
    frame = rng.integers(0, 256, camera.nbytes, np.uint8)
    luma = frame[: 21 * 320].reshape(21, 320, 1)[:, :301]
    expected = batch_of([luma], grey.shape, {"filter": "opencv-linear"}).reshape(grey.storage_shape)
    check(tp.repack, frame, camera, grey, resize=LINEAR, expected=expected)


def test_a_list_of_pictures_of_any_sizes(tier, rng):
    for count in range(5):
        pictures = [random_picture(rng, random_side(rng, 50), random_side(rng, 200), 3) for _ in range(count)]
        how = random_how(rng, [picture.shape[:2] for picture in pictures], (30, 70), 3)
        result = tp.pack(pictures, tp.Layout("linear", (4, 3, 30, 70), "uint8"), axes="HWC", resize=tp.Resize(**how))
        assert_same(result, batch_of(pictures, result.shape, how))


@pytest.mark.parametrize(
    ("axes", "order"), [(None, (0, 3, 1, 2)), ("NHWC", (0, 1, 2, 3)), ("cwnh", (3, 2, 0, 1)), ("NHW", (0, 1, 2))]
)
def test_an_array_of_several_pictures(axes, order, rng):
    batch = rng.integers(0, 256, (2, 11, 13, 3)[: len(order)], np.uint8)
    pictures = list(batch.reshape(2, 11, 13, -1))
    layout = tp.Layout("linear", (3, pictures[0].shape[2], 6, 20), "uint8")
    result = tp.pack(batch.transpose(order), layout, axes=axes, resize=LINEAR)
    assert_same(result, batch_of(pictures, layout.shape, {"filter": "opencv-linear"}))


def test_grey_that_is_broadcast_to_three_channels(tier, rng):
    picture = np.broadcast_to(rng.integers(0, 256, (9, 200, 1), np.uint8), (9, 200, 3))
    result = tp.pack(picture, tp.Layout("linear", (1, 3, 5, 90), "uint8"), axes="HWC", resize=LINEAR)
    assert_same(result, batch_of([picture], result.shape, {"filter": "opencv-linear"}))


def test_new_sizes_and_boxes_are_not_planned_for(rng):
    camera, layout = tp.ImageLayout("nv12", 64, 1000), tp.Layout("chw4", (4, 3, 32, 32), "int8")
    frame, options = bytes(camera.nbytes), {"resize": tp.Resize("pillow-bilinear", fit="letterbox"), "scale": 2}
    tp.repack(frame, camera, layout, **options)
    before = plans_made()
    for _ in range(20):
        tp.pack(random_picture(rng, random_side(rng, 99), random_side(rng, 99), 3), layout, axes="HWC", **options)
        tp.repack(frame, camera, layout, crops=random_boxes(rng, (64, 1000), rng.integers(5))[0], **options)
    assert plans_made() <= before + 1  # pack and repack each plan the target once


@pytest.mark.parametrize("source", ["array", "layout"])
def test_rows_that_are_not_sampled_are_not_read(tier, source):
    """Shrinking by three, OpenCV's filter falls on every third row exactly. Each row here is a page."""
    rows = np.frombuffer(mmap.mmap(-1, 12 * mmap.PAGESIZE, mmap.MAP_PRIVATE), np.uint8).reshape(12, -1)
    for index, row in enumerate(rows):
        row[:] = index
        protect(row, mmap.PROT_READ * (index % 3 == 1))
    layout = tp.Layout("linear", (4, 4, 50), "uint8")
    if source == "array":
        result = tp.pack(rows.reshape(12, -1, 4), layout, axes="HWC", resize=LINEAR)
    else:
        result = tp.repack(rows.ravel(), tp.Layout("hwc", (4, 12, mmap.PAGESIZE // 4), "uint8"), layout, resize=LINEAR)
    assert (result == np.array([1, 4, 7, 10])[:, None]).all()


@pytest.mark.native
@pytest.mark.parametrize(
    ("filter", "width", "size", "megabytes"),
    [
        ("opencv-linear", 16384, (999, 999), 1),
        ("torch-bilinear", 16384, (999, 999), 1),
        ("torch-bicubic", 1, (1, 4000), 16),
    ],
)
def test_memory_follows_the_width(filter, width, size, megabytes):
    picture = np.broadcast_to(np.full((width, 3), 77, np.uint8), (16384, width, 3))
    layout = tp.Layout("linear", (3, *size), "uint8")
    out = layout.empty()
    tracemalloc.start()
    try:
        tp.pack(picture, layout, axes="HWC", resize=tp.Resize(filter), out=out, threads=1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < megabytes << 20
    assert (out == out[0, 0, 0]).all() and abs(int(out[0, 0, 0]) - 77) <= 1


@pytest.mark.parametrize("source", ["array", "nv12"])
def test_a_plan_takes_crops_in_each_call_and_pickles(source, rng):
    camera, layout = tp.ImageLayout("nv12", 40, 60), tp.Layout("linear", (3, 3, 16, 8), "float32")
    frame = rng.integers(0, 256, camera.nbytes, np.uint8)
    picture, how = tp.unpack(frame, camera, axes="HWC"), {"filter": "torch-bicubic", "fit": "letterbox", "fill": 9}
    options = {"resize": tp.Resize(**how), "std": np.float32([2, 2, 2])}
    plan = tp.plan(camera, layout, **options) if source == "nv12" else tp.plan(picture, layout, axes="HWC", **options)
    assert "torch-bicubic" in plan.explain()
    for each in plan, pickle.loads(pickle.dumps(plan)):
        for boxes, windows in (None, [np.s_[:]]), random_boxes(rng, (40, 60), 2):
            expected = batch_of([picture[window] for window in windows], layout.shape, how) / np.float32(2)
            check(each, frame if source == "nv12" else picture, crops=boxes, expected=expected)


def test_a_plan_that_resizes_takes_pictures_of_other_sizes(rng):
    pictures, layout = [random_picture(rng, side, 20, 3) for side in (9, 30)], tp.Layout("hwc", (2, 3, 8, 8), "uint8")
    plan = tp.plan(pictures, layout, axes="HWC", resize=LINEAR)
    assert_same(plan(pictures[::-1]), tp.pack(pictures[::-1], layout, axes="HWC", resize=LINEAR))
