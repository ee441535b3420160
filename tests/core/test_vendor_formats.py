"""TensorRT's 13 formats against the vendor's index formulas, on every tier."""

import itertools
import json

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check
from support.layouts import VENDOR_DTYPES, VENDOR_FORMATS, VOLUME_FORMATS, vendor_pack
from support.samples import choose, random_bits, shape_for

ONE_OF_EACH_SIZE = ("int8", "float16", "float32", "int64")
DIRT = 0x5C  # in an input's padding, from where it must never reach a result


def check_round_trip(x, name, **options):
    dla = options.get("dla")
    check(tp.pack, x, name, expected=vendor_pack(x, name, dla), **options)
    check(tp.unpack, vendor_pack(x, name, dla, DIRT), name, x.shape, expected=x, **options)


def check_repack(x, before, after, **options):
    source = tp.Layout(before, x.shape, x.dtype, strict=False)
    stored, expected = vendor_pack(x, before, padding=DIRT), vendor_pack(x, after)
    check(tp.repack, stored, source, after, expected=expected, strict=False, **options)


def with_rank_for(name, shape):
    return (*shape[:2], 1, *shape[2:]) if name in VOLUME_FORMATS else shape


@pytest.mark.parametrize(("name", "dtype"), [(name, dtype) for name in VENDOR_FORMATS for dtype in VENDOR_DTYPES[name]])
def test_every_dtype_that_the_vendor_allows(name, dtype, rng):
    x = random_bits(rng, shape_for(rng, [name], 4000), dtype)
    packed = tp.pack(x, name)
    assert_same(packed, vendor_pack(x, name))
    assert_same(tp.unpack(packed, name, x.shape), x)


@pytest.mark.parametrize("name", VENDOR_FORMATS)
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE)
def test_random_shapes(tier, name, dtype, rng):
    for most in (1, 30, 300, 3000, 3000, 3000, 20_000, 20_000):
        check_round_trip(random_bits(rng, shape_for(rng, [name], most), dtype), name, strict=False)


@pytest.mark.parametrize(("before", "after"), list(itertools.product(VENDOR_FORMATS, repeat=2)))
def test_every_pair(tier, before, after, rng):
    for dtype in ONE_OF_EACH_SIZE:
        check_repack(random_bits(rng, shape_for(rng, [before, after], 8000), dtype), before, after)


@pytest.mark.parametrize("name", ["CHW2", "CHW4", "CHW32", "HWC", "HWC8"])
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE[:3])
def test_every_small_channel_count(tier, name, dtype, rng):
    for channels in range(1, 36):
        check_round_trip(random_bits(rng, (channels, 1, rng.integers(64, 100)), dtype), name, strict=False)


@pytest.mark.parametrize(
    ("name", "channels"), [("HWC", 3), ("CHW2", 2), ("CHW4", 3), ("HWC8", 7), ("CHW32", 32), ("DLA_LINEAR", 2)]
)
@pytest.mark.parametrize("dtype", ONE_OF_EACH_SIZE[:2])
def test_every_tail_length(tier, name, channels, dtype, rng):
    for width in range(1, 68):
        check_round_trip(random_bits(rng, (channels, 1, width), dtype), name, strict=False)


@pytest.mark.parametrize("name", ["DLA_HWC4", "CHW4"])
@pytest.mark.parametrize("dla", ["orin", "xavier"])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_dla_row_padding(tier, name, dla, channels, rng):
    for width in (1, 17, 224, 300, 1080):
        dtype = choose(rng, VENDOR_DTYPES[name])
        check_round_trip(random_bits(rng, (2, channels, 3, width), dtype), name, dla=dla)


@pytest.mark.parametrize("name", VENDOR_FORMATS)
@pytest.mark.parametrize("shape", [(1, 3, 301, 299), (2, 70, 45, 67), (1, 64, 64, 64), (3, 1031, 7, 7)], ids=str)
def test_tensors_of_many_tiles_on_several_threads(tier, name, shape, rng):
    if name == "DLA_HWC4":
        shape = (shape[0] * shape[1] // 3, 3, *shape[2:])
    x = random_bits(rng, with_rank_for(name, shape), choose(rng, VENDOR_DTYPES[name]))
    check_round_trip(x, name, threads=choose(rng, (1, 2, 3)))
    check_repack(x, name, choose(rng, ("CHW2", "CHW4", "CHW32", "HWC", "HWC16", "DLA_LINEAR")), threads=3)


@pytest.mark.native
@pytest.mark.parametrize(
    ("name", "dtype", "shape"),
    [("CHW32", "float16", (9, 250, 97, 101)), ("HWC", "float32", (3, 64, 256, 256)), ("CHW4", "int8", (3, 3500, 3501))],
)
def test_tensors_beyond_the_last_cache(tier, name, dtype, shape, rng):
    check_round_trip(random_bits(rng, shape, dtype), name)


@pytest.mark.parametrize("name", VENDOR_FORMATS)
@pytest.mark.parametrize("shape", [(0, 3, 4, 5), (2, 0, 3, 4, 5), (1, 3, 0, 5), (1, 3, 4, 0), (0, 0, 3, 0, 0)], ids=str)
def test_empty_tensors(name, shape):
    x = np.empty(shape, np.float16)
    check_round_trip(x, name, strict=False)
    check_repack(x, name, "CHW32")
    assert_same(tp.pack(x, name, strict=False), vendor_pack(x, name))


@pytest.mark.parametrize("shape", [(), (1,), (7,), (3, 5), (2,) * 12, (1,) * 30], ids=str)
def test_linear_takes_any_rank(shape, rng):
    check_round_trip(random_bits(rng, shape, "float32"), "LINEAR")


@pytest.mark.parametrize("name", ["CHW32", "HWC16", "CDHW32", "DLA_HWC4"])
def test_many_leading_axes(name, rng):
    x = random_bits(rng, (*[2] * 9, 3, 2, 5), "int8")
    check_round_trip(x, name)
    check(tp.pack, np.asfortranarray(x), name, expected=vendor_pack(x, name))


def test_the_buffers_that_tensorrt_recorded(tier, pytestconfig):
    path = pytestconfig.rootpath.parent / "shared/data/tensorrt-recorded.json"
    if not path.exists():
        pytest.skip("the recorded buffers are not part of the repository")
    records = json.loads(path.read_text())
    assert len(records) == 19
    for record in records:
        x = np.arange(1, 1 + np.prod(record["shape"])).astype(record["dtype"]).reshape(record["shape"])
        # A recording stops at the logical element count.
        for packed in (tp.pack(x, record["format"], strict=False), vendor_pack(x, record["format"])):
            assert packed.reshape(-1)[: x.size].tolist() == record["stored"], record
