"""From views and stages to a program."""

import itertools
import math
from collections.abc import Iterator, Sequence

from . import tiles
from .boxes import Box, split
from .costs import is_slow, reads_few_streams
from .kernels import fill_step, padding_step
from .program import Memory, Offered, Program, Step, Sweep, never
from .routes import DIRECT, best_steps, bulk_steps, route_steps
from .scratch import Scratch
from .simplify import Gap, Space, absorb_gaps, simplify
from .stages import Stage
from .traffic import Traffic
from .views import View, strided_view, with_end

LONE_TILE_BYTES = 256 << 10  # a lone kernel blocks for the caches by itself, so this is only a thread's share of work
SHARED_TILE_BYTES = 16 << 10  # steps that share lines, or only move data through scratch, stay in the first cache
STAGED_TILE_BYTES = 64 << 10  # of the narrower type: long runs of the wider one matter more than the first cache
STAGED_RUN_BYTES = 6 << 10  # beyond this, a smaller tile wins: its steps overlap in time
BULK_TILE_BYTES = 128 << 10  # two of these fit the second cache
BULK_RUN_BYTES = 1 << 10  # memory serves shorter runs so badly that a tile four times as large pays
_WIDEST_PIXEL = 512  # bytes; the parts of a wider one have most of their lines to themselves
_LARGEST_BLOCK = 16 << 10  # elements; keeps the scratch of one thread small


def single(steps: Sequence[Step]) -> Sweep:
    return Sweep((), (), (tuple(steps),))


def _uses_scratch(sweep: Sweep) -> bool:
    return any(step.operands[0].memory is Memory.SCRATCH for steps in sweep.variants for step in steps)


def _share_lines(steps: Sequence[Step]) -> bool:
    """Whether two steps start so close together, on either side, that they must be parts of the same pixels."""
    for side in (0, 1):
        starts = sorted(step.operands[side].offset for step in steps if len(step.operands) > side)
        if any(after - before < _WIDEST_PIXEL for before, after in itertools.pairwise(starts)):
            return True
    return False


def _direct(space: Space, stages: Sequence[Stage], scratch: Scratch, tile_bytes: int) -> Sweep:
    tile = tiles.choose_tile(space, tile_bytes // max(view.itemsize for view in space.views[:2]))
    return tiles.sweep(space, tile, lambda one: route_steps(DIRECT, stages, one, scratch))


def _routed(space: Space, stages: Sequence[Stage], scratch: Scratch, tile: tuple[int, ...]) -> Sweep:
    return tiles.sweep(space, tile, lambda one: best_steps(stages, one, scratch.emptied()))


def _moved(space: Space, scratch: Scratch, traffic: Traffic) -> Sweep:
    itemsize = space.views[0].itemsize
    moves = _direct(space, (), scratch, LONE_TILE_BYTES)
    if traffic.needs_detour(moves.variants[0]):
        gather = not all(map(reads_few_streams, moves.variants[0]))
        usual = tiles.choose_tile(space, BULK_TILE_BYTES // itemsize)
        tile = max(usual, tiles.choose_tile(space, 4 * BULK_TILE_BYTES // itemsize, BULK_RUN_BYTES), key=math.prod)
        return tiles.sweep(space, tile, lambda one: bulk_steps(one, scratch.emptied(), gather))
    if any(map(_share_lines, moves.variants)):
        moves = _direct(space, (), scratch, SHARED_TILE_BYTES)
    if not is_slow(moves.variants[0]):
        return moves
    data = space._replace(views=tuple(view.without_padding() for view in space.views))  # padding takes no scratch
    routed = _routed(space, (), scratch, tiles.choose_tile(data, SHARED_TILE_BYTES // itemsize, STAGED_RUN_BYTES // 2))
    return routed if _uses_scratch(routed) else moves


def _converted(space: Space, stages: Sequence[Stage], scratch: Scratch) -> Sweep:
    narrow, wide = sorted(view.itemsize for view in space.views[:2])
    elements = min(STAGED_TILE_BYTES // narrow, LONE_TILE_BYTES // wide) // len(stages)
    routed = _routed(space, stages, scratch, tiles.choose_tile(space, elements, STAGED_RUN_BYTES))
    if not routed.grid or _uses_scratch(routed):
        return routed
    is_lone = all(len(steps) == 1 for steps in routed.variants)
    return _direct(space, stages, scratch, LONE_TILE_BYTES if is_lone else STAGED_TILE_BYTES)


def _tiled(space: Space, stages: Sequence[Stage], scratch: Scratch, traffic: Traffic) -> Sweep:
    return _converted(space, stages, scratch) if stages else _moved(space, scratch, traffic)


def _sweeps(space: Space, stages: Sequence[Stage], scratch: Scratch, traffic: Traffic) -> Iterator[Sweep]:
    if math.prod(tiles.periods(space)) <= _LARGEST_BLOCK:
        yield _tiled(space, stages, scratch, traffic)
        return
    yield from (_tiled(simplify(part), stages, scratch, traffic) for part in tiles.unblocked(space))
    target = space.views[0]
    data, fills = split(Space(space.shape, (target,)))
    steps = [padding_step(box, target) for box in data if box.padding]
    yield single(steps + [fill_step(box, target, target.itemsize) for box in fills])


def gap_sweeps(gaps: Sequence[Gap], target: View) -> list[Sweep]:
    return [single([fill_step(Box((gap.offset,), gap.loops), target, gap.size) for gap in gaps])] if gaps else []


def zero_gaps(space: Space, stages: Sequence[Stage], packed_bytes: int | None) -> tuple[Space, list[Sweep]]:
    """Each byte of a packed target that no element reaches becomes padding, or else is zeroed by these sweeps."""
    if packed_bytes is None:
        return space, []
    space, gaps = absorb_gaps(space, packed_bytes)
    elements = math.prod(space.shape)
    if elements % 2 and any(stage.writes_target for stage in stages):  # no nibble fills the last byte's high half
        gaps.append(Gap(elements // 2, 1, ()))
    return space, gap_sweeps(gaps, space.views[0])


def plan_program(
    shape: tuple[int, ...],
    target: View,
    source: View,
    stages: Sequence[Stage] = (),
    table: View | None = None,
    packed_bytes: int | None = None,
    offered: Offered = never,
) -> Program:
    """Moves `source` through `stages` into `target`.

    `table` says where each element finds its option values. If the target is a packed buffer, `packed_bytes` is its
    size, and every byte of it that holds no element is zeroed.
    """
    elements = math.prod(shape)
    in_nibbles = any(stage.writes_target for stage in stages)
    if not elements:
        zeroing = [single([fill_step(Box((0,), ()), target, packed_bytes)])] if packed_bytes else []
        return Program(tuple(zeroing), cost=packed_bytes or 0)

    table = table or strided_view(Memory.TABLE, [0] * len(shape), 0)
    space = simplify(Space(shape, (target, with_end(source, shape), table)))
    space, sweeps = zero_gaps(space, stages, packed_bytes)
    scratch = Scratch()
    traffic = Traffic(elements * source.itemsize + (packed_bytes or elements * target.itemsize), offered)
    sweeps += _sweeps(space, [stage._replace(offered=traffic.can_run) for stage in stages], scratch, traffic)
    return Program(traffic.streamed(sweeps), scratch.most, traffic.cost, serial=in_nibbles)


def plan_scan(shape: tuple[int, ...], source: View, stages: Sequence[Stage]) -> Program:
    """Reads `source` through `stages`, the last of which has no result."""
    return plan_program(shape, source, source, stages)
