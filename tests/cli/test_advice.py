"""Slips that would give a wrong file are refused, and the advice is right when followed."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.commands import followed, refuses, reported, run, succeeds
from support.layouts import Notation

X = np.arange(48, dtype=np.uint8).reshape(1, 3, 4, 4)
DUMP = "y.output.1.3.4.4.uint8.raw"


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    np.save("x.npy", X)
    np.save("a.npy", X)
    X.tofile(DUMP)


@pytest.mark.parametrize(
    ("line", "names"),
    [
        ("pack x.npy -f hwc -o", "a.npy a.NPY a.png a.npz a.json a.svg a.pt a.output.1.3.4.4.int8.raw"),
        (f"repack {DUMP} -f chw -t hwc -o", "a.npy a.jpg a.txt a.output.1.4.4.3.uint8.raw"),
        (f"repack {DUMP} -f chw -t nv12 -o", "a.nv21 a.bgr"),
        (f"unpack {DUMP} -f chw -o", "o.raw o.bin o.yuv o.f32 o.dat o.npz o.csv o.avif o.safetensors"),
        ("info int8:chw4 --shape 3x2x2 --svg", "a.png a.npy a.pdf a.bin"),
    ],
)
def test_a_name_that_contradicts_the_content(line, names):
    for name in names.split():
        suffix = re.search(r"End (?:the name|it) in (\.\w+)", refuses(f"{line} {name}"))[1]
        succeeds(f"{line} new{suffix}")


def test_names_that_promise_nothing_else():
    for name in ("a", "a.chw32", "a.dat", "a.output.1.3.4.4.uint8.raw"):
        succeeds(f"pack x.npy -f hwc -o {name}")
        assert Path(name).read_bytes() == X.transpose(0, 2, 3, 1).tobytes()
    for name in ("b", "b.1", "tmp.Xk3vQ9aLp2"):
        succeeds(f"unpack {DUMP} -f chw -o {name}")
        assert_same(np.load(name), X)
    assert "no folder" in refuses("pack x.npy a.npy -f chw -o all.npz")


@pytest.mark.parametrize("line", ["unpack x.npy -f chw -o y", "identify x.npy", "compare x.npy a.npy -f chw"])
def test_the_header_of_a_npy_file_is_not_taken_for_values(line):
    assert "is .npy, not raw bytes" in refuses(f"{line} --shape 176 --dtype uint8")


@pytest.mark.parametrize("format", ["chw4", "NCHW8c", "hwc", "nc1hwc0"])
def test_a_missing_type(format):
    line = f"info {format} --shape 1x3x4x4"
    dtype = re.search(r"Pass --dtype, such as (\w+)", refuses(line))[1]
    assert dtype in succeeds(f"{line} --dtype {dtype}")


def test_advice_on_flags():
    np.save("hwc.npy", X[0].transpose(1, 2, 0))
    followed("pack hwc.npy -f rgb888_u8 -o y", r"--axes \w+")
    assert Path("y").read_bytes() == X.transpose(0, 2, 3, 1).tobytes()
    pitch = re.search(r"--pitch H=\d+", refuses("info uint8:hwc --shape 3x4x4 --align 16x1"))[0]
    assert reported(f"info uint8:hwc --shape 3x4x4 {pitch}")["nbytes"] == 4 * 2048
    assert "`tensorpack repack`" in refuses(f"unpack {DUMP} -f chw --scale 2 --to-dtype int8 -o y")


def pitched(rows, pitch):
    return np.pad(rows, [(0, 0), (0, pitch - rows.shape[1])])


@pytest.mark.parametrize(
    ("format", "rows", "row_bytes"), [("nv12", 9, 20), ("yuyv", 6, 40), ("bgr", 6, 60), ("bgrx", 6, 80)]
)
def test_an_image_takes_a_pitch(format, rows, row_bytes, rng):
    tight = rng.integers(0, 256, (rows, row_bytes), np.uint8)
    tight.tofile("tight")
    pitched(tight, 108).tofile("wide")
    succeeds(f"unpack tight -f {format} --size 20x6 -o tight.npy")
    succeeds(f"unpack wide -f {format} --size 20x6 --pitch H=108 -o wide.npy")
    assert_same(np.load("wide.npy"), np.load("tight.npy"))
    succeeds(f"pack tight.npy -f {format} -o tight")
    succeeds(f"pack tight.npy -f {format} --pitch H=108 -o wide")
    assert Path("wide").read_bytes() == pitched(np.fromfile("tight", "u1").reshape(rows, -1), 108).tobytes()


@pytest.mark.parametrize(
    ("width", "height", "rows", "pitch", "flags"),
    [(1920, 1080, 1080, 2304, "--pitch H=2304"), (300, 100, 112, 410, "--pitch H=410 --align 1x16")],
)
def test_a_frame_that_is_too_long_is_offered_its_pitch(width, height, rows, pitch, flags, rng):
    y, uv = (rng.integers(1, 256, (count, width), np.uint8) for count in (height, height // 2))
    planes = [np.pad(plane, [(0, len(plane) * rows // height - len(plane)), (0, pitch - width)]) for plane in (y, uv)]
    np.vstack(planes).tofile("frame")
    size = f"--size {width}x{height}"
    assert succeeds(f"identify frame {size}").splitlines()[1].startswith(f"  -f yuv420sp_u8 {flags} ")
    succeeds(f"repack frame -f nv12 {size} {flags} -t yuv420sp_u8 -o tight")
    assert Path("tight").read_bytes()[: y.size] == y.tobytes()
    followed(f"unpack frame -f nv12 {size} -o y.npy", rf"--align {pitch}x\d+")
    assert_same(np.load("y.npy"), tp.unpack((y, uv), tp.ImageLayout("nv12", height, width)))


def test_size_hints_are_in_flags():
    pitched(X.reshape(12, 4), 7).tofile("wide")
    followed("unpack wide -f uint8:chw --shape 1x3x4x4 -o y.npy", r"--pitch H=\d+")
    assert_same(np.load("y.npy"), X)
    Path("frame").write_bytes(bytes(16 * 4 * 3))
    followed("unpack frame -f bgr --size 4x10 --align 16x1 -o y.npy", r"--size \w+")
    for line in (
        "unpack wide -f bgr --size 2x3 -o y.npy",
        "compare wide x.npy -f bgr",
        "info nv12 --size 5x4 --pitch H=4",
    ):
        assert not re.search(r"np\.|[a-z]=", refuses(line))


@pytest.mark.parametrize("name", ["yvyu", "NV42", "p016", "i411", "abgr", "gbrp", "y16"])
def test_no_image_format_is_suggested_by_its_spelling(name):
    message = refuses(f"info {name} --size 4x4")
    assert "I420 (Y + U + V" in message
    assert "Did you mean" not in message


def test_a_frame_with_its_channels_last_must_say_so(rng):
    np.save("frame.npy", frame := rng.integers(0, 256, (16, 20, 3), np.uint8))
    line = "pack frame.npy -f hwc -o y"
    followed(line, r"--axes \w+")
    assert Path("y").read_bytes() == frame.tobytes()
    assert "pass that shape as --shape" in refuses(line)
    succeeds(f"{line} --shape 16x20x3")
    assert Path("y").read_bytes() == frame.transpose(1, 2, 0).tobytes()


@pytest.mark.parametrize("source", ["pack x.npy -f", f"repack {DUMP} -f chw -t"])
def test_no_strict_lifts_the_checks_on_pixels(source):
    followed(f"{source} fp32:chw --std 0.25 -o y", "--no-strict")
    assert_same(np.fromfile("y", "f4"), X.ravel() * np.float32(4))
    followed(f"{source} int8:chw --scale 0.0079 -o y", "--std 255")
    assert np.fromfile("y", "i1")[-1] == 23


def test_wide_ascend_types_need_c0():
    np.save("w.npy", w := np.arange(256, dtype="f4").reshape(16, 16))
    followed("pack w.npy -f fractal_nz -o y", r"--c0 \d+")
    assert Path("y").read_bytes() == Notation("KM16m8k", "MK").pack(w).tobytes()
    listed = succeeds("identify y --shape 16x16")
    assert "-f float32:fractal_nz --c0 8" in listed and "-f float32:fractal_nz --c0 16" in listed
    assert {each.get("c0") for each in reported("identify y --shape 16x16")} == {None, 8, 16}
    assert "is FRACTAL_NZ with C0 = 8, not LINEAR" in run("compare y w.npy -f chw").out
    for line in ("info fp32:fractal_nz --shape 16x16", "compare y w.npy -f fractal_nz"):
        followed(line, r"--c0 \d+")


def test_pitches_that_an_image_cannot_have():
    for flags, message in [
        ("nv12 --pitch C=64", "for H only"),
        ("bgrx --pitch H=20", "a row holds 80"),
        ("i420 --pitch Y=20,U=10", "Y=2048,U=2048,V=2048"),
        ("nv12 --pitch H=24 --align 16x2", "Drop one"),
    ]:
        assert message in refuses(f"info {flags} --size 20x6")
    assert reported("info nv12 --size 20x6 --pitch H=24 --align 1x16")["nbytes"] == 24 * 24
    pitched(X[0].transpose(1, 2, 0).reshape(4, 12), 16).tofile("wide")
    followed("unpack wide -f rgb888_u8 --size 4x4 -o y.npy", r"--pitch H=\d+")
    assert_same(np.load("y.npy"), X)


@pytest.mark.parametrize(
    ("dtype", "stored", "expected", "count"),
    [
        ("float16", [np.inf, -np.inf, np.inf], [1e5, -1e5, 65520], 3),
        ("float16", [np.inf, np.nan, 65504, 0], [np.inf, np.nan, 65519, 1e-10], 0),
        ("float32", [np.inf], [1e300], 1),
        (ml_dtypes.bfloat16, [np.inf], [3.4e38], 1),
        (ml_dtypes.float8_e4m3fn, [448, 448, -448], [1e5, np.inf, -470], 3),
        (ml_dtypes.float8_e4m3fn, [448, 416], [463, 431], 0),
    ],
)
def test_a_value_beyond_the_type_is_a_difference(dtype, stored, expected, count):
    stored = np.array(stored, dtype)
    assert tp.compare(stored, tp.Layout("linear", stored.shape, dtype), np.array(expected)).count == count
    stored.tofile("y")
    np.save("y.npy", expected)
    assert run(f"compare y y.npy -f {stored.dtype}:chw").status == bool(count)


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("pack x.npy -f int8:chw16", "-f float16:chw16"),
        ("pack x.npy -f int8:chw16 --dtype int8", "-f float16:chw16 --dtype float16"),
        ("pack x.npy -f chw16", "--dtype float16"),
        (f"repack {DUMP} -f chw -t int8:chw16", "-t float16:chw16"),
        (f"repack {DUMP} -f chw -t chw16 --to-dtype int8", "--to-dtype float16"),
    ],
)
def test_advice_on_a_type_replaces_the_one_given(line, advice):
    assert "float16 CHW16" in followed(f"{line} -o y", f"(?<=Pass ){advice}(?=,)")


@pytest.mark.parametrize("size", ["--size 4x4", "--shape 1x3x4x4", "--shape 3x4x4"])
def test_advice_on_a_batch_suits_how_the_size_was_given(size):
    Path("frames").write_bytes(bytes(5 * 48))
    followed(f"unpack frames -f bgr {size} -o y.npy", r"(?<=a batch of 5 \()[^)]+")
    assert np.load("y.npy").shape == (5, 3, 4, 4)


def test_a_file_name_that_reads_like_an_option_stays_as_it_is():
    name = "run (scale=2, strict=False) or a Layout.npy"
    np.save(name, X)
    assert refuses(f"pack '{name}' -f chw16 -o y").startswith(f"tensorpack: {name}: ")
    with pytest.raises(tp.LayoutError, match='dtype="float16" to convert, or strict=False'):
        tp.pack(X, "chw16")
