"""`Resize` itself, its placements, and what a call that resizes refuses."""

import copy
import pickle

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.resizing import FILTERS, FITS, place

LINEAR = tp.Resize("opencv-linear")
PICTURE = np.zeros((20, 30, 3), np.uint8)
LAYOUT = tp.Layout("linear", (2, 3, 8, 8), "float32")


def test_a_resize_is_a_value():
    resize = tp.Resize("Pillow-Bicubic", fit="crop", short_side=np.int64(256), fill=np.array([1, 2, 3]))
    same = tp.Resize("pillow-bicubic", fit="crop", short_side=256, fill=[1, 2, 3.0])
    assert {resize, same, pickle.loads(pickle.dumps(resize)), copy.copy(resize), eval(f"tp.{resize!r}")} == {resize}
    assert resize != tp.Resize("pillow-bicubic", fit="crop", short_side=256)
    assert (resize.filter, resize.fit, resize.short_side, resize.fill) == ("pillow-bicubic", "crop", 256, (1, 2, 3))
    with pytest.raises(AttributeError):
        resize.fill = 0


@pytest.mark.parametrize("fit", [*FITS, (5, 900, -3, 7)])
def test_placements(fit, rng):
    for _ in range(500):
        source, target = rng.integers(1, (9, 2000)[rng.integers(2)], (2, 2)).tolist()
        source = np.minimum(source, target).tolist() if fit == "pad" else source
        short_side = int(rng.integers(300)) or None if fit in ("crop", "crop-floor") else None
        found = tp.Resize("opencv-linear", fit=fit, short_side=short_side).placement(source, target)
        assert (found.height, found.width, found.top, found.left) == place(source, target, fit, short_side)


@pytest.mark.parametrize(("fit", "left"), [("crop", -2), ("crop-floor", -1)])
def test_the_two_crops_halve_an_odd_excess_differently(fit, left):
    assert tp.Resize("opencv-linear", fit=fit).placement((10, 13), (10, 10)).left == left


def test_boxes_map_back_and_are_clipped():
    letterbox = tp.Resize("opencv-linear", fit="letterbox").placement((1080, 1920), (640, 640))
    boxes = np.array([[[10, 150, 20.5, 160], [-5, 0, 700, 640]]], np.float16)
    assert_same(letterbox.to_source(boxes), np.float32([[[30, 30, 61.5, 60], [0, 0, 1920, 1080]]]))
    stretched = LINEAR.placement((100, 400), (50, 50))
    assert_same(stretched.to_source([1, 1, 2, 3]), np.float32([8, 2, 16, 6]))
    assert stretched.to_source([]).shape == (0, 4)
    with refused(r"shape \(1, 6\).*without scores"):
        stretched.to_source(np.zeros((1, 6)))


@pytest.mark.parametrize("filter", ["bilinear", "nearest", "opencv-cubic", "", None, 1])
def test_a_wrong_filter_is_refused_with_the_choices(filter):
    with refused("Ultralytics") as caught:
        tp.Resize(filter)
    assert all(name in str(caught.value) for name in FILTERS)
    assert ("unknown" in str(caught.value)) == (filter not in ("bilinear", "nearest"))


@pytest.mark.parametrize(
    "options",
    [
        *({"fit": fit} for fit in ("cover", None, (1, 2, 3), (0, 5, 0, 0), (5.0, 5, 0, 0), (5, 5, 0, 2**40))),
        *({"fill": fill} for fill in (256, -1, 0.5, np.nan, (1, 2), (0, 0, 300), "red", True, [[1], [1, 2]], 2**70)),
        *({"short_side": side, "fit": "crop"} for side in (0, 2.5, 2**40)),
        {"short_side": 256},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(options):
    with refused(f"^{next(iter(options))} is"):
        tp.Resize("opencv-linear", **options)


@pytest.mark.parametrize("size", [(5,), (5, 5, 3), (0, 5), (5.0, 5), 5, (2**70, 1)])
def test_a_wrong_size_has_no_placement(size):
    with refused("source_size is"):
        LINEAR.placement(size, (5, 5))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"x": PICTURE.astype("float32")}, "float32, but resizing takes uint8"),
        ({"x": [PICTURE, PICTURE.astype("int8")]}, "int8, but resizing takes uint8"),
        ({"x": PICTURE[:0]}, "30 x 0"),
        ({"x": np.broadcast_to(PICTURE[:1], (2**21, 30, 3))}, "sides of 1 to 1,048,576"),
        ({"x": PICTURE[..., :2]}, "2 channels, but the target has 3"),
        ({"x": PICTURE[0]}, "one letter per axis"),
        ({"x": [PICTURE] * 3}, "3 pictures, but the target's batch holds 2"),
        ({"x": [PICTURE] * 2, "crops": [[0, 0, 1, 1]]}, "on one picture"),
        ({"axes": None}, 'pass axes="HWC"'),
        ({"to": "linear", "dtype": "float32"}, "no size"),
        ({"to": tp.Layout("linear", (2, 8, 8, 3), "float32")}, r"needs \(N, C, H, W\)"),
        ({"to": tp.Layout("linear", (2, 3, 0, 8), "float32")}, "target is 8 x 0"),
        ({"dtype": "float16"}, "contradicts"),
        ({"resize": (8, 8)}, "Pass a Resize"),
        ({"resize": None, "crops": [[0, 0, 1, 1]]}, "crops needs a filter"),
        ({"resize": tp.Resize("opencv-linear", fit="pad")}, "too large"),
        ({"resize": tp.Resize("opencv-linear", fill=(1, 2, 3, 4))}, "fill has 4 values"),
        ({"crops": [[0, 0, 5, 5], [5, 0, 5, 9]]}, r"crops\[1\] is \[5, 0, 5, 9\], which is empty\."),
        ({"crops": [[9, 9, 3, 12]]}, r"crops\[0\].*empty"),
        ({"crops": [[30, 0, 40, 9]]}, r"crops\[0\].*once clipped"),
        ({"crops": np.array([[2**63, 0, 2**64 - 1, 9]], np.uint64)}, r"crops\[0\]"),
        ({"crops": [[0, 0, 5.0, 5]]}, "float64.*astype"),
        ({"crops": np.ones((1, 4), bool)}, "crops is bool"),
        ({"crops": [0, 0, 5, 5]}, r"pass \[box\]"),
        ({"crops": np.ones((1, 6), int)}, r"shape \(1, 6\)"),
        ({"crops": [[0, 0, 5, 5], [1, 1]]}, r"must be \(n, 4\)"),
        ({"crops": [[0, 0, 5, 5]] * 3}, "3 crops, but the target's batch holds 2"),
        ({"crops": [], "threads": 0}, "threads is 0"),
        ({"mean": (1, 2)}, "2 values, but there are 3 channels"),
    ],
)
def test_a_wrong_call_names_its_cause_and_writes_nothing(changes, cause):
    out = LAYOUT.empty()
    with refused(cause, out=out):
        tp.pack(**{"x": PICTURE, "to": LAYOUT, "axes": "HWC", "resize": LINEAR, "out": out} | changes)


@pytest.mark.parametrize(
    ("source", "region", "cause"),
    [
        (tp.Layout("chw4", (3, 8, 8), "int8"), None, "int8, but resizing takes uint8"),
        (tp.Layout("hwc", (4, 8, 8), "uint8"), None, "4 channels, but the target has 3"),
        (tp.ImageLayout("nv12", 8, 8), np.s_[..., :0], "no pixels"),
        (tp.ImageLayout("nv12", 8, 8, batch=3), None, "3 pictures"),
    ],
)
def test_so_does_a_wrong_layout(source, region, cause):
    out = LAYOUT.empty()
    with refused(cause, out=out):
        tp.repack(bytes(source.nbytes), source, LAYOUT, region=region, resize=LINEAR, out=out)


def test_buffers_are_checked():
    out, camera = LAYOUT.empty(), tp.ImageLayout("nv12", 8, 8)
    with refused(error=tp.BufferSizeError, out=out):
        tp.repack(bytes(95), camera, LAYOUT, resize=LINEAR, out=out)
    with refused(error=tp.BufferSizeError, out=out):
        tp.pack(PICTURE, LAYOUT, axes="HWC", resize=LINEAR, out=out[0])
    with refused("overlaps", out=out):
        tp.pack([PICTURE, out.view(np.uint8)[1].T], LAYOUT, axes="HWC", resize=LINEAR, out=out)
    with refused("overlaps", out=out):
        tp.repack(out.view(np.uint8).ravel()[:96], camera, LAYOUT, resize=LINEAR, out=out)
    with refused("read-only"):
        tp.pack(PICTURE, LAYOUT, axes="HWC", resize=LINEAR, out=bytes(LAYOUT.nbytes))


def test_a_plan_refuses_when_it_is_made():
    with refused("each call"):
        tp.plan(PICTURE, LAYOUT, axes="HWC", resize=LINEAR, crops=[[0, 0, 1, 1]])
    with refused("uint8"):
        tp.plan(PICTURE.astype("float32"), LAYOUT, axes="HWC", resize=LINEAR)
    with refused("crops needs a filter"):
        tp.plan(PICTURE, "hwc", axes="HWC")(PICTURE, crops=[[0, 0, 1, 1]])
