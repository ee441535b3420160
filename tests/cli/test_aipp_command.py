"""`tensorpack aipp` encodes a picture as the block expects it."""

from pathlib import Path

import numpy as np
import pytest

from support.commands import fails, succeeds

Image = pytest.importorskip("PIL.Image")

COLOUR = (200, 90, 30)


def matrix(*elements):
    return "csc_switch: true " + " ".join(f"matrix_r{i // 3}c{i % 3}: {n}" for i, n in enumerate(elements))


BT601 = matrix(298, 0, 409, 298, -100, -208, 298, 516, 0)
BT709 = matrix(298, 0, 459, 298, -55, -136, 298, 541, 0)
JPEG = matrix(256, 0, 359, 256, -88, -183, 256, 454, 0) + " input_bias_0: 0"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (4, 2), COLOUR).save("photo.png")


def configure(fields):
    Path("op.cfg").write_text(f"aipp_op {{ aipp_mode: static input_format: {fields} }}")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (f"YUV420SP_U8 {BT601} rbuv_swap_switch: true", COLOUR),
        (f"YUV420SP_U8 {BT709}", COLOUR),
        (f"YUV420SP_U8 {JPEG} rbuv_swap_switch: true", COLOUR),
        (f"YUYV_U8 {JPEG}", COLOUR),
        ("XRGB8888_U8 ax_swap_switch: true", COLOUR),
        ("RGB888_U8 rbuv_swap_switch: true", COLOUR[::-1]),
        ("YUV420SP_U8 rbuv_swap_switch: true", (116, 181, 85)),  # Y, V, U
    ],
)
def test_the_colour_reaches_the_model(fields, expected):
    configure(fields)
    succeeds("aipp op.cfg photo.png -o seen.npy")
    assert np.load("seen.npy")[0, :, 1, 3].tolist() == pytest.approx(expected, abs=2)


def test_a_standard_that_is_given_wins():
    configure(f"YUV420SP_U8 {BT709}")
    succeeds("aipp op.cfg photo.png --standard bt601 -o seen.npy")
    assert np.load("seen.npy")[0, :, 1, 3].tolist() == pytest.approx((211, 97, 26), abs=2)


def test_the_recipe_for_grey_gives_a_grey_picture():
    configure(f"RGB888_U8 {matrix(76, 150, 30, *[0] * 6)} output_bias_0: 0")
    assert "to grey" in succeeds("aipp op.cfg photo.png --dtype uint8 -o seen.png")
    assert np.asarray(Image.open("seen.png")).tolist() == [[116] * 4] * 2


def test_pictures_that_cannot_be_encoded():
    configure(f"YUYV_U8 {BT601} rbuv_swap_switch: true")
    assert "V before U" in fails("aipp op.cfg photo.png -o seen.npy")
    configure("YUV400_U8")
    Image.fromarray(np.full((2, 4), 1000, np.uint16)).save("deep.png")
    assert "8-bit" in fails("aipp op.cfg deep.png -o seen.npy")
    assert not Path("seen.npy").exists()
