"""Formats that users define."""

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same, check
from support.layouts import Notation
from support.neighbours import NEIGHBOURS
from support.samples import choose, random_bits, random_region, random_shape, rearranged

BLOCKS = (1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 32)
DIRT = 0x5C


def layout_of(notation, x):
    format = tp.Format(notation.order, axes=notation.axes, multiple=notation.multiple, align=notation.align)
    return tp.Layout(format, x.shape, x.dtype, pitch=notation.pitch)


def random_notation(rng, axes, x):
    """Up to three blocks, with padding of every kind, and no more than about a million elements."""
    capitals = "".join(rng.permutation(list(axes)))
    blocks = "".join(f"{choose(rng, BLOCKS)}{choose(rng, axes).lower()}" for _ in range(rng.integers(4)))
    notation = Notation(capitals + blocks, axes)
    unblocked = [axis for axis in axes if axis.lower() not in blocks]
    if unblocked and rng.random() < 0.3:
        notation.multiple[choose(rng, unblocked)] = choose(rng, BLOCKS)
    aligned, pitched = rng.permutation(list(capitals * 2))[:2].tolist()
    if rng.random() < 0.3:
        notation.align[aligned] = choose(rng, (1, 8, 16, 24, 64))
    if rng.random() < 0.3 and pitched not in notation.align:
        notation.pitch[pitched] = stride_of(notation, pitched, x) + x.itemsize * choose(rng, (0, 1, 5, 64))
    return notation if notation.locate(x.shape, x.itemsize)[0] < 2**20 else random_notation(rng, axes, x)


def stride_of(notation, axis, x):
    """The size of all that lies inside one step of `axis`: the buffer if it and all outside it had length 1."""
    outer = notation.order[: notation.order.index(axis) + 1]
    sizes = zip(notation.axes, x.shape[-len(notation.axes) :], strict=True)
    multiple, align = (
        {k: v for k, v in rule.items() if k not in outer} for rule in (notation.multiple, notation.align)
    )
    inner = Notation(notation.order, notation.axes, multiple, align)
    return inner.locate([1 if name in outer else size for name, size in sizes], x.itemsize)[0] * x.itemsize


def random_tensor(rng, most):
    axes = choose(rng, ("C", "HW", "CHW", "NCHW", "OIHW", "NCDHW"))
    shape = random_shape(rng, len(axes) + choose(rng, (0, 0, 1)), most)
    return axes, random_bits(rng, shape, choose(rng, ("uint8", "uint8", "float16", "float32", "float64")))


def check_round_trip(x, notation):
    layout, expected = layout_of(notation, x), notation.pack(x)
    assert layout.nbytes == expected.nbytes, notation
    check(tp.pack, x, layout, expected=expected.reshape(layout.storage_shape))
    check(tp.unpack, notation.pack(x, DIRT), layout, expected=x)


def check_repack(x, before, after, region=None):
    part = x if region is None else x[region]
    source, target = layout_of(before, x), layout_of(after, part)
    check(tp.repack, before.pack(x, DIRT), source, target, region=region, expected=after.pack(part))


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours(tier, name, rng):
    arguments, dtype, typical, arrange = NEIGHBOURS[name]
    format = tp.Format(**arguments)
    for shape in (typical, *(random_shape(rng, len(typical), 5000) for _ in range(5))):
        x = random_bits(rng, shape, dtype)
        expected = np.ascontiguousarray(arrange(x)).reshape(-1)
        check(tp.pack, x, format, expected=expected)
        check(tp.unpack, expected, tp.Layout(format, shape, dtype), expected=x)


@pytest.mark.parametrize("batch", range(10))
def test_random_formats(tier, batch, rng):
    for _ in range(15):
        axes, x = random_tensor(rng, choose(rng, (50, 3000, 30_000)))
        notation = random_notation(rng, axes, x)
        check_round_trip(x, notation)
        check(tp.pack, rearranged(rng, x), layout_of(notation, x), expected=notation.pack(x))


@pytest.mark.parametrize("batch", range(10))
def test_random_pairs(tier, batch, rng):
    for _ in range(15):
        axes, x = random_tensor(rng, choose(rng, (50, 3000, 30_000)))
        check_repack(x, random_notation(rng, axes, x), random_notation(rng, axes, x))


@pytest.mark.parametrize("batch", range(10))
def test_random_pairs_with_regions(tier, batch, rng):
    for _ in range(10):
        axes, x = random_tensor(rng, 10_000)
        region = random_region(rng, x.shape)
        check_repack(x, random_notation(rng, axes, x), random_notation(rng, axes, x[region]), region)


@pytest.mark.parametrize(("first", "second"), [(3, 4), (6, 4), (5, 7), (24, 32), (16, 12), (251, 257), (4099, 2)])
@pytest.mark.parametrize("shape", [(1, 3, 5), (100, 9, 31), (1000, 2, 3)], ids=str)
def test_blocks_that_do_not_divide_each_other(tier, first, second, shape, rng):
    x, one, other = (
        random_bits(rng, shape, "float16"),
        Notation(f"CHW{first}c", "CHW"),
        Notation(f"CHW{second}c", "CHW"),
    )
    check_repack(x, one, other)
    check_repack(x, other, one)


@pytest.mark.parametrize(
    ("order", "shape"),
    [("HW100000h", (3, 5)), ("HW70001w", (3, 150_000)), ("WH300h301w", (310, 620)), ("HW2h2w2h2w2h2w2h2w", (37, 41))],
)
def test_huge_and_deeply_nested_blocks(tier, order, shape, rng):
    check_round_trip(random_bits(rng, shape, "float16"), Notation(order, "HW"))


def test_offsets_in_random_formats(rng):
    for _ in range(200):
        axes, x = random_tensor(rng, 2000)
        notation = random_notation(rng, axes, x)
        index = tuple(rng.integers(x.shape).tolist())
        assert layout_of(notation, x).offset(index) == notation.locate(x.shape, x.itemsize)[1][index] * x.itemsize


def test_a_multiple_pads_a_blocked_axis_by_whole_blocks(rng):
    check_round_trip(random_bits(rng, (2, 9, 3, 5), "int8"), Notation("NCHW4c", "NCHW", multiple={"C": 16}))


@pytest.mark.parametrize(("name", "order"), [("hwc", "HWC"), ("chw4", "CHW4c"), ("dla_linear", "CHW")])
def test_a_pitch_on_a_built_in_format_is_zeroed_after_the_last_row_too(tier, name, order, rng):
    x = random_bits(rng, (2, 3, 5, 37), "uint8")
    layout, notation = tp.Layout(name, x.shape, x.dtype, pitch={"H": 192}, strict=False), Notation(order, "CHW")
    notation.pitch["H"] = 192
    check(tp.pack, x, layout, expected=notation.pack(x))
    check(tp.unpack, notation.pack(x, DIRT), layout, expected=x)


def test_the_result_has_the_storage_shape(rng):
    x = random_bits(rng, (2, 9, 3, 5), "float32")
    assert_same(tp.pack(x, tp.Format("CNHW4c")), Notation("CNHW4c", "NCHW").pack(x).reshape(3, 2, 3, 5, 4))


def test_a_pitch_around_an_aligned_stride_is_zeroed(tier, rng):
    check_round_trip(random_bits(rng, (2, 9), "int8"), Notation("HW3w", "HW", align={"W": 64}, pitch={"H": 2048}))


@pytest.mark.parametrize("dtype", ["uint8", "float16"])
@pytest.mark.parametrize("order", ["HW4h2w2h2w2h2w", "WH8h4w4h2w2h2w", "HW3w2h2w4h2w2h"])
def test_many_short_blocks(either_way, rng, order, dtype):
    x, notation = random_bits(rng, (3, 131, 100), dtype), Notation(order, "HW")
    for source in (x, x[:, ::-1, ::-1], x[:, :128, :96]):
        check_round_trip(source, notation)


def test_short_blocks_are_moved_by_a_list_of_places():
    assert "permute" in tp.plan(np.empty((64, 64), "uint8"), tp.Format("HW4h2w2h2w2h2w", axes="HW")).explain()
