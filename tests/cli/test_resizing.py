"""--resize and --batch, against Pillow and OpenCV themselves."""

import re
from pathlib import Path

import numpy as np
import pytest

from support.checks import assert_same
from support.commands import followed, refuses, reported, succeeds
from support.layouts import Notation

cv2 = pytest.importorskip("cv2")
Image = pytest.importorskip("PIL.Image")

RANDOM = np.random.default_rng(0)
WIDE, TALL, SMALL = (RANDOM.integers(0, 256, (*size, 3), np.uint8) for size in [(20, 40), (36, 24), (8, 8)])
LETTERBOX = "--resize 16x16 --filter opencv-nearest --fit letterbox"


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    for name, picture in {"wide": WIDE, "tall": TALL, "small": SMALL, "grey": WIDE[..., 0]}.items():
        Image.fromarray(picture).save(f"{name}.png")
    np.save("wide.npy", WIDE)
    WIDE.tofile("wide.rgb")


def written(*shape, dtype="uint8"):
    return np.fromfile("y.bin", dtype).reshape(shape)


def by_pillow(picture, size, filter=Image.BILINEAR):
    wide = Image.fromarray(picture).resize((size[0], len(picture)), filter)  # Pillow 13 may start with either axis
    return np.asarray(wide.resize(size, filter))


def letterboxed(fill):
    canvas = np.full((16, 16, 3), fill, np.uint8)
    canvas[4:12] = cv2.resize(WIDE, (16, 8), interpolation=cv2.INTER_NEAREST)
    return canvas


SOURCES = ["pack wide.png -f", "pack wide.npy --axes HWC -f", "repack wide.rgb -f rgb888_u8 --size 40x20 -t"]


@pytest.mark.parametrize("source", SOURCES)
def test_filters_and_fits(source):
    line = f"{source} uint8:hwc -o y.bin"
    assert "filter pillow-bilinear and fit stretch" in succeeds(f"{line} --resize 9x7")
    assert_same(written(7, 9, 3), by_pillow(WIDE, (9, 7)))
    (facts,) = reported(f"{line} {LETTERBOX} --fill 1,2,3")
    assert_same(written(16, 16, 3), letterboxed((1, 2, 3)))
    assert (facts["resize"]["filter"], facts["resize"]["fit"]) == ("opencv-nearest", "letterbox")
    assert facts["resize"]["placements"] == [{"height": 8, "width": 16, "top": 4, "left": 0}]
    succeeds(f"{line} --resize 8x8 --filter Pillow-Bicubic --fit crop --short-side 10")
    assert_same(written(8, 8, 3), by_pillow(WIDE, (20, 10), Image.BICUBIC)[1:9, 6:14])
    assert "fit 10x6-2+1" in succeeds(f"{line} --resize 8x8 --fit 10x6-2+1")
    assert_same(written(8, 8, 3), np.pad(by_pillow(WIDE, (10, 6))[:, 2:], [(1, 1), (0, 0), (0, 0)]))


def test_the_border_is_in_the_order_of_the_result_or_zero_after_the_mean():
    succeeds(f"pack wide.png -f hwc {LETTERBOX} --bgr --fill 1,2,3 -o y.bin")
    assert_same(written(16, 16, 3), letterboxed((3, 2, 1))[..., ::-1])
    succeeds(f"pack wide.png -f fp32:hwc {LETTERBOX} --fill none --mean 100 -o y.bin")
    assert_same(written(16, 16, 3, dtype="f4"), letterboxed(100) - np.float32(100))


@pytest.mark.parametrize("order", ["NHWC", "CHWN2n", "NCHW2n4c"])
@pytest.mark.parametrize("names", ["wide.png tall.png grey.png", "wide.png"])
def test_inputs_fill_a_batch_in_order(order, names):
    text = succeeds(f"pack {names} --batch 4 --resize 6x5 -f {order} -o y.bin")
    count, expected = len(names.split()), np.zeros((4, 5, 6, 3), np.uint8)
    expected[:count] = [by_pillow(picture, (6, 5)) for picture in (WIDE, TALL, WIDE[..., [0, 0, 0]])[:count]]
    assert Path("y.bin").read_bytes() == Notation(order, "NCHW").pack(expected.transpose(0, 3, 1, 2)).tobytes()
    assert ("the last item is all zeros" if count == 3 else "the last 3 items are all zeros") in text


def test_a_batch_of_arrays_or_frames():
    np.save("a.npy", a := RANDOM.random((5, 2, 2), np.float32))
    np.save("b.npy", a[None] + 1)
    followed("pack a.npy b.npy -f chw --shape 1x5x2x2 -o y.bin", r"--batch \d+")
    assert_same(written(2, 5, 2, 2, dtype="f4"), np.stack([a, a + 1]))
    assert reported("pack wide.png grey.png --batch 2 -f bgr -o y.bin")[0]["inputs"] == ["wide.png", "grey.png"]
    assert_same(written(2, 20, 40, 3), np.stack([WIDE[..., ::-1], WIDE[..., [0, 0, 0]]]))
    np.save("b.npy", a.astype("f8"))
    assert "b.npy: It holds float64" in refuses("pack a.npy b.npy --batch 2 -f chw -o y.bin")


def test_inputs_that_are_whole_batches_stay_apart():
    for name in "ab":
        np.save(name, np.zeros((2, 3, 4, 4), np.uint8))
    succeeds("pack a.npy b.npy --size 4x4 --batch 2 -f chw -o packed")
    assert [path.stat().st_size for path in Path("packed").iterdir()] == [96, 96]
    assert "on its own" in refuses("pack a.npy b.npy --batch 2 -f chw -o y.bin")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("wide.png --fit letterbox", r"--resize \d\w+"),
        ("wide.png --resize 8x8 --filter bilinear", r"opencv-linear"),
        ("wide.png --resize 8x8 --short-side 10", r"--fit [\w-]+"),
        ("wide.npy --resize 8x8", r"--axes \w+"),
        ("wide.png tall.png --batch 2", r"--resize \w+"),
        ("wide.png wide.png wide.png --batch 2", r"--batch \d+"),
    ],
)
def test_advice(line, advice):
    line = f"pack {line} -f chw -o y.bin"
    message = refuses(line)
    assert not re.search(r"\w=|Resize\(", message)
    found = re.search(advice, message)[0]
    succeeds(f"{line} {found if found.startswith('--') else f'--filter {found}'}")


def test_what_cannot_be_resized():
    np.save("floats.npy", np.zeros((3, 4, 4), "f4"))
    assert "takes uint8" in refuses("pack floats.npy -f chw --resize 8x8 -o y.bin")
    assert "uint8" in refuses("repack wide.rgb -f fp32:chw --shape 3x20x10 -t chw --resize 8x8 -o y.bin")
    assert "255" in refuses(f"pack wide.png -f chw {LETTERBOX} --fill 256 -o y.bin")
    assert "wide.png" in refuses("pack small.png wide.png --batch 2 -f chw --resize 8x8 --fit pad -o y.bin")
    Image.fromarray(np.full((4, 4), 1000, np.uint16)).save("deep.png")
    followed(f"pack deep.png -f chw {LETTERBOX} -o y.bin", r"--filter \S+ --fit \w+")
    assert_same(written(16, 16, dtype="u2"), np.full((16, 16), 1000, "u2"))


def test_a_batch_needs_a_file():
    Path("packed").mkdir()
    followed("pack wide.png grey.png --batch 2 -f chw -o packed", r"-o \w+\.bin")
    assert Path("batch.bin").stat().st_size == 2 * WIDE.size


def test_values_may_run_along_the_batch():
    succeeds("pack small.png small.png --batch 2 -f fp32:hwc --mean 1,2 --channel-axis 0 -o y.bin")
    assert_same(written(2, 8, 8, 3, dtype="f4"), np.stack([SMALL - np.float32(1), SMALL - np.float32(2)]))
