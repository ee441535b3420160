"""Feeds damaged input to everything that we parse ourselves, and to the native code.

Each must refuse it cleanly or read it right. The suite runs a fixed number of cases.
For longer: python tests/fuzz/test_fuzz.py --seconds 600 [--seed N] [--only X]
A failure names its case; turn it into a test beside those of its reader.
"""

import argparse
import contextlib
import gc
import io
import itertools
import math
import os
import random
import re
import struct
import sys
import tempfile
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in (".", "ggml", "images", "../benchmarks"))

from native_calls import native_calls
from resize_calls import resize_calls

import tensorpack as tp
from support.capsules import Producer
from support.commands import run
from support.layouts import Notation
from tensorpack._interop.arrays import as_array
from tensorpack.cli import _words
from tensorpack.tensorrt import layout_from_cudla, read_calibration_cache
from tensorpack.tensorrt._dumps import parse_dump_name
from tensorpack.tensorrt._exports import read_exported_outputs

SPLINTERS = [
    *"019xX.,:;-+()[]{}'\"\\/ \t\r\n\0_eNCHWnchw",
    "\ufeff",
    "\u0663",
    "\u00b2",
    "\u212a",
    "9" * 19,
    "9" * 5000,
]
SPLINTERS += ["nan", "inf", "-1", "16c", "output", ".raw", "1e999", "True", "null"]
EDGES = [0, 1, -1, 2, 3, 33, 64, 2**31 - 1, -(2**31), 2**59, 2**62, 2**63 - 1, -(2**63)]


def damaged(random, *samples):
    text = random.choice(samples)
    for _ in range(random.choice([0, 1, 1, 2, 4])):
        at, start = random.randint(0, len(text)), random.randint(0, len(text))
        insert = random.choice(["", random.choice(SPLINTERS), random.choice(SPLINTERS), text[start : start + 6]])
        text = text[:at] + insert + text[at + random.choice([0, 0, 1, 3]) :]
    return text


def notation(random):
    order = damaged(random, "NCHW8c", "CHWN16n4c", "NHWC", "NCHW4c2n3c", "CNHW4c", "NHWC2h2w3c")
    with contextlib.suppress(tp.LayoutError):
        axes = "".join(sorted(set(re.findall("[A-Z]", order))))
        unblocked = [axis for axis in axes if axis.lower() not in order]  # the oracle has no multiple of blocks
        options = {"align": {random.choice(axes or "C"): random.choice([1, 2, 6])}}
        options["multiple"] = {axis: random.choice([1, 2, 6]) for axis in unblocked}
        layout = tp.Layout(tp.Format(order, axes=axes, **options), [random.randint(1, 5) for _ in axes], "int8")
        if layout.nbytes < 1 << 20:
            x = (np.arange(math.prod(layout.shape)) % 127 + 1).astype(np.int8).reshape(layout.shape)
            assert tp.pack(x, layout).tobytes() == Notation(order, axes, **options).pack(x).tobytes()
        ElementTree.fromstring(layout._repr_svg_())


def shapes(random):
    word = damaged(random, "1x3x224x224", "1,3,224,224", "(1, 3, 224, 224)", "[7]", "torch.Size([2, 3])", "()")
    with contextlib.suppress(argparse.ArgumentTypeError):
        assert _words.shape(word) == tuple(map(int, re.findall(r"\d+", word)))


def dump_names(random):
    name = damaged(random, "y.output.1.3.8.8.fp16.raw", "a.1.input.2.input..Float.raw", "n.output.7.int4.raw")
    with contextlib.suppress(tp.LayoutError):
        if dump := parse_dump_name(name):
            rest = os.path.basename(name).removeprefix(dump.tensor).split(".")
            assert rest[1].lower() in ("input", "output") and tuple(map(int, filter(None, rest[2:-2]))) == dump.shape


def calibration_caches(random):
    text = damaged(random, "TRT-8601-EntropyCalibration2\ninput:0: 3c00f9f4\r\n(Layer* 3) [Conv]: 3f800000\nz: 0\n")
    data = text.encode(random.choice(["utf-8", "utf-8", "utf-16"]))
    Path("cache").write_bytes(data[: random.choice([None, None, random.randint(0, len(data))])])
    with contextlib.suppress(tp.LayoutError):
        for name, scale in read_calibration_cache("cache").items():
            digits = struct.pack(">f", scale).hex().lstrip("0")
            assert scale >= 0 and re.search(rf"{re.escape(name)}\s*:\s*0*(?i:{digits})", text)


def exported_outputs(random):
    lists = ["1, -nan, inf, 2.5e-3", 'a, ", ], \n', "Final shape is 1x2 reported by the output allocator.\n1, 2"]
    text = damaged(random, *(f'[{{"name": "y", "dimensions": "2x2", "values": [ {values} ]}}]' for values in lists))
    Path("out.json").write_text(text, encoding="utf-8")
    with contextlib.suppress(tp.LayoutError):
        assert all(values.dtype.kind in "biuf" for values in read_exported_outputs("out.json").values())


def capsules(random):
    """No consumer can tell a wild pointer from a good one, so the views are checked but never read."""
    rank = random.randint(0, 3)
    choices = {
        "shape": [None, [random.choice(EDGES) for _ in range(rank)]],
        "strides": [None, [random.choice(EDGES) for _ in range(rank)]],
        "ndim": [-1, 0, 65, 2**31 - 1],
        "data": [None, 1, 2**64 - 1],
        "byte_offset": [1, 2**63, 2**64 - 1],
        "bits": [0, 1, 4, 8, 16, 128, 255],
        "lanes": [0, 2],
        "device_type": [-1, 0, 2, 3, 13],
        "version": [None, 0, 2],
        "flags": [1, 2, 4, 2**64 - 1],
    }
    fields = {name: random.choice(choices[name]) for name in random.sample(list(choices), random.randint(0, 3))}
    producer = Producer(np.zeros((2,) * rank, np.int16), random.choice([0, 0, 2, 4, random.randint(0, 255)]), **fields)
    with contextlib.suppress(tp.LayoutError):
        view = as_array(producer)
        reaches = [(size - 1) * stride for size, stride in zip(view.shape, view.strides, strict=True) if view.size]
        assert view.ctypes.data + sum(min(reach, 0) for reach in reaches) > 0
        assert view.ctypes.data + sum(max(reach, 0) for reach in reaches) < 2**64
        assert producer.deleted == 0
        del view
    if not producer.deleted:
        gc.collect()
    assert producer.is_settled()


def cudla_descriptors(random):
    fields = {"n": 1, "c": 4, "h": 2, "w": 16, "dataFormat": random.randint(1, 3), "dataType": 4, "size": 128}
    fields |= {name: random.choice(EDGES) for name in random.sample(list(fields), random.randint(0, 2))}
    with contextlib.suppress(tp.LayoutError):
        stride = [random.choice([0, 64, random.choice(EDGES)]) for _ in range(random.randint(2, 8))]
        assert layout_from_cudla(fields | {"stride": stride}).nbytes == fields["size"]


def assert_ends_cleanly(words):
    result = run(words)
    assert result.status in (0, 1, 2) and bool(result.err) == (result.status == 2), result
    assert not list(Path().glob(".tensorpack*"))


def npy_headers(random):
    header = damaged(random, "{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3, 1), }").encode()
    body = bytes(random.choice([0, 12, 12, 12]))
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + struct.pack("<H", len(header) % 65536) + header + body)
    assert_ends_cleanly(["pack", "x.npy", "-f", "chw", "-o", "y"])


def command_lines(random):
    """One value is damaged at a time. Only commands that write no file get sizes, so that none can fill the disk."""
    saved = io.BytesIO()
    np.save(saved, np.ones((1, 3, 2, 2), np.float32))
    Path("x.npy").write_bytes(saved.getvalue())
    Path("raw").write_bytes(bytes(16))
    lines = [
        "info ~fp16:chw16 --shape ~1x3x4x4 --pitch ~H=256 --dla ~orin --svg",
        "info ~NCHW8c --shape ~1x3x4x4 --dtype ~bf16",
        "info ~fp16:fractal_z --shape ~1x3x4x4 --c0 ~8 --json",
        "info ~nv12 --size ~4x4 --align ~16x2 --batch ~2",
        "pack x.npy -f chw4 --dtype ~int8 --axes ~NCHW --mean ~1,2,3 --scale ~0.5 --zero-point ~1 --threads ~1 -o y",
        "unpack raw -f ~int8:chw4 --shape ~1x3x2x2 --axes ~HWC --to-dtype ~fp16 --scale ~2 --channel-axis ~1 -o y",
        "identify raw --shape ~1x3x2x2 --dtype ~int8",
        "compare raw x.npy -f ~chw4 --dtype ~int8 --shape ~1x3x2x2 --atol ~0.5 --scale ~2",
    ]
    words = random.choice(lines).split()
    at = random.choice([position for position, word in enumerate(words) if word[0] == "~"])
    words = [word.lstrip("~") for word in words]
    words[at] = damaged(random, words[at]).replace("\0", "")  # no argument can hold a NUL
    assert_ends_cleanly(words)


TARGETS = [notation, shapes, dump_names, calibration_caches, exported_outputs, capsules, cudla_descriptors]
TARGETS += [npy_headers, command_lines, native_calls, resize_calls]


def run_case(target, seed, case):
    try:
        target(random.Random(f"{target.__name__} {seed} {case}"))
    except Exception as error:
        raise AssertionError(f"Repeat with: --only {target.__name__} --seed {seed} --first {case}") from error


@pytest.mark.parametrize("target", TARGETS)
def test_damaged_input(target, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for case in range(40 if target in (native_calls, resize_calls) else 150):
        run_case(target, request.config.getoption("seed"), case)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, shared equally by the targets")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=[target.__name__ for target in TARGETS])
    parser.add_argument("--first", type=int, default=0, help="the case to start at")
    arguments = parser.parse_args()
    targets = [target for target in TARGETS if arguments.only in (None, target.__name__)]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for target in targets:
            deadline = time.process_time() + arguments.seconds / len(targets)
            for case in itertools.count(arguments.first):
                run_case(target, arguments.seed, case)
                if time.process_time() > deadline:
                    break
            print(f"{target.__name__}: {case - arguments.first + 1} cases passed", flush=True)


if __name__ == "__main__":
    main()
