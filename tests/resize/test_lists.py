"""`pack` of a list without `resize`: arrays of one shape fill a batch, and the rest of it is zero bytes."""

import functools

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, refused
from support.guards import Guarded
from support.layouts import Notation, join_nibbles, vendor_pack
from support.numerics import encode

TARGETS = [
    ("chw32", "int8", functools.partial(vendor_pack, name="CHW32")),
    ("dla_hwc4", "int8", functools.partial(vendor_pack, name="DLA_HWC4")),
    ("linear", "int4", join_nibbles),
    ("CHWN4n", "int8", Notation("CHWN4n", "NCHW").pack),
]


@pytest.mark.parametrize(("format", "dtype", "store"), TARGETS)
@pytest.mark.parametrize("count", [0, 2, 3])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("width", [7, 8])
def test_items_fill_the_batch_in_order(format, dtype, store, count, axis, width, rng):
    layout, batch = tp.Layout(format, (3, 3, 5, width), dtype), rng.normal(0, 9, (3, 3, 5, width)).astype("float32")
    options = {"mean": (1, 2, 3), "scale": 2, "zero_point": 3, "channel_axis": axis}
    expected = encode(batch, layout.dtype, **options)
    expected[count:] = 0
    out = Guarded(layout.empty())
    assert tp.pack(list(batch.transpose(0, 2, 3, 1)[:count]), layout, axes="HWC", out=out.array, **options) is out.array
    assert_same(out.array, store(expected).reshape(layout.storage_shape))
    out.assert_nothing_else_written()


@pytest.mark.parametrize(
    ("format", "axes", "shape", "batch"),
    [
        ("hwc", None, (3, 4, 5), (2, 3, 4, 5)),
        ("hwc", "HW", (4, 5), (2, 1, 4, 5)),
        ("hwc", "NCHW", (1, 3, 4, 5), (2, 3, 4, 5)),
        ("nc1hwc0", None, (1, 3, 4, 5), (2, 3, 4, 5)),
        ("linear", None, (7,), (2, 7)),
    ],
)
def test_with_a_format_the_batch_is_as_long_as_the_list(format, axes, shape, batch, rng):
    items = [rng.random(shape).astype("float16") for _ in range(2)]
    assert_same(
        tp.pack(items, format, axes=axes, strict=False), tp.pack(np.reshape(items, batch), format, strict=False)
    )


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_images_past_the_list_are_zero_bytes_and_not_black(dtype, rng):
    layout, picture = tp.ImageLayout("nv12", 4, 6, batch=2), rng.integers(0, 256, (3, 4, 6), dtype)
    first, second = tp.pack([picture], layout).reshape(2, -1)
    assert_same(first, tp.pack(picture, tp.ImageLayout("nv12", 4, 6)).ravel())
    assert not second.any()


ITEM = np.zeros((3, 4, 5), np.int16)


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([ITEM] * 3, "3 items, but the target's batch holds 2"),
        ([ITEM, ITEM[:, 1:]], r"Item 1 .* \(3, 3, 5\).*resize="),
        ([ITEM, ITEM.astype("int8")], "Item 1 of the list is int8"),
        ([ITEM.T], "logical shape"),
        ([ITEM, ITEM + 300], "300 does not fit"),
        ([ITEM, None], "Cannot read a NoneType"),
        ([[1, 2], [3, 4]], "np.asarray"),
    ],
)
def test_a_wrong_list_writes_nothing(items, cause):
    layout = tp.Layout("chw4", (2, 3, 4, 5), "int8")
    out = layout.empty()
    with refused(cause, out=out):
        tp.pack(items, layout, out=out)


def test_no_item_may_lie_in_out():
    layout = tp.Layout("linear", (2, 3, 4, 5), "int16")
    out = layout.empty()
    with refused("overlaps", out=out):
        tp.pack([ITEM, out[0]], layout, out=out)
