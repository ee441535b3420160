"""Paths of the SIMD kernels that only certain strides, addresses and channel counts lead to."""

import re

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check
from support.guards import Guarded
from support.layouts import vendor_pack
from support.samples import random_bits
from tensorpack._native.plan.planner import DETOURS

ONE_OF_EACH_SIZE = ("int8", "float16", "float32", "int64")
LINE = 64


@pytest.fixture
def streaming(tier, policy):
    """Makes small tensors take the path of huge ones."""
    policy(huge_from=0)


@pytest.fixture
def streaming_through_scratch(streaming, policy):
    """As a tier does that has no kernel of its own for the shape."""
    policy(detour=DETOURS["bulk if huge"])


@pytest.fixture
def streaming_directly(streaming, policy):
    """As the last step of a conversion does, whatever its shape."""
    policy(detour=DETOURS["never"])


def check_at_every_alignment(plan, source, expected, kernel="transpose_(streaming|lines)"):
    assert re.search(kernel, plan.explain())
    source = Guarded(source).holding(source)
    for gap in range(LINE):
        out = Guarded(expected, "start", gap)
        assert_same(plan(source, out=out.array), expected)
        out.assert_nothing_else_written()


def check_both_ways(x, name):
    packed = vendor_pack(x, name)
    check(tp.pack, x, name, expected=packed, strict=False)
    check(tp.unpack, packed, name, x.shape, expected=x, strict=False)


def test_only_huge_tensors_are_streamed():
    def explained(batch):
        return tp.plan(tp.Layout("linear", (batch, 64, 128, 128), "int8"), "chw32").explain()

    assert re.search(r" transpose(_fetching)? \[", explained(7))
    assert re.search("transpose_(streaming|lines)", explained(8))


@pytest.mark.usefixtures("streaming_directly")
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("row_bytes", [96, 128, 200, 384, 448, 2048])
@pytest.mark.parametrize("rows", [19, 67])
def test_streaming_into_long_rows(dtype, row_bytes, rows, rng):
    x = random_bits(rng, (row_bytes // np.dtype(dtype).itemsize, 1, rows), dtype)
    check_at_every_alignment(tp.plan(x, "hwc", strict=False), x, vendor_pack(x, "HWC"))


@pytest.mark.usefixtures("streaming_directly")
@pytest.mark.parametrize(
    ("name", "dtype"), [("CHW32", "int8"), ("CHW16", "float16"), ("CHW32", "float16"), ("CHW16", "float32")]
)
@pytest.mark.parametrize("channels", [13, 32, 36, 57])
def test_streaming_one_vector_per_pixel(name, dtype, channels, rng):
    x = random_bits(rng, (channels, 23, 49), dtype)
    check_at_every_alignment(tp.plan(x, name, strict=False), x, vendor_pack(x, name))


@pytest.mark.usefixtures("streaming_directly")
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("name", ["CHW32", "HWC"])
def test_streaming_into_planes(name, dtype, rng):
    x = random_bits(rng, (2, 45, 7, 64), dtype)
    layout = tp.Layout(name, x.shape, dtype, strict=False)
    check_at_every_alignment(tp.plan(layout, "linear"), vendor_pack(x, name), x)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("name", ["HWC", "HWC8", "CHW16", "CHW32"])
@pytest.mark.parametrize("plane_bytes", [2048, 6144])
def test_planes_that_compete_for_cache_sets(tier, name, dtype, plane_bytes, rng):
    for channels in (7, 11, 32, 70):
        check_both_ways(random_bits(rng, (channels, 1, plane_bytes // np.dtype(dtype).itemsize), dtype), name)


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_pixels_that_compete_for_cache_sets(tier, dtype, rng):
    for pixels in (3, 17, 70):
        check_both_ways(random_bits(rng, (2048 // np.dtype(dtype).itemsize, 1, pixels), dtype), "HWC")


def check_fractal_z(weights):
    filters, channels, *kernel = weights.shape
    block = 32 // weights.itemsize
    padded = np.pad(weights, [(0, -filters % 16), (0, -channels % block), (0, 0), (0, 0)])
    layout = tp.Layout("fractal_z", weights.shape, weights.dtype)
    packed = padded.reshape(len(padded), -1, block, *kernel).transpose(1, 3, 4, 0, 2).reshape(layout.empty().shape)
    check(tp.pack, weights, layout, expected=np.ascontiguousarray(packed))
    check(tp.unpack, np.ascontiguousarray(packed), layout, expected=weights)


@pytest.mark.parametrize("dtype", ["int8", "float16"])
@pytest.mark.parametrize("kernel", [(3, 3), (2, 6), (4, 4), (5, 5), (1, 17), (1, 31), (3, 11), (7, 7)])
@pytest.mark.parametrize("filters", [64, 117, 128])
def test_small_planes_whose_rows_compete_for_cache_sets(tier, dtype, kernel, filters, rng):
    check_fractal_z(random_bits(rng, (filters, 64 // np.dtype(dtype).itemsize, *kernel), dtype))


@pytest.mark.parametrize("channels", [5, 15, 16, 17, 40, 48, 55])
@pytest.mark.parametrize("filters", [8, 9, 63, 128])
def test_small_planes_that_fill_part_of_a_block(tier, channels, filters, rng):
    for kernel in ((4, 4), (5, 5), (7, 7)):
        check_fractal_z(random_bits(rng, (filters, channels, *kernel), "int8"))


@pytest.mark.parametrize("dtype", ["int8", "float16"])
@pytest.mark.parametrize(("pixels", "plane_bytes"), [(127, 2048), (256, 300 * 2), (300, 4096), (1000, 6144)])
def test_dense_pixels_of_every_channel_count_from_spaced_planes(tier, dtype, pixels, plane_bytes, rng):
    for channels in range(9, 67):
        planes = random_bits(rng, (channels, 1, plane_bytes // np.dtype(dtype).itemsize), dtype)
        for x in (planes[..., -pixels:], planes[::-1, :, :pixels]):
            check(tp.pack, x, "hwc", expected=vendor_pack(x, "HWC"), strict=False)


@pytest.mark.parametrize("dtype", ["int8", "float16"])
@pytest.mark.parametrize("plane_bytes", [2048, 4096])
def test_dense_pixels_of_every_channel_count_into_planes_that_compete(tier, dtype, plane_bytes, rng):
    for channels in range(9, 67):
        x = random_bits(rng, (channels, 1, plane_bytes // np.dtype(dtype).itemsize), dtype)
        check(tp.unpack, vendor_pack(x, "HWC"), "hwc", x.shape, expected=x, strict=False)


@pytest.mark.parametrize("channels", [9, 10, 16])
@pytest.mark.parametrize("pixels", [500, 1000, 4096])
def test_many_narrow_channels_whose_planes_share_a_cache_set(tier, channels, pixels, rng):
    x = random_bits(rng, (channels, 1, pixels), "int8")
    planes = np.zeros((channels, 1, 4096), "int8")
    tp.unpack(vendor_pack(x, "HWC"), "hwc", x.shape, out=planes[..., :pixels], strict=False)
    assert_same(planes, np.pad(x, [(0, 0), (0, 0), (0, 4096 - pixels)]))


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize("channels", [3, 5, 7, 9])
def test_dense_pixels_of_odd_channel_counts(tier, channels, dtype, rng):
    for width in (2, 7, 16, 33, 64, 131):
        x = random_bits(rng, (2, channels, 1, width), dtype)
        check_both_ways(x, "HWC")
    pixels = vendor_pack(x, "HWC")
    assert " interleave [" in tp.plan(x, "hwc", strict=False).explain()
    assert " deinterleave [" in tp.plan(tp.Layout("hwc", x.shape, dtype, strict=False), "linear").explain()
    # Channels in reverse, as from BGR to RGB.
    check(tp.pack, x[:, ::-1], "hwc", expected=vendor_pack(x[:, ::-1], "HWC"), strict=False)
    check(tp.unpack, pixels, "hwc", x.shape, region=np.s_[:, ::-1, :, :], expected=x[:, ::-1], strict=False)


@pytest.mark.parametrize("pixels", [1023, 1024, 1025, 1057, 2051])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("name", "dtype"), [("CHW32", "int8"), ("CHW32", "float16"), ("CHW16", "float32")])
def test_a_few_channels_of_many_wide_pixels(tier, name, dtype, channels, pixels, rng):
    check_both_ways(random_bits(rng, (1, channels, 1, pixels), dtype), name)


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize(("name", "dtype"), [("HWC8", "float16"), ("CHW4", "float16"), ("CHW4", "float32")])
def test_streaming_converted_pixels(name, dtype, rng):
    frame = random_bits(rng, (3, 203, 3), "uint8")
    expected = vendor_pack((frame.transpose(2, 0, 1) / np.float32(255)).astype(dtype), name)
    plan = tp.plan(frame, name, axes="HWC", dtype=dtype, std=255, strict=False)
    check_at_every_alignment(plan, frame, expected, "convert_pixels_streaming")


@pytest.mark.usefixtures("streaming_through_scratch")
@pytest.mark.parametrize(
    ("name", "dtype", "channels"), [("HWC", "int8", 300), ("HWC", "int8", 1024), ("HWC8", "float16", 67)]
)
def test_streaming_strip_by_strip(name, dtype, channels, rng):
    x = random_bits(rng, (channels, 23, 61), dtype)
    layout = tp.Layout(name, x.shape, dtype, strict=False)
    check_at_every_alignment(tp.plan(x, layout), x, vendor_pack(x, name), "transpose_relayed")
    if channels * x.itemsize > 256:
        check_at_every_alignment(tp.plan(layout, "linear"), vendor_pack(x, name), x, "transpose_relayed")


@pytest.mark.usefixtures("streaming_through_scratch")
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 17), ("float16", 23), ("float32", 20)])
def test_few_planes_are_streamed_without_a_copy_of_the_source(dtype, channels, rng):
    x = random_bits(rng, (channels, 37, 61), dtype)
    plan = tp.plan(x, "hwc", strict=False)
    assert " copy [" not in plan.explain()
    check_at_every_alignment(plan, x, vendor_pack(x, "HWC"), "transpose_relayed")


@pytest.mark.usefixtures("streaming_through_scratch")
@pytest.mark.parametrize(
    ("name", "dtype", "channels"), [("HWC", "int8", 300), ("HWC8", "float16", 67), ("HWC", "float32", 35)]
)
def test_streaming_out_of_scratch(name, dtype, channels, rng, policy):
    policy(bulk_tile_bytes=64 << 10, most_strip_bytes=0)
    x = random_bits(rng, (channels, 23, 35), dtype)
    packed, layout = vendor_pack(x, name), tp.Layout(name, x.shape, dtype, strict=False)
    check_at_every_alignment(tp.plan(x, layout), x, packed, "copy_streaming")
    check_at_every_alignment(tp.plan(layout, "linear"), packed, x, "copy_streaming")


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("size", [255, 256, 319, 20_001])
def test_streaming_a_plain_copy(size, rng):
    x = random_bits(rng, (1, 1, size), "int8")
    check_at_every_alignment(tp.plan(x, "linear"), x, x, "copy_streaming")


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("width", [1, 7, 31, 32, 33, 63, 65, 96, 200])
def test_streaming_padded_rows(width, rng):
    wider = random_bits(rng, (3, 20, width + 5), "int8")
    for x in (wider[..., :width].copy(), wider[..., :width], wider[:, ::-1, :width], wider[::-1, :17, :width]):
        check_at_every_alignment(tp.plan(x, "dla_linear"), x, vendor_pack(x, "DLA_LINEAR"), "copy_streaming")


@pytest.mark.usefixtures("streaming")
@pytest.mark.parametrize("dtype", ["float16", "float32"])
@pytest.mark.parametrize("width", [520, 523])
def test_streaming_converted_planes(dtype, width, rng):
    x = random_bits(rng, (3, 1, width), "uint8")
    std = np.float32([58.4, 57.1, 255])
    plan = tp.plan(x, "linear", dtype=dtype, std=std)
    check_at_every_alignment(plan, x, (x / std[:, None, None]).astype(dtype), "convert_streaming")


@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
@pytest.mark.parametrize(("pixel_bytes", "padding"), [(32, 0), (64, 0), (64, 32), (192, 0), (192, 8), (448, 0)])
@pytest.mark.parametrize("plane_bytes", [256, 1096, 4096])
@pytest.mark.parametrize("streams", [False, True])
def test_pixels_of_whole_or_half_lines(tier, dtype, pixel_bytes, padding, plane_bytes, streams, rng, request):
    if streams:
        request.getfixturevalue("streaming_directly")
    itemsize = np.dtype(dtype).itemsize
    x = random_bits(rng, ((pixel_bytes - padding) // itemsize, 1, plane_bytes // itemsize), dtype)
    layout = tp.Layout(tp.Format(f"CHW{pixel_bytes // itemsize}c"), x.shape, dtype)
    packed = np.pad(x, [(0, padding // itemsize), (0, 0), (0, 0)]).transpose(1, 2, 0)[None].copy()
    for source, plan, expected in ((x, tp.plan(x, layout), packed), (packed, tp.plan(layout, "linear"), x)):
        for gap in (0, 1, 8, 16, 32, 56):
            out = Guarded(expected, "end", gap)
            assert_same(plan(Guarded(source, "end", 3 * gap % LINE).holding(source), out=out.array), expected)
            out.assert_nothing_else_written()
    check_both_ways(x[::-1], "HWC")


def test_huge_transposes_go_straight_to_memory_in_squares(tier):
    text = tp.plan(tp.Layout("linear", (8, 64, 128, 128), "float32"), "hwc").explain()
    assert ("scratch" not in text) == (tier == "avx512")


@pytest.mark.parametrize("run", [16, 32, 64])
@pytest.mark.parametrize(("rows", "columns"), [(2, 48), (4, 5), (16, 7), (68, 16), (132, 132)])
@pytest.mark.parametrize("streams", [False, True])
def test_runs_that_change_places(tier, run, rows, columns, streams, rng, request):
    if streams:
        request.getfixturevalue("streaming")
    x = random_bits(rng, (rows, columns, run), "int8")
    for view in (x.transpose(1, 0, 2), x[::-1].transpose(1, 0, 2), x.transpose(1, 0, 2).copy().transpose(1, 0, 2)):
        check_at_every_alignment(tp.plan(view, "linear"), view, view.copy(), "copy_streaming" if streams else "copy")
