import json
import os
import re
import shlex
import sys
from pathlib import Path
from xml.etree import ElementTree

import ml_dtypes
import numpy as np
import pytest

from support.checks import assert_same
from support.commands import fails, refuses, reported, run, succeeds
from support.layouts import Notation, vendor_pack
from tensorpack.cli import _main

X = (np.arange(90, dtype=np.int8) - 40).reshape(1, 3, 5, 6)
DUMP = "y.output.1.3.5.6.int8.raw"


@pytest.fixture(autouse=True)
def folder(in_empty_folder):
    np.save("x.npy", X)
    vendor_pack(X, "CHW32").tofile(DUMP)


def holds(path, expected):
    return Path(path).read_bytes() == expected.tobytes()


@pytest.mark.parametrize("command", ["", *_main._COMMANDS])
def test_help_has_examples_that_parse(command):
    text = succeeds(f"{command} --help").replace("\\\n", "")
    examples = re.findall(r"^  (?:\w+=\w+ )?tensorpack (.*)", text, re.MULTILINE)
    assert examples
    for example in examples:
        words = shlex.split(example)
        assert _main._build_parser(words).parse_args(words).command == (command or words[0])


@pytest.mark.native
def test_demo():
    results = reported("demo")["results"]
    assert [result["same_bytes"] for result in results] == [True] * 4
    assert "letterboxed" in results[0]["case"]


def test_formats():
    formats = {each["name"]: each for each in reported("formats")}
    assert formats["CHW32"]["value"] == 5 and formats["YUV420SP_U8"]["alias"] == "nv12" and "FRACTAL_NZ" in formats
    assert "LINEAR (chw)" in succeeds("formats")


@pytest.mark.parametrize(
    "shape", ["1x64x32x60", "1,64,32,60", "(1, 64, 32, 60)", "[1, 64, 32, 60,]", " 1 X 64 x 32 x 60", "1 64 32 60"]
)
def test_info_takes_shapes_as_people_type_them(shape):
    facts = reported(f"info kDLA_Linear --shape '{shape}' --dtype INT8")
    assert (facts["nbytes"], facts["padding"]) == (131072, 8192)
    assert facts["strides"] == {"n": 131072, "c": 2048, "h": 64, "w": 1}


@pytest.mark.parametrize(
    ("words", "nbytes"),
    [
        ("fp16:chw16 --shape 1x3x672x672", 14_450_688),
        ("chw32 --shape 13x2x1 --dtype float", 256),
        ("hwc4 --shape 1x3x1x1080 --dtype int8 --dla Xavier", 4320),
        ("fp32:chw --shape 2x3x4 --pitch h=32", 192),
        ("fp32:NCHW8c --shape 1x3x2x2", 128),
        ("fp16:nc1hwc0 --shape 1x3x2x2 --c0 8", 64),
        ("fp32:chw16 --shape 1x1x1 --no-strict", 64),
        ("NV12 --size 1920x1080 --align 128x16", 3_133_440),
        ("rgb888_u8 --size 224x224 --batch 32", 4_816_896),
    ],
)
def test_info_sizes(words, nbytes):
    assert reported(f"info {words}")["nbytes"] == nbytes
    assert f"{nbytes} bytes" in succeeds(f"info {words}")


def test_info_draws():
    succeeds("info int8:chw4 --shape 3x2x2 --svg 'a map.svg'")
    printed = succeeds("info int8:chw4 --shape 3x2x2 --svg")
    assert ElementTree.canonicalize(printed) == ElementTree.canonicalize(from_file="a map.svg")
    assert "int8 CHW4 (3, 2, 2)" in printed


@pytest.mark.parametrize("stored", [X.astype("f4"), X.astype(">f4"), np.asfortranarray(X.astype(">f8"))])
def test_pack_reads_any_npy_and_prints_trtexecs_flags(stored):
    np.save("my input.npy", stored)
    text = succeeds("pack 'my input.npy' -f CHW16 --dtype fp16 --name in:0 -o 'a $(b);.bin'")
    assert holds("a $(b);.bin", vendor_pack(X.astype("f2"), "CHW16"))
    _, old, new = text.splitlines()
    load = "--loadInputs=in:0:a $(b);.bin"
    assert shlex.split(old, comments=True) == ["trtexec", "--inputIOFormats=fp16:chw16", load] and "TensorRT 10" in old
    assert shlex.split(new, comments=True) == ["trtexec", "--inputIOFormats=chw16", load] and "TensorRT 11" in new


def test_odd_names_are_escaped_and_unloadable_files_get_no_flags():
    assert "\x1b" not in (text := succeeds("pack x.npy -f chw -o 'a\x1bb'")) and r"$'--loadInputs=input:a\x1bb'" in text
    assert reported("pack x.npy -f chw -o a:b")[0]["trtexec"][1] == "--loadInputs='input':a:b"
    for words in ("-f chw -o a,b", "-f nc1hwc0 -o a", "-f chw --pitch H=8 -o a", "-f nhwc -o a"):
        assert reported(f"pack x.npy {words}")[0]["trtexec"] == []


def test_pack_converts():
    np.save("hwc.npy", X[0].transpose(1, 2, 0).astype("f4"))
    succeeds(
        "pack hwc.npy --axes hwc --bgr -f int8:chw4 --mean -1,0,1 --std '(1, 2, 4)' --scale .5 --zero-point -3 -o y"
    )
    steps = (X[:, ::-1] - np.float32([-1, 0, 1])[:, None, None]) / np.float32([1, 2, 4])[:, None, None] * 2
    assert holds("y", vendor_pack((np.rint(steps) - 3).astype("i1"), "CHW4"))


def test_pack_reads_pictures(pillow, rng):
    pixels = rng.integers(0, 256, (4, 6, 4), np.uint8)
    pillow.fromarray(pixels).save("rgba.PNG")
    pillow.fromarray(pixels[..., 0]).save("grey.png")
    rgb = pixels[None, ..., :3].transpose(0, 3, 1, 2)
    succeeds("pack rgba.PNG -f fp16:hwc8 --std 255 -o y")
    assert holds("y", vendor_pack((rgb / np.float32(255)).astype("f2"), "HWC8"))
    succeeds("pack grey.png -f chw -o y")
    assert holds("y", rgb[0, 0])
    succeeds("pack grey.png -f chw --shape 3x4x6 -o y")
    assert holds("y", rgb[0, [0, 0, 0]])
    assert reported("pack rgba.PNG -f chw --resize 10x8 -o y")[0]["shape"] == [1, 3, 8, 10]
    Path("cut.png").write_bytes(Path("rgba.PNG").read_bytes()[:70])
    assert "Cannot decode" in fails("pack cut.png -f chw -o y")


def test_pictures_name_their_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    Path("a.png").write_bytes(b"\x89PNG")
    assert "pip install pillow" in fails("pack a.png -f chw -o y")


def test_unpack():
    succeeds(f"unpack {DUMP} -f chw32 -o y.npy")
    assert_same(np.load("y.npy"), X)
    succeeds(f"unpack {DUMP} -f chw32 --scale 0.5 --axes HWC -o y.npy")
    assert_same(np.load("y.npy"), X[0].transpose(1, 2, 0) / np.float32(2))
    vendor_pack(X.astype(ml_dtypes.bfloat16), "HWC8").tofile("b.bin")
    succeeds("unpack b.bin -f bf16:hwc8 --shape 1x3x5x6 -o y.npy")
    assert_same(np.load("y.npy"), X.astype("f4"))
    Path("n.output.3.int4.raw").write_bytes(b"\xe1\x03")
    Path("e.output.0.2.fp16.raw").touch()
    succeeds("unpack n.output.3.int4.raw e.output.0.2.fp16.raw -f chw -o out")
    assert_same(np.load("out/n.output.3.int4.npy"), np.float32([1, -2, 3]))
    assert np.load("out/e.output.0.2.fp16.npy").shape == (0, 2)


def test_unpack_rounds_to_a_type_that_npy_lacks():
    succeeds(f"unpack {DUMP} -f chw32 --scale 0.11 --to-dtype bf16 -o y.npy")
    assert_same(np.load("y.npy"), (X * np.float32(0.11)).astype(ml_dtypes.bfloat16).astype("f4"))


def test_a_scaled_result_is_rounded_even_to_the_packed_type():
    stored = np.array([1, 1.75, -13, 240], ml_dtypes.float8_e4m3fn)
    stored.tofile("q.bin")
    succeeds("unpack q.bin -f linear --shape 4 --dtype fp8 --scale 0.11 --to-dtype fp8 -o y.npy")
    assert_same(np.load("y.npy"), (stored.astype("f4") * np.float32(0.11)).astype(stored.dtype).astype("f4"))


def test_scales_come_from_a_calibration_cache():
    Path("cache").write_text("TRT-8601-EntropyCalibration2\n/head/y:0: 3f000000\nimages: 40000000\n")
    os.rename(DUMP, dump := "_head_y_0" + DUMP[1:])
    succeeds(f"unpack {dump} -f chw32 --calib cache -o y.npy")
    assert_same(np.load("y.npy"), X / np.float32(2))
    succeeds("pack y.npy -f int8:chw --calib cache --name /head/y:0 -o y")
    assert holds("y", X)
    assert "'images'" in fails("pack y.npy -f int8:chw --calib cache --name image -o y")
    assert "--name" in fails("pack y.npy -f int8:chw --calib cache -o y")
    assert "also an input" in fails("pack y.npy -f int8:chw --calib cache --name images -o cache")


def test_repack():
    succeeds(f"repack {DUMP} -f chw32 -t dla_hwc4 --to-dla xavier -o y")
    assert holds("y", vendor_pack(X, "DLA_HWC4", "xavier"))
    succeeds(f"repack {DUMP} -f chw32 --source-scale 2 -t fp16:nc1hwc0 --c0 8 -o y")
    assert holds("y", Notation("NCHW8c", "NCHW").pack(X.astype("f2") * 2))


def test_identify():
    assert reported(f"identify {DUMP}")[0]["format"] == "CHW32"
    assert "-f int8:chw32" in succeeds(f"identify {DUMP}")
    result = run(f"identify {DUMP} --shape 1x3x7x7")
    assert result.status == 1 and "No built-in layout" in result.out
    Path("frame").write_bytes(bytes(175_104))
    assert "-f yuv420sp_u8 --align 128x16" in succeeds("identify frame --size 300x300")


def test_compare():
    assert "All 90 values match" in succeeds(f"compare {DUMP} x.npy -f chw32")
    result = run(f"compare {DUMP} x.npy -f dla_hwc4 --json")
    assert result.status == 1 and json.loads(result.out)["actual_layout"]["format"] == "CHW32"
    np.save("near.npy", X / 2 + 0.01)
    assert run(f"compare {DUMP} near.npy -f chw32 --scale 0.5").status == 1
    assert reported(f"compare {DUMP} near.npy -f chw32 --scale 0.5 --atol 0.02")["equal"]
    vendor_pack(X, "CHW32", padding=1).tofile("dirty")
    assert run("compare dirty x.npy -f chw32").status == 1
    assert reported("compare dirty x.npy -f chw32 --ignore-padding")["dirty_padding"] == 29 * 30


@pytest.mark.parametrize(("word", "dtype"), [("fp32", "f4"), ("Half", "f2"), ("int8", "i1")])
def test_compare_takes_trtexecs_json(word, dtype, rng):
    y = (rng.standard_normal(X.shape) * 30).astype(dtype)
    vendor_pack(y, "CHW32", padding=7).tofile(dump := f"_out_0.output.1.3.5.6.{word}.raw")
    values = ", ".join(f"{value:g}" for value in y.ravel().tolist())
    entries = ['{"name": "n", "dimensions": "1", "values": [nan]}']
    entries.append(f'{{ "name" : "/out:0"\n, "dimensions" : "1x3x5x6"\n, "values" : [ {values} ]\n}}')
    Path("out.json").write_text("\ufeff[" + ",".join(entries) + "]\n", encoding="utf-8", newline="\r\n")
    assert "All 90 values match" in succeeds(f"compare {dump} out.json -f chw32")
    result = run(f"compare {dump} out.json -f hwc16")
    assert result.status == 1 and "this buffer is CHW32, not HWC16" in result.out


def test_many_files_and_the_progress_bar(monkeypatch, capsys):
    np.save("z.npy", -X)
    assert [each["output"] for each in reported("pack x.npy z.npy -f chw4 -o new")] == ["new/x.bin", "new/z.bin"]
    assert holds("new/z.bin", vendor_pack(-X, "CHW4"))
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert _main.main(["pack", "x.npy", "z.npy", "-f", "chw4", "-o", "new"]) == 0
    assert "1/2 files" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("pakc", "invalid choice"),
        ("info chw23 --shape 1x1x1 --dtype int8", "CHW32 or CDHW32? See"),
        ("info rgb48 --size 2x2", "RGB888_U8"),
        ("info chw32 --shape 1x3xx4 --dtype int8", "1x3x224x224"),
        ("info chw32 --shape -1x3x4x4 --dtype int8", "dynamic axis"),
        ("info chw32 --shape 1x3x4x4", "type is not known"),
        ("info fp16:chw32 --shape 1x3x4x4 --dtype int8", "Drop one"),
        ("info fp16:hwc8 --shape 1x3x4x4 --dla orin", "--dla does not apply"),
        ("info int8:hwc4 --shape 1x8x8x3", "in the order (N, C, H, W).\n"),
        (f"unpack {DUMP} -f hwc16 -o old", "`tensorpack identify` lists"),
        ("info nv12 --size 5x4 --pitch H=4", "a row holds 5"),
        ("pack missing.npy -f chw -o old", "missing.npy: No such file"),
        ("pack x.npy -f chw16 -o old", "--dtype float16, or --no-strict"),
        ("pack x.npy -f chw --std 255 -o old", "Pass --dtype"),
        ("pack x.npy -f fp16:chw --scale 0.004 -o old", "--std 255"),
        ("pack x.npy -f uint8:chw -o old", "does not fit"),
        ("pack x.npy -f fp16:chw --mean 1,2 -o old", "3 channels"),
        ("pack x.npy -f chw --axes HWC -o old", "one letter per axis"),
        ("pack x.npy -f chw -o x.npy", "also an input"),
        ("pack x.npy -f chw -o no/such/folder", "no/such/folder: No such file"),
        ("pack x.npy x.npy -f chw -o new", "would both become"),
        (f"pack x.npy {DUMP} -f chw -o old", "no folder"),
        (f"pack {DUMP} -f chw -o old", "neither .npy nor a picture"),
        ("pack . -f chw -o old", "is a folder"),
        ("unpack old -f chw32 -o y.npy", "Pass --shape"),
        (f"unpack {DUMP} -f chw4 -o old", "Expected 120 bytes"),
        (f"unpack {DUMP} -f chw32 --shape 9999x9999x9999x9999 -o old", "got 960"),
        (f"repack {DUMP} -f chw32 -t chw16 -o old", "--to-dtype float16"),
        (f"repack {DUMP} -f chw32 -t hwc16 --to-dla orin -o old", "--to-dla does not apply"),
        (f"compare {DUMP} x.npy -f chw32 --atol nan", "0 or more"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_no_file(line, message):
    Path("old").write_text("precious")
    text = refuses(line)
    assert message in text and "frombuffer" not in text


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_bad_npy_files_are_refused_and_nothing_is_unpickled():
    np.save("objects.npy", np.array([Trap()]))
    assert "never loaded" in fails("pack objects.npy -f chw -o y") and not Path("unpickled").exists()
    np.save("bf16.npy", X.astype(ml_dtypes.bfloat16))
    assert "as float32" in fails("pack bf16.npy -f chw -o y")
    whole = Path("x.npy").read_bytes()
    vast = whole[:128].replace(b"(1, 3, 5, 6), }" + b" " * 20, b"(0, 99999999999, 99999999999), }   ")
    for data, message in [(whole[:-1], "needs 90"), (whole[:30], "damaged"), (b"", "neither"), (vast, "overflows")]:
        Path("bad.npy").write_bytes(data)
        assert message in fails("pack bad.npy -f chw -o y")
