"""No benchmark case or neighbour falls back to a portable or general strided kernel where there is SIMD."""

import numpy as np
import pytest

import tensorpack as tp
from by_hand import with_numpy
from cases import CONVERT, LAYOUT
from support.checks import assert_fast
from support.neighbours import NEIGHBOURS
from workload import Workload

SIMD_TYPES = ("uint8", "int8", "float16", "bfloat16", "float32", "fp8")


@pytest.mark.parametrize("case", [*LAYOUT, *CONVERT], ids=str)
def test_benchmark_cases(simd_tier, case):
    assert_fast(Workload(case).plan())


@pytest.mark.native
@pytest.mark.parametrize("case", [*LAYOUT, *CONVERT], ids=str)
def test_benchmark_cases_give_numpys_bytes(tier, case):
    work = Workload(case)
    expected = work.result_of(with_numpy(work))
    assert work.result_of(work.ours(), garbage=85).tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours(simd_tier, name):
    arguments, dtype, shape, _ = NEIGHBOURS[name]
    layout = tp.Layout(tp.Format(**arguments), shape, dtype)
    assert_fast(tp.plan(np.empty(shape, dtype), layout))
    assert_fast(tp.plan(layout, "linear"))


@pytest.mark.parametrize("name", ["linear", "hwc", "hwc8", "chw2", "chw4", "chw16", "chw32", "dla_hwc4", "dla_linear"])
@pytest.mark.parametrize("options", [{}, {"dtype": "fp16", "std": 255}, {"dtype": "int8", "scale": (1, 2, 3)}], ids=str)
def test_sliced_frames(simd_tier, name, options):
    bgr, bgrx = np.empty((480, 640, 3), np.uint8), np.empty((480, 640, 4), np.uint8)
    for frame in (bgr, bgr[..., ::-1], bgr[10:310, 21:321, ::-1], bgrx[..., 2::-1], bgrx[10:310, 21:321, :3]):
        assert_fast(tp.plan(frame, name, axes="HWC", strict=False, **options))


@pytest.mark.parametrize("source", SIMD_TYPES)
@pytest.mark.parametrize("target", SIMD_TYPES)
def test_conversions_among_the_common_types(simd_tier, source, target):
    options = {"scale": 0.1} if "int" in target else {}
    options |= {"source_scale": 0.2} if source in ("int8", "fp8") else {}
    layout = tp.Layout("linear", (1, 64, 56, 56), source)
    assert_fast(tp.plan(layout, "chw32", dtype=target, strict=False, **options))


def test_a_slow_plan_is_noticed():
    with pytest.raises(AssertionError, match=r"strided|portable"):
        assert_fast(tp.plan(np.empty((40, 700, 1100), np.int64)[::3, ::7, ::11], "linear", dtype="float64"))
