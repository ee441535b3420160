"""No result depends on the floating-point mode of any thread, now or earlier."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.float_modes import MODES, float_mode
from support.processes import run_python
from tensorpack import _cache as cache
from tensorpack import ascend, ggml


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("size", [64, 1 << 18])
def test_kernels_and_their_tables(tier, rng, mode, size):
    x, pixels = rng.standard_normal(size, "float32"), rng.integers(0, 256, size, "uint8")
    tiny = x * np.float32(1e-39)
    for source, options, expected in (
        (tiny, {"dtype": "float32", "std": 3}, tiny / np.float32(3)),
        (tiny, {"dtype": "int8", "scale": 1e-40}, np.rint(tiny / np.float32(1e-40)).astype("int8")),
        (x, {"dtype": "float16", "mean": 0.1}, (x - np.float32(0.1)).astype("float16")),
        (pixels, {"dtype": "float32", "mean": 0.7, "std": 58.395}, (pixels - np.float32(0.7)) / np.float32(58.395)),
    ):
        cache.clear()
        with float_mode(mode):
            first = tp.pack(source, "linear", threads=2, **options)
        assert_same(first, expected)
        assert_same(tp.pack(source, "linear", threads=2, **options), expected)


@pytest.mark.parametrize("mode", MODES)
def test_ggml(rng, mode):
    x = rng.standard_normal((4, 256), "float32")
    with float_mode(mode):
        blocks = ggml.quantize(x, "q4_K")
        values = ggml.dequantize(blocks, "q4_K", dtype="float16")
    assert_same(blocks, ggml.quantize(x, "q4_K"))
    assert_same(values, ggml.dequantize(blocks, "q4_K", dtype="float16"))


def test_compare_sees_denormals():
    x, zeros = np.full(4, 1e-40, "float32"), np.zeros(4, "int8")
    with float_mode("flush"):
        result = tp.compare(zeros, tp.Layout("linear", (4,), "int8"), x)
    assert result.count == 4


@pytest.mark.parametrize("mode", MODES)
def test_aipp(mode):
    # Just either side of a tie between two float16 values, where the rounding to float32 decides.
    ties = {"var_reci_chn_0": 1 + 2**-11 + 2**-40, "var_reci_chn_1": 1 + 3 * 2**-11 - 2**-40}
    config = ascend.AippConfig(aipp_mode="static", input_format="RGB888_U8", **ties)
    frame = np.arange(48, dtype="uint8")
    expected = ascend.preprocess(frame, config, size=(4, 4))
    cache.clear()
    with float_mode(mode):
        result = ascend.preprocess(frame, config, size=(4, 4))
    assert_same(result, expected)


def test_a_plan_keeps_a_denormal_option_and_a_refusal_restores_the_mode():
    std = np.float32(1e-40)
    x = np.full(4, std)
    with float_mode("flush"):
        plan = tp.plan(x, "linear", dtype="float32", std=std)
        with refused("other than zero"):
            tp.pack(x, "linear", dtype="float32", std=0)
    assert pickle.loads(pickle.dumps(plan))(x).tolist() == [1] * 4


@pytest.mark.native
def test_workers_do_not_keep_the_mode_that_they_were_started_in():
    with float_mode("flush"):  # skips where it cannot be set
        pass
    code = f"""
        import sys
        sys.path.append({str(Path(__file__).parents[1])!r})
        import numpy as np, tensorpack as tp
        from support.float_modes import float_mode

        x = np.full(1 << 22, 1e-40, "float32")
        with float_mode("flush"):
            tp.pack(x, "linear", dtype="float32", mean=0, threads=4)
        print(sum(np.count_nonzero(tp.pack(x, "linear", dtype="float32", mean=0, threads=4) != x) for _ in range(5)))
    """
    assert run_python(code) == "0"
