"""The plain side of `pack` and `unpack`: strides, byte order, `axes`, and other libraries' arrays."""

import array
import ctypes

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check, refused
from support.layouts import VENDOR_FORMATS, join_nibbles, vendor_pack
from support.numerics import FP4, FP8, INT4
from support.samples import byte_swapped, choose, random_bits, rearranged, shape_for

X = np.arange(2 * 3 * 4 * 5, dtype=np.float32).reshape(2, 3, 4, 5)
DTYPES = ("uint8", "uint8", "float16", "float32", "int64")


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_any_strides(tier, name, rng):
    for most in (100, 1000, 1000, 5000, 5000, 5000, 20_000, 20_000):
        x = random_bits(rng, shape_for(rng, [name], most), choose(rng, DTYPES))
        packed = vendor_pack(x, name)
        check(tp.pack, rearranged(rng, x), name, expected=packed, strict=False)
        check(tp.unpack, packed, name, x.shape, expected=x, out_like=rearranged(rng, x), strict=False)


@pytest.mark.parametrize("name", VENDOR_FORMATS)
def test_broadcast_and_swapped_arrays(tier, name, rng):
    for dtype in DTYPES:
        x = random_bits(rng, shape_for(rng, [name], 5000), dtype)
        corner = x[tuple(slice(choose(rng, (1, None))) for _ in x.shape)]
        for view in (np.broadcast_to(corner, x.shape), np.asfortranarray(x), rearranged(rng, byte_swapped(x))):
            check(tp.pack, view, name, expected=vendor_pack(view, name), strict=False)


@pytest.mark.parametrize("dtype", [FP8, FP4, INT4], ids=str)
def test_one_byte_types_that_claim_a_byte_order(dtype, rng):
    x = rng.integers(0, 16, (3, 5, 7), np.uint8).view(dtype)
    swapped, layout = x.view(dtype.newbyteorder()), tp.Layout("linear", x.shape, dtype)
    packed = x if dtype == FP8 else join_nibbles(x)
    check(tp.pack, swapped, layout, expected=packed)
    check(tp.unpack, packed, layout, out_like=swapped, expected=x)


def test_overlapping_windows_and_strides_of_no_whole_element(tier, rng):
    windows = np.lib.stride_tricks.sliding_window_view(random_bits(rng, (40, 50), "float16"), 9, axis=0)
    records = np.zeros((5, 6, 40), "u1,f2")
    records["f1"] = random_bits(rng, records.shape, "float16")
    for view in (windows, records["f1"]):
        check(tp.pack, view, "hwc8", expected=vendor_pack(view, "HWC8"))


@pytest.mark.parametrize("name", ["LINEAR", "HWC", "HWC8", "CHW4", "CHW32", "DLA_HWC4", "DLA_LINEAR"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_channels_are_picked_by_slicing_a_frame(tier, name, dtype, rng):
    picks = [(3, np.s_[:]), (3, np.s_[::-1]), (4, np.s_[2::-1]), (4, np.s_[:3]), (4, np.s_[1:]), (4, np.s_[::-1])]
    for channels, pick in (*picks, (3, np.s_[1:2]), (8, np.s_[:3])):
        frame = random_bits(rng, (5, rng.integers(1, 150), channels), dtype)
        for view in (frame[..., pick], frame[1:, : frame.shape[1] // 2 + 1, pick], frame[::-1, ::-1, pick]):
            logical = view.transpose(2, 0, 1)
            packed, options = vendor_pack(logical, name), {"axes": "HWC", "strict": False}
            check(tp.pack, view, name, expected=packed, **options)
            check(tp.unpack, packed, name, logical.shape, expected=view, out_like=view, **options)


@pytest.mark.parametrize("axes", ["NCHW", "NHWC", "WHCN", "CNWH"])
@pytest.mark.parametrize("name", ["LINEAR", "CHW32", "HWC"])
def test_axes_names_the_order_of_the_plain_array(axes, name):
    plain = X.transpose(["NCHW".index(axis) for axis in axes]).copy()
    assert_same(tp.pack(plain, name, axes=axes), vendor_pack(X, name))
    assert_same(tp.unpack(vendor_pack(X, name), name, X.shape, axes=axes), plain)


def test_axes_of_volumes_and_of_custom_formats():
    volume = X.reshape(2, 3, 2, 2, 5)
    assert_same(tp.pack(np.moveaxis(volume, 1, -1), "dhwc", axes="NDHWC"), vendor_pack(volume, "DHWC"))
    assert_same(tp.pack(X.transpose(2, 3, 1, 0), tp.Format("OIHW", axes="OIHW"), axes="HWIO"), X)


def test_against_a_layout_leading_axes_of_length_1_may_be_missing():
    layout, packed = tp.Layout("chw32", (1, 3, 4, 5), "float32"), vendor_pack(X[:1], "CHW32")
    assert_same(tp.pack(X[0], layout), packed)
    assert_same(tp.pack(X[0].transpose(1, 2, 0), layout, axes="HWC"), packed)
    assert_same(tp.unpack(packed, layout, axes="HWC"), X[0].transpose(1, 2, 0))
    grey = tp.Layout("chw32", (1, 1, 4, 5), "float32")
    assert_same(tp.pack(X[0, 0], grey), vendor_pack(X[:1, :1], "CHW32"))


@pytest.mark.parametrize("plain", [X[0], X[:1], X[:, :1], X.reshape(2, 3, 5, 4), X.reshape(-1)], ids=np.shape)
def test_another_shape_is_never_broadcast_or_reshaped(plain):
    layout = tp.Layout("chw32", X.shape, "float32")
    with refused(r"\(2, 3, 4, 5\)", out=(out := layout.empty())):
        tp.pack(plain, layout, out=out)


@pytest.mark.parametrize("axes", ["NCHH", "NCHWD", "NCHX", "", 4, ["N", 1]], ids=repr)
def test_bad_axes_are_refused(axes):
    with refused("axes"):
        tp.pack(X, "chw32", axes=axes)


def test_only_pack_takes_a_list():
    with refused("Only pack takes a list"):
        tp.unpack(list(X), tp.Layout("linear", X.shape, X.dtype))


@pytest.mark.parametrize("wrong", [None, "text", {}, X.astype(object), X.astype(complex)], ids=type)
def test_what_is_no_array_of_numbers_is_refused(wrong):
    with refused():
        tp.pack(wrong, "linear", strict=False)


class Interface:
    def __init__(self, owner):
        self.owner, self.__array_interface__ = owner, owner.__array_interface__


class Capsule:
    def __init__(self, owner):
        self.owner = owner

    def __dlpack__(self, **options):
        return self.owner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.owner.__dlpack_device__()


@pytest.mark.parametrize("wrap", [memoryview, Interface, Capsule])
def test_the_three_array_protocols(wrap):
    view, packed = X[:, :, ::2, 1:], vendor_pack(X, "CHW32")
    assert_same(tp.pack(wrap(view), "chw32"), vendor_pack(view, "CHW32"))
    assert_same(tp.unpack(wrap(packed), "chw32", X.shape), X)


@pytest.mark.parametrize("wrap", [memoryview, Interface])
def test_out_may_be_a_foreign_array(wrap):
    packed, plain = np.ones((2, 1, 4, 5, 32), np.float32), np.ones_like(X)
    outs = wrap(packed), wrap(plain)
    assert tp.pack(X, "chw32", out=outs[0]) is outs[0]
    assert tp.unpack(packed, "chw32", X.shape, out=outs[1]) is outs[1]
    assert_same(packed, vendor_pack(X, "CHW32"))
    assert_same(plain, X)


def test_buffers_of_the_standard_library():
    assert_same(tp.pack(array.array("f", [1, 2, 3]), "linear"), np.float32([1, 2, 3]))
    assert_same(tp.pack((ctypes.c_float * 5 * 4 * 3).from_buffer_copy(X[0]), "hwc"), vendor_pack(X[0], "HWC"))


@pytest.mark.parametrize("dtype", [np.dtype("float32"), np.dtype("float16"), np.dtype("int8")], ids=str)
def test_pytorch_tensors(dtype):
    torch = pytest.importorskip("torch")
    x = (X % 16).astype(dtype)
    tensor = torch.from_numpy(X % 16).to(getattr(torch, dtype.name))
    for view in (tensor, tensor.contiguous(memory_format=torch.channels_last)):
        assert_same(tp.pack(view, "hwc16", strict=False), vendor_pack(x, "HWC16"))
    assert_same(tp.pack(tensor[1:, :, 1::2], "hwc16", strict=False), vendor_pack(x[1:, :, 1::2], "HWC16"))
    out = torch.empty_like(tensor)
    assert tp.unpack(vendor_pack(x, "HWC16"), "hwc16", x.shape, out=out, strict=False) is out
    assert torch.equal(out.float(), tensor.float())
