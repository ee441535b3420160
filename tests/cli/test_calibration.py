"""A scale from --calib goes to the side that it belongs to."""

from pathlib import Path

import numpy as np
import pytest

from support.commands import refuses, succeeds
from support.layouts import vendor_pack

Y, OTHER = "y.output.1.32.1.1.int8.raw", "w.output.1.32.1.1.int8.raw"
TWIN, FLOATS = "a_b.output.1.32.1.1.int8.raw", "y.output.1.32.1.1.fp32.raw"
PIXELS, INDICES = "y.input.1.32.1.1.uint8.raw", "y.output.1.32.1.1.int32.raw"
PLAIN = "plain.bin --shape 1x32x1x1 --dtype int8"


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    # 0.125, 0.5, 0.25 and 2
    Path("m.cache").write_text("TRT-8601-EntropyCalibration2\ny: 3e000000\nz: 3f000000\na/b: 3e800000\na_b: 40000000\n")
    for name, dtype in {FLOATS: "f4", PIXELS: "u1", INDICES: "i4"}.items():
        np.full(32, 8, dtype).tofile(name)
    for name in (Y, OTHER, TWIN, "plain.bin"):
        vendor_pack(np.full((1, 32, 1, 1), 8, "i1"), "CHW32").tofile(name)


@pytest.mark.parametrize(
    ("words", "dtype", "value"),
    [
        (Y, "float16", 1),
        (f"{Y} --name z", "float16", 1),  # z is what the next engine calls it
        (f"{Y} --mean 3 --std 2", "float32", -1),
        (f"{Y} --source-zero-point 16", "float32", -1),
        (Y, "int8", 8),
        (f"{Y} --name z", "int8", 2),
        (f"{Y} --scale 0.25", "int8", 4),
        (f"{Y} --scale 0.25", "uint8", 4),
        (f"{Y} --source-scale 1 --name z", "int8", 16),
        (f"{OTHER} --name z", "float16", 4),
        (f"{TWIN} --name a/b", "float16", 2),
        (FLOATS, "int8", 64),
        (f"{PIXELS} --std 8", "int8", 8),
        (f"{PLAIN} --name y", "float16", 1),
        (f"{PLAIN} --name y --scale 0.5", "int8", 2),
        (f"{PLAIN} --name z --source-scale 0.25", "int8", 4),
    ],
)
def test_repack(words, dtype, value):
    succeeds(f"repack {words} -f chw32 -t {dtype}:chw --calib m.cache -o out.bin")
    assert np.fromfile("out.bin", dtype).tolist() == [value] * 32


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (f"repack {Y} -t fp16:chw --source-scale 2", "Drop one"),
        (f"repack {Y} -t int8:chw --source-scale 2", "pass its tensor as --name"),
        (f"repack {Y} -t uint8:chw", "--scale"),
        (f"repack {Y} -t chw", "Pass --to-dtype"),
        (f"repack {OTHER} -t int8:chw --name z", "Pass its scale as --source-scale"),
        (f"repack {TWIN} -t fp16:chw", "2 tensors that could be meant"),
        (f"repack {PLAIN} -t int8:chw --name y", "the scale of either"),
        (f"repack {FLOATS} -t fp16:chw", "Leave it out"),
        (f"unpack {FLOATS}", "Leave it out"),
        (f"unpack {INDICES}", "the buffer is int32"),
        (f"unpack {PIXELS}", "the buffer is uint8"),
    ],
)
def test_a_scale_whose_side_is_in_doubt_is_refused(words, message):
    assert message in refuses(f"{words} -f chw32 --calib m.cache -o out")


def test_a_dump_with_a_shortened_name():
    tensor = "a" * 100 + "b" * 100
    Path("m.cache").write_text(f"TRT-8601-EntropyCalibration2\n{tensor}: 3e000000\nz: 3f000000\n")
    dump = Path(Y).rename(f"{tensor[:73]}...{tensor[-73:]}{Y[1:]}")
    succeeds(f"unpack {dump} -f chw32 --calib m.cache -o out.npy")
    assert np.load("out.npy").ravel().tolist() == [1] * 32


def test_the_scale_of_a_float_result_is_sent_to_the_input():
    assert "--source-scale" in refuses(f"repack {Y} -f chw32 -t fp16:chw --scale 0.125 -o out.bin")
    succeeds(f"repack {Y} -f chw32 -t fp16:chw --source-scale 0.125 -o out.bin")
    assert np.fromfile("out.bin", "f2").tolist() == [1] * 32
