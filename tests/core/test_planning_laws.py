"""The planner's passes may rearrange work, but never change which byte goes where."""

import itertools
import math

import pytest

from support.samples import choose
from tensorpack._planning import boxes, tiles
from tensorpack._planning.program import Loop, Memory
from tensorpack._planning.simplify import Space, simplify
from tensorpack._planning.views import Axis, Digit, View

CASES = 200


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
    views = (View(memory, 0, 1, tuple(random_axis(rng, n) for n in shape)) for memory in (Memory.TARGET, Memory.SOURCE))
    return Space(shape, tuple(views))


def offset_of(axis, index):
    """Each digit of the position, times its stride."""
    position = axis.start + axis.step * index
    above = [math.inf, *(digit.block for digit in axis.digits)]
    return sum(
        int(position % most) // block * stride for most, (block, stride) in zip(above, axis.digits, strict=False)
    )


def moves_of_space(space):
    """The (target, source) offsets of every element."""
    return sorted(
        tuple(view.offset + sum(map(offset_of, view.axes, index)) for view in space.views)
        for index in itertools.product(*map(range, space.shape))
    )


def moves_of_loops(*nests):
    """The (target, source) offsets that boxes or pieces visit."""
    return sorted(
        tuple(
            offset + sum(turn * loop[1 + view] for turn, loop in zip(turns, nest.loops, strict=True))
            for view, offset in enumerate(nest.offsets)
        )
        for nest in nests
        for turns in itertools.product(*(range(loop.times) for loop in nest.loops))
    )


def test_cut_visits_each_index_once_at_its_offsets(rng):
    for _ in range(CASES):
        first, size = rng.integers(20).item(), rng.integers(150).item()
        axes = [random_axis(rng, first + size) for _ in range(2)]
        pieces = boxes.cut(axes, first, size)
        expected = sorted(tuple(offset_of(axis, index) for axis in axes) for index in range(first, first + size))
        assert moves_of_loops(*pieces) == expected, (axes, first, size)
        assert sum(piece.size for piece in pieces) == size


def test_a_longer_axis_is_cut_into_no_more_pieces(rng):
    for _ in range(CASES):
        axes = [random_axis(rng, 10**9) for _ in range(2)]
        period, rest = boxes.period(axes), rng.integers(50).item()
        assert len(boxes.cut(axes, 0, 1000 * period + rest)) <= len(boxes.cut(axes, 0, 4 * period + rest)), axes


@pytest.mark.parametrize(
    "moves_after",
    [
        pytest.param(lambda space: moves_of_space(simplify(space)), id="simplify"),
        pytest.param(lambda space: moves_of_loops(*boxes.split(space)[0]), id="split"),
        pytest.param(lambda space: moves_of_loops(*map(boxes.normalise, boxes.split(space)[0])), id="normalise"),
        pytest.param(lambda space: sorted(itertools.chain(*map(moves_of_space, tiles.unblocked(space)))), id="unblock"),
    ],
)
def test_a_pass_keeps_every_move(moves_after, rng):
    for _ in range(CASES):
        space = random_space(rng)
        assert moves_after(space) == moves_of_space(space), space


def test_normalise_merges_loops_that_continue_each_other():
    backwards = boxes.Box((100, 0), (Loop(3, -8, -16), Loop(4, 2, 4)))
    assert boxes.normalise(backwards) == boxes.Box((84, -32), (Loop(12, 2, 4),))


def test_a_tile_holds_whole_blocks_or_the_whole_axis(rng):
    for _ in range(CASES):
        space = random_space(rng)
        tile = tiles.choose_tile(space, choose(rng, (1, 16, 100)))
        for position, (size, extent) in enumerate(zip(tile, space.shape, strict=True)):
            assert 0 < size <= extent
            for axis in (view.axes[position] for view in space.views):
                paces = {offset_of(axis, index + size) - offset_of(axis, index) for index in range(extent - size)}
                assert len(paces) <= 1, (space, tile)
