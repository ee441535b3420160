"""Pictures keep their samples, on the way in and out."""

import os
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest

from support.checks import assert_same
from support.commands import followed, refuses, reported, succeeds
from support.layouts import vendor_pack

Image = pytest.importorskip("PIL.Image")
tifffile = pytest.importorskip("tifffile")
pytest.importorskip("cv2")

DEEP = (np.arange(96, dtype=np.uint16) * 677 + 1000).reshape(4, 6, 4)
RGB = (DEEP[..., :3] >> 8).astype(np.uint8)


def save_png16(path, pixels, orientation=1):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    height, width, channels = pixels.shape
    header = struct.pack(">IIBBBBB", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    exif = b"MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 274, 3, 1, orientation, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels))
    chunks = map(chunk, (b"IHDR", b"eXIf", b"IDAT", b"IEND"), (header, exif, rows, b""))
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def packed(path, flags=""):
    """The picture as `pack` reads it, as (H, W, C)."""
    (facts,) = reported(f"pack {path} -f chw {flags} -o packed.bin")
    return np.fromfile("packed.bin", facts["dtype"]).reshape(facts["shape"][1:]).transpose(1, 2, 0)


def unpacking(pixels, name):
    pixels.transpose(2, 0, 1).tofile("source.bin")
    return (
        f"unpack source.bin -f {pixels.dtype}:chw --shape {pixels.shape[2]},{len(pixels)},{pixels.shape[1]} -o {name}"
    )


@pytest.mark.parametrize(("channels", "kept"), [(1, 1), (2, 1), (3, 3), (4, 3)])
def test_png_of_16_bits(channels, kept):
    save_png16("a.png", DEEP[..., :channels])
    assert_same(packed("a.png"), DEEP[..., :kept])
    assert "from uint16 samples" in succeeds("pack a.png -f fp32:chw -o a.bin")
    assert np.fromfile("a.bin", "f4")[0] == 1000
    save_png16("a.png", DEEP[..., :channels], orientation=6)
    assert_same(packed("a.png"), np.rot90(DEEP[..., :kept], -1))


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"compression": "zlib", "tile": (16, 16)}])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_tiff_of_16_bits(channels, options):
    options = options | {"photometric": "rgb" if channels > 1 else "minisblack", "extratags": [(274, "H", 1, 8)]}
    tifffile.imwrite("a.tif", DEEP[..., :channels].squeeze(), **options)
    assert_same(packed("a.tif"), np.rot90(DEEP[..., : min(channels, 3)]))


@pytest.mark.parametrize("dtype", ["i1", "i2", "i4", "u4", "f4"])
def test_grey_tiff_of_other_types(dtype):
    values = (DEEP[..., :1].astype("u4") * 65537).astype(dtype)
    tifffile.imwrite("a.tif", values[..., 0])
    assert_same(packed("a.tif"), values)


def test_tiffs_that_cannot_be_read_whole_are_refused():
    tifffile.imwrite("a.tif", DEEP[..., :3].transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
    assert "separate planes" in refuses("pack a.tif -f chw -o y")
    tifffile.imwrite("a.tif", DEEP, photometric="separated")
    assert "CMYK" in refuses("pack a.tif -f chw -o y")
    tifffile.imwrite("a.tif", RGB.astype("f4"), photometric="rgb")
    assert "colour in floats" in refuses("pack a.tif -f chw -o y")


@pytest.mark.parametrize("greatest", [1023, 65535])
@pytest.mark.parametrize(("mark", "channels"), [("P5", 1), ("P6", 3), ("P2", 1), ("P3", 3)])
def test_netpbm_of_over_8_bits(mark, channels, greatest):
    values = DEEP[..., :channels] & greatest
    body = values.astype(">u2").tobytes() if mark > "P4" else " ".join(map(str, [*values.flat, ""])).encode()
    Path("a.ppm").write_bytes(f"{mark}\n# by hand\n6 4\n{greatest}\n".encode() + body)
    assert_same(packed("a.ppm"), values)


def test_resizing_keeps_the_depth():
    save_png16("a.png", np.full((4, 6, 3), [1000, 2001, 65535]))
    assert_same(packed("a.png", "--resize 3x5"), np.full((5, 3, 3), [1000, 2001, 65535], "u2"))
    Image.fromarray(RGB).save("b.png")
    assert_same(packed("b.png", "--resize 9x3"), np.asarray(Image.fromarray(RGB).resize((9, 3), Image.BILINEAR)))


def test_only_deep_colour_needs_opencv(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    save_png16("a.png", DEEP[..., :1])
    assert_same(packed("a.png"), DEEP[..., :1])
    save_png16("a.png", DEEP)
    assert "pip install opencv-python-headless" in refuses("pack a.png -f chw -o y")


@pytest.mark.parametrize("name", ["a.png", "a.gif", "a.bmp", "a.tif"])
def test_a_palette_gives_its_colours(name):
    picture = Image.fromarray(np.arange(24, dtype="u1").reshape(4, 6))
    picture.putpalette(RGB.tobytes())
    picture.save(name, **{"transparency": bytes(range(24))} if name == "a.png" else {})
    assert_same(packed(name), RGB)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.webp", "a.png"])
def test_several_pictures_in_a_file_are_refused(name):
    first, *others = (Image.fromarray(RGB + np.uint8(70 * step)) for step in range(3))
    first.save(name, save_all=True, append_images=others)
    assert "holds 3 " in refuses(f"pack {name} -f chw -o y")


def test_previews_are_not_further_pictures():
    tifffile.imwrite("a.tif", RGB)
    tifffile.imwrite("a.tif", RGB[::2, ::2], append=True, subfiletype=1)
    assert_same(packed("a.tif"), RGB)
    Image.fromarray(RGB).save("a.jpg", "MPO", save_all=True, append_images=[Image.fromarray(RGB[::2, ::2])])
    assert packed("a.jpg").shape == RGB.shape


@pytest.mark.parametrize("inputs", ["grey.png rgb.png", "rgb.png grey.png", "grey.png --bgr", "grey.png --mean 0,0,0"])
def test_grey_becomes_rgb_where_the_run_is_in_colour(inputs):
    Image.new("L", (6, 4), 200).save("grey.png")
    Image.fromarray(RGB).save("rgb.png")
    succeeds(f"pack {inputs} -f int8:chw32 --std 255 --scale 0.0079 -o out/")
    assert Path("out/grey.bin").read_bytes() == vendor_pack(np.full((1, 3, 4, 6), 99, "i1"), "CHW32").tobytes()


def test_a_run_of_grey_stays_grey_and_may_have_pipes():
    Image.fromarray(RGB[..., 0]).save("grey.png")
    read_end, write_end = os.pipe()
    os.write(write_end, Path("grey.png").read_bytes())
    os.close(write_end)
    succeeds(f"pack grey.png /dev/fd/{read_end} -f chw -o out")
    os.close(read_end)
    assert [path.read_bytes() for path in Path("out").iterdir()] == [RGB[..., 0].tobytes()] * 2


def test_mixed_depths_are_refused_before_anything_is_written():
    Image.fromarray(RGB).save("a.png")
    save_png16("b.png", DEEP)
    assert "a.png has uint8 samples, but b.png has uint16" in refuses("pack a.png b.png -f fp32:chw -o out")


def test_options_for_8_bits_are_refused_where_they_saturate_16():
    save_png16("a.png", np.full((4, 6, 3), 200 * 257))
    line = "pack a.png -f int8:chw --scale 0.0079 -o y --std"
    assert "multiply them by 257" in refuses(f"{line} 255")
    succeeds(f"{line} {255 * 257}")
    assert Path("y").read_bytes() == bytes([99] * 72)
    followed(f"{line} 255", "--no-strict")


@pytest.mark.parametrize(
    ("options", "factor", "mended", "expected"),
    [
        ("--scale 0.0079", 65535, "--std 65535 --scale 0.0079", 99),
        ("--scale 2", 257, "--std 257 --scale 2", 100),
        ("--mean 100 --scale 2", 257, "--mean 25700 --std 257 --scale 2", 50),
    ],
)
def test_the_advice_for_16_bits_covers_a_std_that_was_left_out(options, factor, mended, expected):
    save_png16("a.png", np.full((4, 6, 3), 200 * 257))
    message = refuses(f"pack a.png -f int8:chw -o y {options}")
    assert "--std (1 if left out)" in message and f"by {factor}" in message
    succeeds(f"pack a.png -f int8:chw -o y {mended}")
    assert Path("y").read_bytes() == bytes([expected] * 72)


def test_advice_on_pictures():
    Image.new("RGB", (5, 3), (1, 2, 3)).save("a.png")
    assert "(1, 3, 8, 10)" in followed("pack a.png -f chw --shape 1x3x8x10 -o y", r"--resize \w+")
    assert "(N, C, H, W)" in refuses("pack a.png -f hwc --shape 1x3x5x3 -o y")
    assert "Convert it to grey" in refuses("pack a.png -f yuv400_u8 -o y")
    save_png16("deep.png", RGB.astype("u2") * 257)
    followed("pack deep.png -f rgb888_u8 -o y", r"--scale \d+")
    assert Path("y").read_bytes() == RGB.tobytes()


def test_a_grey_picture_compares_as_it_packs():
    Image.fromarray(RGB[..., 0]).save("grey.png")
    succeeds("pack grey.png -f bgr -o y")
    assert "All 72 values match" in succeeds("compare y grey.png -f bgr")


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.gif", "a.bmp", "a.tif", "a.ppm"])
def test_written_pictures_are_lossless(name, channels, rng):
    pixels = rng.integers(0, 256, (16, 16, channels), np.uint8)
    succeeds(unpacking(pixels, name))
    assert_same(np.asarray(Image.open(name).convert("RGB")), np.broadcast_to(pixels, (16, 16, 3)))


@pytest.mark.parametrize(
    ("name", "channels"), [("a.png", 1), ("a.png", 3), ("a.tif", 1), ("a.tif", 3), ("a.pgm", 1), ("a.ppm", 3)]
)
def test_uint16_is_written_whole(name, channels):
    succeeds(unpacking(DEEP[..., :channels], name))
    assert_same(packed(name), DEEP[..., :channels])


def test_a_picture_that_its_file_cannot_hold_is_refused_and_other_changes_are_told(rng):
    for pixels, name, cause in [
        (rng.integers(0, 256, (20, 20, 3), np.uint8), "a.gif", "256 colours"),
        (RGB, "a.pgm", "is grey"),
        (DEEP[..., :3], "a.webp", "holds 8 bits"),
        (np.zeros((1, 20_000, 1), "u1"), "a.webp", "at most 16383"),
    ]:
        message = refuses(unpacking(pixels, name))
        assert cause in message
        succeeds(unpacking(pixels, advised := "b" + message.split()[-1].rstrip(".")))
        assert_same(packed(advised), pixels)
    assert "JPEG's loss" in succeeds(unpacking(RGB, "a.jpg"))
    assert "-1 is black and 3 is white" in succeeds(unpacking(np.float32([[[-1], [3]]]), "a.png"))
