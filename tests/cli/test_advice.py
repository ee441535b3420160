"""Slips that would give a wrong file are refused, and the advice is right when followed."""

import re
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.commands import followed, refuses, reported, run, succeeds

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


def test_pitches_that_an_image_cannot_have():
    for flags, message in [
        ("nv12 --pitch C=64", "for H only"),
        ("bgrx --pitch H=20", "a row holds 80"),
        ("nv12 --pitch H=21", "multiple of 2"),
        ("nv12 --pitch H=24 --align 16x2", "Drop one"),
    ]:
        assert message in refuses(f"info {flags} --size 20x6")
    assert reported("info nv12 --size 20x6 --pitch H=24 --align 1x16")["nbytes"] == 24 * 24
    pitched(X[0].transpose(1, 2, 0).reshape(4, 12), 16).tofile("wide")
    followed("unpack wide -f rgb888_u8 --size 4x4 --pitch H=16 -o y.npy", r"-f [\w:]+")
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
