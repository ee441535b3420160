"""Calls that could run but seldom mean what they say: each is refused, and each piece of advice is followed."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.layouts import vendor_pack

FRAME = (np.arange(16 * 24 * 3) % 251).astype("uint8").reshape(16, 24, 3)
PLANAR = FRAME.transpose(2, 0, 1)[None].copy()
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


@pytest.mark.parametrize("shape", [(16, 24, 3), (2, 16, 16, 4)])
@pytest.mark.parametrize("verb", [tp.pack, tp.plan])
def test_a_picture_needs_its_axes(verb, shape):
    x, axes = np.resize(FRAME, shape), "NHWC"[-len(shape) :]
    assert_same(tp.pack(x, "hwc", axes=axes), x)
    assert_same(tp.pack(x, tp.Layout("hwc", shape, "uint8")), vendor_pack(x, "HWC"))
    for format in ("hwc", "chw4", tp.Format("CHW8c")):
        with refused(f'axes="{axes}".*Layout'):
            verb(x, format, strict=False)


def test_other_arrays_need_none():
    assert_same(tp.pack(FRAME, "linear"), FRAME)
    for x in (FRAME[:15], FRAME[:, :15], FRAME[..., :2], FRAME.astype("float32")):
        assert_same(tp.pack(x, "hwc"), vendor_pack(x, "HWC"))


@pytest.mark.parametrize("batch", [1, 2])
@pytest.mark.parametrize("format", ["bgr", "bgrx", "nv12", "i420", "nv16", "yuyv", "yuv400_u8"])
def test_an_image_with_height_and_width_swapped(format, batch):
    right, wrong = tp.ImageLayout(format, 16, 24, batch=batch), tp.ImageLayout(format, 24, 16, batch=batch)
    stored, to_planar = np.resize(FRAME, right.storage_shape), tp.plan(wrong, "linear")
    pixels = to_planar(stored.reshape(-1))
    for buffer in (stored, stored.squeeze(), stored.reshape(*stored.shape[:2], -1)):
        assert_same(tp.unpack(buffer, right), tp.unpack(buffer.tobytes(), right))
        assert_same(to_planar(buffer.reshape(wrong.storage_shape).squeeze()), pixels)
        for source in (buffer, buffer, memoryview(buffer)):
            with refused("swapped.*with 16, 24"):
                to_planar(source)
        with refused("swapped", out=(out := buffer.copy())):
            tp.pack(pixels, wrong, out=out)


@pytest.mark.parametrize("size", [(1, 5), (5, 1), (3, 5), (5, 3), (4, 4)])
def test_small_images_are_not_taken_for_swapped(size):
    x = np.resize(FRAME, (*size, 3))
    assert_same(tp.unpack(x, tp.ImageLayout("rgb888_u8", *size), axes="HWC"), x)


@pytest.mark.parametrize("format", ["linear", "hwc", "hwc8", "chw16"])
def test_a_tensor_with_height_and_width_swapped(format):
    right, wrong = (tp.Layout(format, (1, 3, *size), "float16", strict=False) for size in ((16, 24), (24, 16)))
    packed = tp.pack(PLANAR, right)
    values = tp.unpack(packed.reshape(-1), wrong)
    for buffer in (packed, packed[0], packed.view("uint8")):
        assert_same(tp.unpack(buffer, right), PLANAR.astype("float16"))
        with refused("swapped.*with 16, 24"):
            tp.unpack(buffer, wrong)
        with refused("swapped", out=(out := buffer.copy())):
            tp.pack(values, wrong, out=out)


def by_each_verb(dtype):
    source, target = tp.Layout("linear", PLANAR.shape, "uint8"), tp.Layout("linear", PLANAR.shape, dtype)
    return (
        lambda **options: tp.pack(PLANAR, "linear", dtype=dtype, **options),
        lambda **options: tp.pack(PLANAR, target, **options),
        lambda **options: tp.repack(PLANAR, source, target, **options),
        lambda **options: tp.repack(FRAME, tp.ImageLayout("rgb888_u8", 16, 24), target, **options),
        lambda **options: tp.plan(PLANAR, target, **options)(PLANAR),
        lambda **options: tp.plan(source, target, **options)(PLANAR),
    )


@pytest.mark.parametrize("call", by_each_verb("float32"))
def test_a_std_for_pixels_from_0_to_1(call):
    mean, std = (each.astype("float32")[:, None, None] for each in (MEAN, STD))
    assert_same(call(mean=MEAN, std=STD, strict=False), (PLANAR - mean) / std)
    assert np.allclose(call(mean=MEAN * 255, std=STD * 255), (PLANAR / 255 - mean) / std, atol=1e-5)
    assert_same(call(std=[0.5, 1, 0.5])[:, 1], PLANAR[:, 1].astype("float32"))
    with refused("by 255.*strict=False"):
        call(mean=MEAN, std=STD)


@pytest.mark.parametrize("call", by_each_verb("int8"))
def test_a_scale_for_pixels_from_0_to_1(call):
    x, scale = PLANAR.astype("float32"), np.float32(0.0079)
    assert_same(call(scale=scale, strict=False), np.rint(x / scale).clip(max=127).astype("int8"))
    assert_same(call(scale=scale, std=255), np.rint(x / 255 / scale).astype("int8"))
    with refused("254 of the 256.*std=255.*strict=False"):
        call(scale=scale)


def test_source_scale_says_that_the_bytes_are_no_pixels():
    source = tp.Layout("linear", PLANAR.shape, "uint8")
    result = tp.repack(PLANAR, source, "linear", dtype="float32", source_scale=1, std=0.5)
    assert_same(result, PLANAR * np.float32(2))


def test_the_saturation_limit_is_three_quarters(rng):
    x, outcomes = np.arange(256, dtype="uint8"), set()
    for _ in range(300):
        options = {"mean": rng.uniform(-50, 300), "std": rng.choice([-2, 1, 3]), "scale": rng.uniform(0.03, 0.5)}
        zero_point = int(rng.integers(-128, 128))
        steps = np.rint((x - options["mean"]) / options["std"] / options["scale"]) + zero_point
        try:
            was_refused = tp.pack(x, "linear", dtype="int8", zero_point=zero_point, **options) is None
        except tp.LayoutError:
            was_refused = True
        assert was_refused == (np.count_nonzero((steps < -128) | (steps > 127)) > 192)
        outcomes.add(was_refused)
    assert outcomes == {False, True}
    for dtype in ("uint8", "int4", "fp8", "fp4"):
        with refused("saturate"):
            tp.pack(PLANAR, "linear", dtype=dtype, scale=[1000, 0.0079, 1000])


@pytest.mark.parametrize("region", [np.s_[0:10, 0:20], np.s_[:10], np.s_[:, 4:20], np.s_[-10:, -20:], np.s_[5:, 5:]])
def test_a_region_that_forgets_the_first_axes(region):
    layout, parts = tp.ImageLayout("rgb888_u8", 16, 24), np.index_exp[region]
    for meant in ((..., *parts), (*parts, ...)):
        assert_same(tp.unpack(FRAME, layout, region=meant), PLANAR[meant])
    with refused(r"put \.\.\. first.*put \.\.\. last"):
        tp.unpack(FRAME, layout, region=region)
    with refused("past the end"):
        tp.plan(layout, "linear", region=region)


def test_rounding_float64_is_left_to_numpy():
    x = np.array([123456789.0, 2.5000000001])
    with refused("needs scale") as caught:
        tp.pack(x, "linear", dtype="int32")
    assert "scale=1" not in str(caught.value)
    rounded = eval(str(caught.value).rpartition(": ")[2].rstrip("."))
    assert tp.pack(rounded, "linear", dtype="int32").tolist() == [123456789, 3]


def test_a_buffer_of_a_type_that_its_format_lacks():
    packed = tp.pack(PLANAR, "hwc8", dtype="float16").view("uint16")
    with refused(r'Layout of that type and buffer.view\("uint8"\)'):
        tp.unpack(packed, "hwc8", PLANAR.shape)
    assert (tp.unpack(packed.view("uint8"), tp.Layout("hwc8", PLANAR.shape, "float16")) == PLANAR).all()


@pytest.mark.parametrize(("word", "meant"), [("kNCHW", "LINEAR"), ("kNHWC", "HWC")])
def test_a_plain_order_is_not_taken_for_a_blocked_one(word, meant):
    with refused(rf"Did you mean {meant}\?"):
        tp.pack(PLANAR, word)
