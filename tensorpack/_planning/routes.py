"""How one tile gets from the source to the target: straight across, or by way of the scratch buffer.

A stage wants long contiguous runs. It finds them in the source, in the target, or in a dense copy of the tile.
The route with the least estimated time wins, which shuffles on the narrower type and keeps padding out of the sums.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .costs import cycles
from .kernels import LANE, LINE, move_steps
from .program import Memory, Operand, Step
from .simplify import Space
from .stages import Stage, stage_steps
from .views import Axis, Digit, View

_SLACK = 64  # behind each scratch tile, so that kernels may load whole vectors
_CROWDED = 512  # rows this far apart use few sets of the first cache, so they get a line between them
_MOST_PADDED_BYTES = 1 << 20
_LEAST_STRIP_BYTES, _MOST_STRIP_BYTES = 8 << 10, 48 << 10  # to pay for a call, and to stay near the first cache


class Scratch:
    """Hands out the scratch buffer, and remembers the most that any tile needed."""

    def __init__(self) -> None:
        self.used = self.most = 0

    def emptied(self) -> "Scratch":
        """For the next tile."""
        self.used = 0
        return self

    def take(self, size: int) -> int:
        """The offset of `size` fresh bytes."""
        offset = self.used
        self.used += size + -size % _SLACK + _SLACK
        self.most = max(self.most, self.used)
        return offset

    def dense(self, shape: Sequence[int], like: Sequence[Axis], itemsize: int) -> View:
        """A dense tile with its elements in the order that `like` has them."""
        levels = []
        for position, (axis, extent) in enumerate(zip(like, shape, strict=True)):
            keeps_blocks = axis.step == 1 and axis.start % axis.digits[0].block == 0
            digits = axis.digits if keeps_blocks else (Digit(1, axis.digits[-1].stride * axis.step),)
            above = extent
            for block, stride in digits:
                levels.append((abs(stride) or math.inf, position, block, -(-above // block), stride < 0))
                above = min(above, block)

        offset, size = 0, itemsize
        placed: list[list[Digit]] = [[] for _ in shape]
        for _, position, block, count, backwards in sorted(levels):
            if size % _CROWDED == 0 and count > 8:
                size += _SLACK
            placed[position].append(Digit(block, -size if backwards else size))
            offset += (count - 1) * size if backwards else 0
            size *= count
        offset += self.take(size)
        axes = tuple(Axis(tuple(sorted(digits, reverse=True))) for digits in placed)
        return View(Memory.SCRATCH, offset, itemsize, axes, self.used)


class Route(NamedTuple):
    order: int  # whose order the scratch tiles have: an index into the views, or -1 - p for axis p innermost
    gather: bool  # the source is first moved into scratch
    scatter: bool  # the result is last moved out of scratch


DIRECT = Route(0, False, False)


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
    apart = width + _SLACK * (width % _CROWDED == 0)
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
        relayed = [_relayed(step, scratch) for step in move_steps(space.shape, target, source)]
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


def best_route(stages: Sequence[Stage], space: Space) -> Route:
    def estimate(route: Route) -> float:
        # Steps that take turns wait for memory in turn, too.
        return sum(map(cycles, route_steps(route, stages, space, Scratch()))) * (1 if route is DIRECT else 1.25)

    return min(dict.fromkeys(_candidates(stages, space)), key=estimate)
