"""`plan`, and the cache of plans behind the verbs."""

import enum
import gc
import pickle
import re
import sys

import ml_dtypes
import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from support.layouts import vendor_pack
from support.numerics import decode, encode
from support.processes import run_python
from support.samples import byte_swapped, random_bits

X = np.linspace(-90, 90, 2 * 3 * 4 * 5, dtype=np.float32).reshape(2, 3, 4, 5)


def run(source, plan, out):
    return plan(source, out=out)


def test_a_plan_from_an_array_follows_pack(tier, rng):
    options = {"mean": (1, 2, 3), "std": 50, "scale": 0.02}
    frames = [random_bits(rng, (9, 70, 4), "uint8")[..., 2::-1] for _ in range(3)]
    plan = tp.plan(frames[0], "dla_hwc4", axes="HWC", dtype="int8", dla="xavier", **options)
    assert isinstance(plan, tp.Plan)
    for frame in frames:
        expected = vendor_pack(encode(frame.transpose(2, 0, 1), "int8", **options), "DLA_HWC4", "xavier")
        assert_same(plan(frame), expected)
        check(run, frame, plan, expected=expected)


def test_a_plan_from_a_layout_follows_repack(tier, rng):
    q, region = random_bits(rng, (2, 70, 4, 5), "int8"), np.s_[1:, ::-3, :, 1:]
    plan = tp.plan(tp.Layout("chw32", q.shape, "int8"), "hwc8", region=region, dtype="float16", source_scale=0.1)
    packed, expected = vendor_pack(q, "CHW32"), vendor_pack(decode(q[region], "float16", scale=0.1), "HWC8")
    assert_same(plan(packed.tobytes()), expected)
    check(run, packed, plan, expected=expected)


@pytest.mark.parametrize(
    "other", [X[:1], X.reshape(2, 3, 5, 4), X[..., ::-1], np.asfortranarray(X), X.view(np.int32), byte_swapped(X)]
)
def test_later_arrays_must_match_the_example(other):
    plan = tp.plan(X, "chw32")
    with refused(out=(out := plan(X))):
        plan(other, out=out)


def test_a_plan_checks_out_on_every_call():
    plan, x = tp.plan(X, "linear"), X.copy()
    with refused("overlap", out=x):
        plan(x, out=x)
    with refused(error=tp.BufferSizeError, out=(short := np.empty(X.size - 1, np.float32))):
        plan(X, out=short)
    with refused("read-only|writable"):
        plan(X, out=bytes(X.nbytes))


@pytest.mark.parametrize("options", [{"scale": -1, "dtype": "int8"}, {"threads": 0}, {"axes": "NCHH"}], ids=str)
def test_a_bad_option_is_refused_when_planning(options):
    with refused(next(iter(options))):
        tp.plan(X, "chw32", **options)


def test_an_option_of_the_other_verb_is_refused():
    with pytest.raises((TypeError, tp.LayoutError), match="region"):
        tp.plan(X, "chw32", region=np.s_[:1, :, :, :])
    with pytest.raises((TypeError, tp.LayoutError), match="axes"):
        tp.plan(tp.Layout("hwc", X.shape, X.dtype), "chw32", axes="NHWC")


def kernels_and_tiers(text):
    return re.findall(r"^  (\w+) \[(\w+)\]", text, re.MULTILINE)


def test_explain_names_each_boxs_kernel_and_tier(tier):
    text = tp.plan(np.empty((1, 70, 32, 32), np.int8), "chw32").explain()
    assert ("transpose", tier) in kernels_and_tiers(text)
    text = tp.plan(np.empty((1, 70, 5, 5), np.int8), "chw32").explain()  # AVX-512 leaves this to a weaker tier
    assert ("transpose", "avx2" if tier == "avx512" else tier) in kernels_and_tiers(text)
    assert kernels_and_tiers(tp.plan(tp.Layout("hwc", (1, 3, 32, 32), "uint8"), "linear").explain()) == [
        ("deinterleave", tier)
    ]


def test_a_plan_keeps_the_values_that_it_was_given():
    scale = np.float32([1, 2, 3])
    plan = tp.plan(X, "linear", dtype="int8", scale=scale)
    scale[:] = 9
    tp.pack(X, "linear", dtype="int8", scale=scale)
    for same in (plan, pickle.loads(pickle.dumps(plan))):
        assert_same(same(X), encode(X, "int8", scale=[1, 2, 3]))


def test_a_pickled_plan_holds_no_data_and_keeps_its_strides(rng):
    x = random_bits(rng, (30, 100, 100), "int8")[::-1, :, ::2]
    data = pickle.dumps(tp.plan(x, tp.Format("CHW4c", align={"C": 4})))
    assert len(data) < 2000
    assert pickle.loads(data)(x).tobytes() == vendor_pack(x, "CHW4").tobytes()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_pickled_plan_keeps_the_byte_order_of_its_source(dtype):
    x = X.astype(dtype)
    plan = pickle.loads(pickle.dumps(tp.plan(byte_swapped(x), "hwc8", strict=False)))
    assert plan(byte_swapped(x)).tobytes() == vendor_pack(x, "HWC8").tobytes()


def test_a_plan_is_unpickled_for_the_tier_of_its_new_process():
    plan = tp.plan(tp.Layout("linear", X.shape, X.dtype), "chw4", dtype="int8", scale=[1, 2, 3])
    code = f"""
        import pickle
        plan = pickle.loads({pickle.dumps(plan)!r})
        assert "[portable]" in plan.explain() and "[avx" not in plan.explain() and "[neon" not in plan.explain()
        print(plan({X.tobytes()!r}).tobytes().hex())
    """
    expected = vendor_pack(encode(X, "int8", scale=[1, 2, 3]), "CHW4")
    assert run_python(code, TENSORPACK_ISA="portable") == expected.tobytes().hex()


def test_values_that_compare_equal_are_not_confused():
    half = X.astype(np.float16)
    foreign = enum.IntEnum("TensorFormat", {"HWC8": 1})
    for _ in range(2):
        assert_same(tp.pack(half, 1), vendor_pack(half, "CHW2"))
        assert_same(tp.pack(half, foreign.HWC8), vendor_pack(half, "HWC8"))
        assert_same(tp.pack(half, tp.TensorFormat.CHW2), vendor_pack(half, "CHW2"))
    for wrong in (True, 1.0):
        with refused():
            tp.pack(half, wrong)


def test_equal_shapes_and_regions_of_the_wrong_type_are_refused():
    tp.unpack(X, "linear", (2, 3, 4, 5))
    tp.unpack(X, "linear", X.shape, region=np.s_[1:, :, :, :])
    with refused("shape"):
        tp.unpack(X, "linear", (2, 3.0, 4, 5))
    with refused("region"):
        tp.unpack(X, "linear", X.shape, region=np.s_[1.0:, :, :, :])


def test_foreign_dtypes_with_equal_values_are_not_confused():
    for name, dtype in (("HALF", np.float16), ("FLOAT", np.float32)):
        assert_same(tp.pack(X, "linear", dtype=enum.IntEnum("DataType", {name: 1})[name]), X.astype(dtype))


@pytest.mark.parametrize("wrap", [float, lambda value: (value,) * 3, lambda value: [value] * 3, np.float32])
def test_the_two_zeros_are_different_means(wrap):
    x = np.full((3, 2, 2), -0.0, np.float32)
    for mean in (0.0, -0.0, 0.0):
        assert_same(tp.pack(x, "linear", dtype="float32", mean=wrap(mean)), x - np.float32(mean))


@pytest.mark.parametrize("make", [list, np.float32, np.float64])
def test_an_option_changed_in_place_takes_effect(make):
    pixels, std = X.astype(np.int8).view(np.uint8), make([1, 2, 3])
    for value in (3, 7, 0.1):
        std[1] = value
        assert_same(tp.pack(pixels, "linear", dtype="float16", std=std), encode(pixels, "float16", std=std))


def test_option_arrays_with_the_same_bytes_are_not_confused():
    for mean in (np.int32([1, 2, 3]), np.int32([1, 2, 3]).view(np.float32), np.int32([1, 2, 3]).view(">i4")):
        assert_same(tp.pack(X, "linear", dtype="float32", mean=mean), encode(X, "float32", mean=mean))


def test_a_shape_changed_in_place_takes_effect():
    shape = [2, 3, 4, 5]
    tp.unpack(X, "linear", shape)
    shape.reverse()
    assert tp.unpack(X, "linear", shape).shape == (5, 4, 3, 2)


def test_calls_that_differ_in_one_argument_get_their_own_plans():
    q = X.astype(np.int8)[..., :3]
    for _ in range(2):
        for dla in (None, "orin", "xavier"):
            assert_same(tp.pack(q, "chw4", dla=dla), vendor_pack(q, "CHW4", dla))
        for x in (X, byte_swapped(X), X.view(np.int32), X[::-1]):
            assert_same(tp.pack(x, "hwc", strict=False), vendor_pack(x, "HWC"))
        with refused("strict=False"):
            tp.pack(X.view(np.int32), "hwc")
        for option in ("mean", "std"):
            assert_same(tp.pack(X, "linear", dtype="float32", **{option: 3}), encode(X, "float32", **{option: 3}))


def test_nothing_keeps_the_callers_arrays_alive():
    x, out, scale = X.copy(), np.empty(X.shape, np.int8), np.float32([1, 2, 3])
    before = [sys.getrefcount(array) for array in (x, out, scale)]
    tp.pack(x, "linear", dtype="int8", scale=scale, out=out)
    plan = tp.plan(x, "linear", dtype="int8", scale=scale)
    plan(x, out=out)
    assert [sys.getrefcount(array) for array in (x, out, scale)] == before


@pytest.mark.native
@pytest.mark.parametrize("changing", ["shape", "scale"])
def test_the_cache_is_bounded(changing):
    row = np.zeros(8000, np.float32)

    def blocks_after(numbers):
        for number in numbers:
            if changing == "shape":
                tp.pack(row[:number], "linear")
            else:
                tp.pack(row[:8], "linear", dtype="int8", scale=number)
        gc.collect()
        return sys.getallocatedblocks()

    # A cache that empties itself when full is as good as one that evicts, so compare the peaks.
    levels = [blocks_after(range(first, first + 250)) for first in range(1, 8000, 250)]
    assert max(levels[16:]) - max(levels[:16]) < 4000
