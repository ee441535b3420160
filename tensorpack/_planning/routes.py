"""How one tile gets from the source to the target: straight across, or by way of the scratch buffer.

A stage wants long contiguous runs. It finds them in the source, in the target, or in a dense copy of the tile.
The route with the least estimated time wins, which shuffles on the narrower type and keeps padding out of the sums.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .kernels import LANE, move_steps
from .program import Memory, Step
from .simplify import Space
from .stages import Stage, stage_steps
from .views import Axis, Digit, View

_SLACK = 64  # behind each scratch tile, so that kernels may load whole vectors
_COLLIDING = 2048  # rows this far apart share the sets of the first cache
_BLOCK_CYCLES = {1: 36, 2: 14, 4: 6, 8: 3}  # to transpose one lane by two, by the size of an element
_STAGE_BLOCK = 32  # elements that a stage's inner loop takes at once


class Scratch:
    """Hands out the scratch buffer, and remembers the most that any tile needed."""

    def __init__(self) -> None:
        self.used = self.most = 0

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

        offset, size = self.used, itemsize
        placed: list[list[Digit]] = [[] for _ in shape]
        for _, position, block, count, backwards in sorted(levels):
            placed[position].append(Digit(block, -size if backwards else size))
            offset += (count - 1) * size if backwards else 0
            size *= count
        self.used += size + -size % _SLACK + _SLACK
        self.most = max(self.most, self.used)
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


def _thrashing(stride: int, rows: int) -> float:
    """The cost of each visit to part of a line, if the rows compete for one or two sets of the first cache."""
    return 0 if rows <= 8 or stride % _COLLIDING else 1.5 if stride % (2 * _COLLIDING) else 3


def _transpose_cycles(step: Step) -> float:
    """Whole blocks, however little of them is used."""
    *_, outer, columns, rows = step.loops
    width, height = rows.times * step.element + step.padding, columns.times * step.element
    block = _BLOCK_CYCLES[step.element] * (0.6 if min(rows.times, columns.times) * step.element <= LANE // 4 else 1)
    data_lanes = -(-rows.times * step.element // LANE)
    plane = block * max(data_lanes / 2, 1 if width >= 2 * LANE or height < 2 * LANE else 0.5) * -(-height // LANE)
    if width < LANE:  # each plane goes through a buffer
        plane += 100 + 2 * columns.times
    plane = max(plane, columns.times * width / 24)
    if step.element == 1:  # only then has a block more rows than a set of the cache has ways
        plane += columns.times * _thrashing(columns.target, columns.times) * (width <= 2 * LANE)
        plane += rows.times * _thrashing(rows.source, rows.times) * (height <= 2 * LANE)
    if outer.times > 1 and abs(outer.target) <= 4 * LANE:  # planes that go together have their rows in common
        plane += rows.times * -(-height // LANE) * _thrashing(rows.source, rows.times * outer.times)
    return step.elements // (rows.times * columns.times) * (100 / outer.times + 4 + plane)


def _cycles(step: Step) -> float:
    """A rough figure, good enough to rank routes."""
    *_, outer, middle, inner = step.loops
    runs = step.elements // inner.times
    planes = runs // middle.times
    calls = 30 * planes
    if step.kernel in ("copy", "strided", "fill"):
        return calls / 4 + runs * (1.5 + (step.element + step.padding) / 24)
    if step.kernel == "convert_pixels":
        return 2 * calls + runs * 0.8
    if step.kernel == "convert_planes":
        return 2 * calls + step.elements / 4
    if step.kernel == "regroup":
        return calls + runs * max(middle.target, abs(middle.source)) / LANE
    if step.kernel == "transpose":
        return _transpose_cycles(step)
    if step.kernel in ("interleave", "deinterleave"):
        pixels = middle if step.kernel == "interleave" else inner
        vectors = -(-pixels.times * step.element // (2 * LANE))
        pixel = max(abs(pixels.target), abs(pixels.source) / 2, step.elements / planes / pixels.times * step.element)
        plane = vectors * 2 * LANE / step.element * pixel / 12
        return planes * (50 / outer.times + plane + (3 if pixels.times * step.element >= LANE else 40))
    dense = (middle.target, middle.source) == (inner.target * inner.times, inner.source * inner.times)
    if dense and not middle.second and inner.times <= 2 * _STAGE_BLOCK:
        return 3 * calls + step.elements / 4
    return calls + runs * (4 + inner.times / 4 if inner.times >= _STAGE_BLOCK else 40)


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
    def cycles(route: Route) -> float:
        # Steps that take turns wait for memory in turn, too.
        return sum(map(_cycles, route_steps(route, stages, space, Scratch()))) * (1 if route is DIRECT else 1.25)

    return min(dict.fromkeys(_candidates(stages, space)), key=cycles)


def is_slow(steps: Sequence[Step]) -> bool:
    """Whether a detour through scratch might beat these moves."""
    written = sum(step.elements * step.element + step.elements // step.loops[-1].times * step.padding for step in steps)
    # Zeros that another step fills must not excuse a scalar loop.
    allowed = 0 if any(step.kernel == "strided" for step in steps) else written / 6
    return sum(map(_cycles, steps)) > 200 + allowed
