"""What a call and an import cost in memory and modules, and tensors over 4 GiB."""

import os
import sys

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.layouts import vendor_pack
from support.processes import run_python
from support.samples import random_bits

needs_12_gib = pytest.mark.skipif(
    os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 12 << 30, reason="needs 12 GiB of memory"
)


def test_slow_and_optional_modules_are_imported_on_first_use():
    code = """
        import sys
        import numpy as np
        import tensorpack as tp

        x = np.ones((1, 3, 8, 8), np.float32)
        tp.unpack(tp.pack(x, "chw32", dtype="int8", scale=0.1), "chw32", x.shape, dtype="fp16", scale=0.1)
        tp.pack(x, "hwc16", dtype="float16")
        print(sorted({"ml_dtypes", "torch", "cv2", "tensorrt", "PIL"} & set(sys.modules)))
        print(tp.pack(x, "chw2", dtype="bf16").dtype)
    """
    assert run_python(code).splitlines() == ["[]", "bfloat16"]


@pytest.mark.native
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
@pytest.mark.parametrize(
    "call",
    [
        "tp.pack(floats, 'chw32', out=out)",
        "tp.pack(floats.view('>f4')[::-1, :, ::-1], 'hwc', out=out)",
        "tp.pack(floats, 'chw4', dtype='int8', mean=1, scale=np.arange(1, shape[1] + 1), out=out[: out.size // 4])",
        "tp.pack(floats, 'linear', dtype='int4', scale=2, out=out[: out.size // 8])",
        "tp.pack(floats.view('i4'), 'chw32', dtype='int8', out=out[: out.size // 4])",
        "tp.unpack(floats, 'chw32', shape, region=np.s_[:, ::-1, :, :], out=out.view('f4').reshape(shape))",
        "tp.repack(floats, tp.Layout(tp.Format('NCHW3c'), shape, 'f4'), 'chw32', out=out)",
    ],
)
def test_a_call_needs_under_a_mebibyte_beyond_its_result(call):
    code = f"""
        import re
        import numpy as np
        import tensorpack as tp

        def peak_kib():
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])

        def growth_kib(shape):
            floats = np.full(shape, 0, np.float32)
            out = np.full(floats.nbytes, 1, np.uint8)
            before = peak_kib()
            {call}
            return peak_kib() - before

        growth_kib((2, 96, 8, 8))  # loads the code
        print(growth_kib((2, 96, 400, 300)))
    """
    assert int(run_python(code, TENSORPACK_NUM_THREADS="1")) < 1024


@pytest.mark.native
@needs_12_gib
def test_offsets_beyond_4_gib(rng):
    """Batch items are overlapping windows of one array, so that each differs and only the packed side is large."""
    shape = (131, 33, 512, 1024)
    windows = np.lib.stride_tricks.as_strided(random_bits(rng, (2**25,), "int8"), shape, (1, 2**19, 2**10, 1))
    packed = tp.pack(windows, "chw32")
    assert packed.nbytes > 2**32
    for item in (0, 64, 127, 128, 130):
        assert_same(packed[item, :, ::73], vendor_pack(windows[item, :, ::73], "CHW32"))
    region = np.s_[::-13, :, -3:, :]
    assert_same(tp.unpack(packed, "chw32", shape, region=region), windows[region])
    assert_same(tp.unpack(packed, "chw32", shape, region=region, scale=2), windows[region] * np.float32(2))
    # Strides beyond 4 GiB, on the plain side.
    ends = packed[::-130, 0, :2]
    assert_same(tp.pack(ends, "hwc16"), vendor_pack(ends, "HWC16"))


@pytest.mark.native
@needs_12_gib
def test_one_axis_of_over_4_billion_elements():
    x = np.zeros((1, 1, 2**32 + 77), np.uint8)
    marks = [0, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**32 + 76]
    x[0, 0, marks] = range(1, 7)
    packed = tp.pack(x, "hwc").reshape(-1)
    assert packed[marks].tolist() == [1, 2, 3, 4, 5, 6]
    assert np.count_nonzero(packed) == 6
