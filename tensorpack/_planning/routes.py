"""How one tile gets from the source to the target: straight across, or by way of the scratch buffer.

A stage wants long contiguous runs. It finds them in the source, in the target, or in a dense copy of the tile.
The route with the least estimated time wins, which shuffles on the narrower type and keeps padding out of the sums.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from .costs import cycles, reads_in_order
from .kernels import LANE, LINE, move_steps
from .pixel_rows import from_pixel_rows, to_pixel_rows
from .program import Memory, Operand, Step
from .scratch import Scratch, spread
from .simplify import Space
from .stages import Stage, stage_steps
from .views import Axis, Digit

_MOST_PADDED_BYTES = 1 << 20
_LEAST_STRIP_BYTES, _MOST_STRIP_BYTES = 8 << 10, 48 << 10  # to pay for a call, and to stay near the first cache


class Route(NamedTuple):
    order: int  # whose order the scratch tiles have: an index into the views, or -1 - p for axis p innermost
    gather: bool  # the source is first moved into scratch
    scatter: bool  # the result is last moved out of scratch


DIRECT = Route(0, False, False)
_Way = Callable[[Space, Scratch], list[Step]]  # gives no steps for a tile that it does not suit


def _order(space: Space, order: int) -> Sequence[Axis]:
    if order >= 0:
        return space.views[order].axes
    # Planes: the chosen axis innermost, and the others as the source has them.
    strides = [2 + abs(axis.stride()) for axis in space.views[1].axes]
    strides[-1 - order] = 1
    return [Axis((Digit(1, stride),)) for stride in strides]


def route_steps(route: Route, stages: Sequence[Stage], space: Space, scratch: Scratch) -> list[Step]:
    """The views are the target, the source and the table of option values."""
    target, current, table = space.views
    like = _order(space, route.order)
    steps = []
    if route.gather:
        gathered = scratch.dense(space.shape, like, current.itemsize)
        steps += move_steps(space.shape, gathered, current)
        current = gathered
    for position, stage in enumerate(stages, 1):
        direct = position == len(stages) and not route.scatter and stage.itemsize
        result = target if direct else scratch.dense(space.shape, like, stage.itemsize or current.itemsize)
        steps += stage_steps(stage, space.shape, result, current, table)
        current = result
    if route.scatter or not stages:
        steps += move_steps(space.shape, target, current)
    return steps


def _relayed(step: Step, scratch: Scratch) -> Step | None:
    """A transpose that sends each strip of columns on as soon as it is ready, if the step is one and has long runs."""
    *outer, columns, rows = step.loops
    width = rows.times * step.element + step.padding
    if step.kernel != "transpose" or (width < 4 * LINE and columns.target != width):
        return None
    least = 2 * LANE // step.element
    at_once = least * max(_LEAST_STRIP_BYTES // (least * width), 1)
    apart = spread(width)
    if 2 * at_once > columns.times or at_once * apart > _MOST_STRIP_BYTES:
        return None
    buffer = Operand(Memory.SCRATCH, scratch.take(at_once * apart))
    loops = (*outer, columns, rows._replace(second=at_once, third=apart))
    return step._replace(kernel="transpose_relayed", operands=(*step.operands, buffer), loops=loops)


def bulk_steps(space: Space, scratch: Scratch, gather: bool) -> list[Step]:
    """Shuffles within scratch, so that memory sees only long runs: the target's, and the source's if `gather`."""
    target, source, _ = space.views
    steps = []
    if gather:
        gathered = scratch.dense(space.shape, source.axes, source.itemsize)
        steps += move_steps(space.shape, gathered, source)
        source = gathered
    moves = move_steps(space.shape, target, source)
    if gather or not all(map(reads_in_order, moves)):
        relayed = [_relayed(step, scratch) for step in moves]
        if all(relayed):
            return [*steps, *filter(None, relayed)]
    # Padding joins the runs up, if there is room for it.
    padded = tuple(extent + axis.padding for extent, axis in zip(space.shape, target.axes, strict=True))
    shape = padded if math.prod(padded) * target.itemsize <= _MOST_PADDED_BYTES else space.shape
    woven = scratch.dense(shape, target.axes, target.itemsize)
    axes = (
        axis._replace(padding=size - extent) for axis, size, extent in zip(woven.axes, shape, space.shape, strict=True)
    )
    steps += move_steps(space.shape, woven._replace(axes=tuple(axes)), source)
    return steps + move_steps(shape, target.without_padding() if shape is padded else target, woven)


def _candidates(stages: Sequence[Stage], space: Space) -> Iterator[Route]:
    yield DIRECT
    by_length = sorted(range(len(space.shape)), key=lambda position: -space.shape[position])
    orders = [1, 0, *(-1 - position for position in by_length[:2])]
    if not stages:
        yield from (Route(order, True, False) for order in orders)
        return
    may_gather = not stages[0].reads_source
    may_scatter = not stages[-1].writes_target and stages[-1].itemsize > 0
    if may_scatter:
        yield Route(1, False, True)
    if may_gather:
        yield Route(0, True, False)
    for order in orders:
        yield Route(order, may_gather, may_scatter)


def best_steps(stages: Sequence[Stage], space: Space, scratch: Scratch) -> list[Step]:
    """Those of the route with the least estimated time."""
    direct, *detours = (partial(route_steps, route, stages) for route in dict.fromkeys(_candidates(stages, space)))

    def estimate(way: _Way) -> float:
        steps = way(space, Scratch())
        # Steps that take turns wait for memory in turn, too.
        return sum(map(cycles, steps)) * (1 if way is direct else 1.25) if steps else math.inf

    ways: list[_Way] = [direct, *detours, *(() if stages else (from_pixel_rows, to_pixel_rows))]
    return min(ways, key=estimate)(space, scratch)
