"""The planner's passes may rearrange work, but never change which byte goes where."""

import itertools
import math
from collections import namedtuple

import pytest

from support.samples import choose
from tensorpack._native.plan.passes import Workspace

CASES = 200

Digit = namedtuple("Digit", "block stride")
Axis = namedtuple("Axis", "digits start step padding", defaults=[0])


@pytest.fixture
def passes():
    with Workspace() as workspace:
        yield workspace


def random_axis(rng, extent):
    """Up to two levels of blocks, walked from anywhere at any pace. Some digits only continue the next one."""
    digits = [Digit(1, int(rng.integers(1, 9)))]
    for _ in range(rng.integers(3)):
        factor = choose(rng, (2, 3, 4, 8))
        digits.insert(0, Digit(digits[0].block * factor, digits[0].stride * factor + choose(rng, (0, 5, 1000))))
    step = choose(rng, (1, 1, 1, -1, 2, 3, -4, 8))
    start = choose(rng, (0, 0, 1, 5, 8)) + max(-step, 0) * extent
    return Axis(tuple(digits), start, step)


def random_space(rng):
    shape = tuple(choose(rng, (1, 2, 5, 8, 11)) for _ in range(rng.integers(1, 4)))
    return shape, tuple((0, 1, tuple(random_axis(rng, n) for n in shape)) for _ in range(2))


def offset_of(axis, index):
    """Each digit of the position, times its stride."""
    digits, start, step, _ = axis
    above = [math.inf, *(block for block, _ in digits)]
    return sum(
        int((start + step * index) % most) // block * stride
        for most, (block, stride) in zip(above, digits, strict=False)
    )


def moves_of_spaces(*spaces):
    """The (target, source) offsets of every element."""
    return sorted(
        tuple(offset + sum(map(offset_of, axes, index)) for offset, _, axes in views)
        for shape, views in spaces
        for index in itertools.product(*map(range, shape))
    )


def moves_of_boxes(boxes):
    return sorted(
        tuple(
            offsets[view] + sum(turn * loop[1 + view] for turn, loop in zip(turns, loops, strict=True))
            for view in (0, 1)
        )
        for offsets, loops, _, _ in boxes
        for turns in itertools.product(*(range(loop[0]) for loop in loops))
    )


def moves_of_tiles(passes, space):
    grid, ragged, variants, strides = passes.tiling(space, passes.choose_tile(space, 16))
    moves = []
    for index in itertools.product(*map(range, grid)):
        variant = sum(step for step, at, count in zip(ragged, index, grid, strict=True) if at == count - 1)
        shifts = [sum(at * stride for at, stride in zip(index, each, strict=True)) for each in strides]
        moves += [(target + shifts[0], source + shifts[1]) for target, source in moves_of_spaces(variants[variant])]
    return sorted(moves)


def test_cut_visits_each_index_once_at_its_offsets(passes, rng):
    for _ in range(CASES):
        first, size = rng.integers(20).item(), rng.integers(150).item()
        axes = [random_axis(rng, first + size) for _ in range(2)]
        expected = sorted(tuple(offset_of(axis, index) for axis in axes) for index in range(first, first + size))
        assert moves_of_boxes(passes.cut(axes, first, size)) == expected, (axes, first, size)


def test_a_longer_axis_is_cut_into_no_more_pieces(passes, rng):
    for _ in range(CASES):
        axes = [random_axis(rng, 10**9) for _ in range(2)]
        period, rest = passes.period(axes), rng.integers(50).item()
        assert len(passes.cut(axes, 0, 1000 * period + rest)) <= len(passes.cut(axes, 0, 4 * period + rest)), axes


MOVES_AFTER = {
    "simplify": lambda passes, space: moves_of_spaces(passes.simplify(space)),
    "split": lambda passes, space: moves_of_boxes(passes.split(space)[0]),
    "normalise": lambda passes, space: moves_of_boxes(map(passes.normalise, passes.split(space)[0])),
    "unblock": lambda passes, space: moves_of_spaces(*passes.unblocked(space, len(space[0]) - 1)),
    "tile": moves_of_tiles,
}


@pytest.mark.parametrize("name", MOVES_AFTER)
def test_a_pass_keeps_every_move(name, passes, rng):
    for _ in range(CASES):
        space = random_space(rng)
        assert MOVES_AFTER[name](passes, space) == moves_of_spaces(space), space


def test_normalise_merges_loops_that_continue_each_other(passes):
    backwards = (100, 0, 0), ((3, -8, -16, 0), (4, 2, 4, 0)), 0, 0
    assert passes.normalise(backwards) == ((84, -32, 0), ((12, 2, 4, 0),), 0, 0)


@pytest.mark.parametrize(("row_bytes", "padding", "gaps"), [(16, 3, []), (13, 0, [(10, 3, ((4, 13, 0, 0),))])])
def test_the_end_of_a_row_is_padding_if_whole_elements_fill_it(row_bytes, padding, gaps, passes):
    rows = 0, 2, (Axis((Digit(1, row_bytes),), 0, 1), Axis((Digit(1, 2),), 0, 1))
    (_, ((_, _, axes), _)), found = passes.absorb_gaps(((4, 5), (rows, rows)), 4 * row_bytes)
    assert (Axis(*axes[1]).padding, found) == (padding, gaps)


def test_a_tile_holds_whole_blocks_or_the_whole_axis(passes, rng):
    for _ in range(CASES):
        shape, views = space = random_space(rng)
        tile = passes.choose_tile(space, choose(rng, (1, 16, 100)))
        for position, (size, extent) in enumerate(zip(tile, shape, strict=True)):
            assert 0 < size <= extent
            for axis in (axes[position] for _, _, axes in views):
                paces = {offset_of(axis, index + size) - offset_of(axis, index) for index in range(extent - size)}
                assert len(paces) <= 1, (space, tile)
