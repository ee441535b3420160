"""identify, compare and the drawing."""

import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import tensorpack as tp
from support.checks import refused
from support.layouts import VENDOR_DTYPES, VOLUME_FORMATS, vendor_array, vendor_pack
from support.numerics import FP4
from tensorpack._compare import padding

SVG = "{http://www.w3.org/2000/svg}"


def sample(name, dtype=None):
    shape = (2, 3, 2, 3, 5) if name in VOLUME_FORMATS else (2, 3, 3, 5)
    return (np.arange(np.prod(shape)) % 120 + 1).astype(dtype or VENDOR_DTYPES[name][0]).reshape(shape)


@pytest.mark.parametrize("name", VENDOR_DTYPES)
def test_identify_finds_each_format_among_the_clean_ones(name):
    x = sample(name)
    packed, layout = vendor_pack(x, name), tp.Layout(name, x.shape, x.dtype)
    for found in (tp.identify(packed, x.shape), tp.identify(packed.tobytes(), x.shape)):
        assert layout in found and len(set(found)) == len(found)
        assert all(each.nbytes == packed.nbytes for each in found)
    assert tp.compare(packed, layout, x)


def test_identify_puts_zero_padding_first_and_ties_in_enum_order():
    x = np.ones((1, 20, 3, 5), np.float16)
    for name, order in (("HWC16", "CHW32 HWC16 CHW16 NC1HWC0"), ("CHW16", "CHW16 NC1HWC0 CHW32 HWC16")):
        assert [layout.format.name for layout in tp.identify(vendor_pack(x, name), x.shape)] == order.split()
    assert tp.identify(bytes(7), x.shape) == []


def test_identify_tells_the_chips_apart():
    assert tp.identify(bytes(128), (1, 1, 4, 30), "int8") == [
        tp.Layout("dla_hwc4", (1, 1, 4, 30), "int8", dla="xavier")
    ]
    with refused("C-contiguous"):
        tp.identify(np.zeros((4, 4), "int8").T, (1, 4, 4))


@pytest.mark.parametrize("slab", [7, 1 << 22])
def test_compare_counts_values_and_padding(slab, monkeypatch):
    monkeypatch.setattr(padding, "_SLAB_ELEMENTS", slab)
    x = sample("CHW4")
    layout, packed = tp.Layout("chw4", x.shape, "int8"), vendor_pack(x, "CHW4")
    packed[0, 0, 1, 1, 3] = 9
    result = tp.compare(packed, layout, x)
    assert (bool(result), result.count, result.first, result.dirty_padding) == (False, 0, None, 1)
    packed[1, 0, 2, 4, 1] = packed[1, 0, 0, 0, 2] = 0
    result = tp.compare(packed, layout, x)
    assert (bool(result), result.count, result.first, result.dirty_padding) == (False, 2, (1, 1, 2, 4), 1)
    assert "2 of 90 values differ, first at (1, 1, 2, 4): 0, expected 75" in str(result)


def test_compare_names_the_layout_that_does_match(rng):
    x = rng.integers(1, 99, (1, 3, 300, 300), np.int8)
    result = tp.compare(vendor_pack(x, "CHW4"), tp.Layout("dla_hwc4", x.shape, "int8"), x)
    assert not result and "this buffer is CHW4, not DLA_HWC4" in str(result)
    layout = tp.Layout("chw16", (1, 20, 4, 4), "float16")
    y = rng.integers(1, 99, layout.shape).astype(np.float16)
    text = str(tp.compare(vendor_pack(y, "HWC16"), layout, y))
    assert text.endswith("this buffer is CHW32, not CHW16. At this shape, it could also be HWC16.")
    assert "is float32 LINEAR, not float16 CHW16" in str(tp.compare(y.astype("f4").tobytes(), layout, y))
    assert "channels reversed" in str(tp.compare(vendor_pack(y[:, ::-1], "CHW16"), layout, y))
    with refused("Expected 1024 bytes", error=tp.BufferSizeError):
        tp.compare(bytes(1023), layout, y)


def test_what_counts_as_equal():
    def equal(stored, dtype, expected):
        packed = tp.pack(np.array(stored, dtype), "linear")
        return bool(tp.compare(packed, tp.Layout("linear", np.shape(stored), dtype), np.array(expected)))

    assert equal([0.1, np.nan, np.inf], "float16", [0.1, -np.nan, np.inf])
    assert not equal([0.0], "float32", [-0.0])
    assert not equal([np.nan], "float32", [1.0])
    assert equal([3], "int8", [3.0]) and not equal([3], "int8", [3.2]) and not equal([44], "int8", [300])
    assert not equal([2**60], "int64", [2**60 + 1])
    assert equal(5, "int8", 5) and not equal(5, "int8", 6) and equal([], "int8", [])
    assert equal([1, -2, 3], "int4", [1, -2, 3]) and equal([-2], "int4", np.int8([-2]).view("int4"))
    assert equal([1, -2, 3], FP4, [1.1, -2, 3]) and not equal([1, -2], FP4, [1.0, -3.0])
    assert tp.compare(b"\xe1\x13", tp.Layout("linear", (3,), "int4"), np.array([1, -2, 3])).dirty_padding == 1


def test_compare_refuses_what_it_cannot_compare():
    layout = tp.Layout("linear", (1, 2), "int8")
    assert tp.compare(bytes(2), layout, np.zeros(2))
    with refused("needs a Layout"):
        tp.compare(bytes(2), "linear", np.zeros(2))
    with refused(r"shape \(2, 1\)"):
        tp.compare(bytes(2), layout, np.zeros((2, 1)))
    with refused("cannot be compared"):
        tp.compare(bytes(2), layout, np.array(["a", "b"]))


@pytest.mark.parametrize("slab", [7, 1 << 22])
def test_compare_dequantizes_and_allows_an_error(slab, monkeypatch, rng):
    monkeypatch.setattr(padding, "_SLAB_ELEMENTS", slab)
    q = rng.integers(-100, 100, (1, 3, 4, 5), np.int8)
    scales = [0.5, 0.25, 2]
    packed, layout = vendor_pack(q, "CHW4"), tp.Layout("chw4", q.shape, "int8")
    x = (q - 3.0) * np.reshape(scales, (3, 1, 1))
    assert tp.compare(packed, layout, x, scale=scales, zero_point=3).max_error == 0
    x[0, 0, 1, 1] += 0.125
    x[0, 2, 3, 4] -= 0.75
    for atol, count in [(0, 2), (0.125, 1), (0.75, 0)]:
        result = tp.compare(packed, layout, x, scale=scales, zero_point=3, atol=atol)
        assert (result.count, result.max_error) == (count, 0.75)
        assert "greatest error is 0.75, at (0, 2, 3, 4)" in str(result)
    assert tp.compare(packed, layout, q * 1.01, rtol=0.01) and not tp.compare(packed, layout, q * 1.01, rtol=0.009)
    rows = np.arange(1, 5)
    assert tp.compare(packed, layout, q * rows[:, None], scale=rows, channel_axis=2)
    for wrong in (-1, np.nan, "1", [1]):
        with refused("atol is"):
            tp.compare(packed, layout, x, atol=wrong)


@pytest.mark.parametrize(
    ("stored", "expected", "error"),
    [
        ([np.nan, np.inf, 1], [np.nan, np.inf, 3], 2),
        ([np.nan], [1.0], np.inf),
        ([2**62 + 1], [2**62], 1),
        (np.uint8([0]), np.uint8([255]), 255),
        (np.float16([1]), [1 + 2**-20], 2**-20),
        (np.float32(1), 3, 2),
    ],
)
def test_the_greatest_error(stored, expected, error):
    stored = np.array(stored)
    assert tp.compare(stored, tp.Layout("linear", stored.shape, stored.dtype), np.array(expected)).max_error == error


@pytest.mark.parametrize(("shape", "claimed"), [((1, 3, 5, 30), "dla_hwc4"), ((1, 8, 2, 2), "linear")])
def test_one_value_off_by_one_keeps_the_diagnosis(shape, claimed, rng):
    x = rng.integers(-100, 100, shape, np.int8)
    packed, mirrored = vendor_pack(x, "CHW4"), vendor_pack(x[:, ::-1], "CHW4")
    x[0, 1, 1, 1] += 1
    result = tp.compare(packed, tp.Layout(claimed, shape, "int8"), x)
    assert not result and "All values but 1 are right in another layout: this buffer is CHW4" in str(result)
    layout = tp.Layout("chw4", shape, "int8")
    assert "All values but 1 are right with the channels reversed" in str(tp.compare(mirrored, layout, x))
    assert "are right" not in str(tp.compare(packed, layout, x))


@pytest.mark.parametrize("slab", [24, 1 << 22])
def test_compare_takes_block_scales(slab, monkeypatch, rng):
    monkeypatch.setattr(padding, "_SLAB_ELEMENTS", slab)
    codes, scales = rng.integers(0, 16, (8, 32)), rng.integers(1, 9, (8, 2)).astype("f4")
    packed, weights = tp.pack(codes, "awq", dtype="uint4").ravel(), (codes - 8) * scales.repeat(16, axis=1)
    blocks = tp.BlockScales(scales, (16,), zero_point=8)
    assert tp.compare(packed, tp.Layout("awq", (8, 32), "uint4"), weights, scale=blocks)
    assert "is AWQ, not GPTQ" in str(tp.compare(packed, tp.Layout("gptq", (8, 32), "uint4"), weights, scale=blocks))


def test_compare_names_the_image_format_or_standard_that_does_match(rng):
    y, u, v = (rng.integers(40, 200, size, np.uint8) for size in (64, 16, 16))
    rgb = tp.unpack(np.concatenate([y, u, v]), tp.ImageLayout("i420", 8, 8, standard="bt709"))
    assert "is bt709, not bt601" in str(tp.compare(np.concatenate([y, u, v]), tp.ImageLayout("i420", 8, 8), rgb))
    claimed = tp.ImageLayout("nv21", 8, 8, standard="bt709")
    assert "is YV12, not NV21" in str(tp.compare(np.concatenate([y, v, u]), claimed, rgb))


def test_zeros_are_no_evidence_of_a_layout():
    x = np.zeros((1, 8, 30, 30), "int8")
    x[0, :, 3, 3] = 1
    assert "are right" not in str(tp.compare(bytes(x.size), tp.Layout("chw4", x.shape, "int8"), x))
    with pytest.raises(tp.BufferSizeError):
        tp.compare(bytes(x.size), tp.Layout("chw32", x.shape, "int8"), x)


def drawn_rows(layout):
    """Each row's byte offset, and its cells' labels, with None for padding."""
    rows = []
    for element in ElementTree.fromstring(layout._repr_svg_()):
        if element.get("text-anchor") == "end":
            rows.append((int(element.text), []))
        elif element.tag == f"{SVG}rect" and rows:
            rows[-1][1].append(None)
        elif element.get("text-anchor") == "middle" and element.text != "…":
            rows[-1][1][-1] = tuple(map(int, element.text.split(",")))
    return rows


@pytest.mark.parametrize("name", ["LINEAR", "CHW2", "CHW4", "HWC", "HWC8"])
def test_a_small_drawing_shows_every_element_where_it_is(name):
    layout = tp.Layout(name, (3, 2, 2), VENDOR_DTYPES[name][0])
    dimensions, subscripts = vendor_array(name, layout.shape, layout.dtype.itemsize)
    places = np.ravel_multi_index(np.broadcast_arrays(*subscripts), dimensions)
    expected = dict.fromkeys(range(np.prod(dimensions))) | {places[i]: i for i in np.ndindex(layout.shape)}
    rows = drawn_rows(layout)
    assert {at // layout.dtype.itemsize + i: cell for at, cells in rows for i, cell in enumerate(cells)} == expected


def test_any_layout_makes_a_small_picture_whose_rows_start_at_the_right_byte():
    formats = [*VENDOR_DTYPES, tp.Format("NCHW4c16n4c"), tp.Format("CHW4c", align={"C": 48})]
    for format, shape in itertools.product(formats, [(2, 3, 3, 70, 1000), (2,) * 16 + (3, 2, 2)]):
        layout = tp.Layout(format, shape, "float16", strict=False)
        assert len(layout._repr_svg_()) < 150_000
        for offset, cells in drawn_rows(layout):
            assert (
                cells[0] is None or len(shape) > 5 or offset % layout._levels[0].stride == layout.offset((0, *cells[0]))
            )
    for shape in [(), (0, 3), (1,)]:
        assert ElementTree.fromstring(tp.Layout("linear", shape, "int4")._repr_svg_()).tag == f"{SVG}svg"


def test_text_in_a_drawing_is_escaped():
    drawing = tp.Layout("linear", (2,), np.dtype([("<script>&", "i1")]))._repr_svg_()
    assert not re.search("<script", drawing)
    assert "<script>&" in ElementTree.fromstring(drawing).find(f"{SVG}title").text
