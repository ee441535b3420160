"""Cuts an index space into boxes: loop nests in which every view moves by constant strides."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .program import Loop
from .simplify import Space
from .views import Axis


class Piece(NamedTuple):
    """Part of one axis: `size` indices from `first`, with an offset per view."""

    first: int
    size: int
    offsets: tuple[int, ...]
    loops: tuple[Loop, ...]


class Box(NamedTuple):
    offsets: tuple[int, ...]  # one per view
    loops: tuple[Loop, ...]
    padding: int = 0  # zero bytes that follow each `run` bytes of the target
    run: int = 0


def period(axes: Sequence[Axis]) -> int:
    """After how many indices all of these axes repeat their pattern."""
    return math.lcm(*(axis.digits[0].block // math.gcd(axis.digits[0].block, axis.step) for axis in axes))


def _steps_to_edge(axis: Axis, block: int, index: int) -> int:
    inside = (axis.start + axis.step * index) % block
    return -((inside - block) // axis.step) if axis.step > 0 else inside // -axis.step + 1


def _ranges(axes: Sequence[Axis], first: int, size: int) -> Iterator[tuple[int, list[tuple[int, int]]]]:
    """(first index, [(times, index step) ...]) for parts that cross no block edge at an uneven pace."""
    crossed = [
        (block // math.gcd(block, axis.step), block, axis)
        for axis in axes
        for block, _ in axis.digits
        if axis.step % block and _steps_to_edge(axis, block, first) < size
    ]
    if not crossed:
        yield first, [(size, 1)]
        return
    _, block, axis = max(crossed)
    repeat = math.lcm(*(each for each, _, _ in crossed))
    end = first + size
    head = _steps_to_edge(axis, block, first)
    if head < _steps_to_edge(axis, block, first - 1):  # starts inside a block: finish it, so that the rest is aligned
        yield from _ranges(axes, first, head)
        first += head
    times = (end - first) // repeat
    if times > 1:
        for start, loops in _ranges(axes, first, repeat):
            yield start, [(times, repeat), *loops]
        first += times * repeat
    while first < end:
        part = min(_steps_to_edge(axis, block, first), end - first)
        yield from _ranges(axes, first, part)
        first += part


def cut(axes: Sequence[Axis], first: int, size: int) -> list[Piece]:
    """Cuts `size` indices of one logical axis, given as each view has it. 70 in blocks of 32 is 2 x 32, then 6."""
    pieces = []
    for start, nest in _ranges(axes, first, size) if size else ():
        loops = tuple(Loop(times, *(axis.stride(steps, start) for axis in axes)) for times, steps in nest if times > 1)
        offsets = tuple(axis.offset(start) for axis in axes)
        pieces.append(Piece(start, math.prod(times for times, _ in nest), offsets, loops))
    return pieces


def _join(pieces: Sequence[Piece], views: int) -> Box:
    offsets = tuple(sum(piece.offsets[view] for piece in pieces) for view in range(views))
    return Box(offsets, tuple(loop for piece in pieces for loop in piece.loops))


def _trailing_padding(axis: Axis, extent: int, last: Piece, itemsize: int) -> int:
    """How many padding indices lie right behind the last piece, if that is one contiguous run of the target."""
    if not axis.padding or axis.digits[-1].stride != itemsize or last.first + last.size != extent:
        return 0
    if axis.is_plain:
        return axis.padding
    block = axis.digits[-2].block
    in_block = (axis.start + extent) % block
    return min(-in_block % block, axis.padding) if last.size <= in_block else 0


def split(space: Space) -> tuple[list[Box], list[Box]]:
    """The boxes that hold data, and those of the target's padding that could not be attached to one of them."""
    target = space.views[0]
    axes = list(zip(*(view.axes for view in space.views), strict=True))
    pieces = [cut(axis, 0, extent) for axis, extent in zip(axes, space.shape, strict=True)]
    attached = [
        _trailing_padding(axis, extent, parts[-1], target.itemsize)
        for axis, extent, parts in zip(target.axes, space.shape, pieces, strict=True)
    ]
    inner = next((position for position, count in enumerate(attached) if count), None)

    data = []
    for choice in itertools.product(*pieces):
        box = _join(choice, len(space.views))
        if inner is not None and choice[inner] is pieces[inner][-1]:
            box = box._replace(padding=attached[inner] * target.itemsize, run=choice[inner].size * target.itemsize)
        data.append(box)

    # Each padded axis in turn: its padding, over the data of the axes before it and all of those after it.
    # The axis with attached padding comes last, because the data boxes zero it only over the data of all others.
    fills = []
    padded = sorted((p for p, axis in enumerate(target.axes) if axis.padding), key=lambda position: position == inner)
    if padded:
        spans = [cut([axis], 0, extent + axis.padding) for axis, extent in zip(target.axes, space.shape, strict=True)]
        for position in padded:
            axis, extent = target.axes[position], space.shape[position]
            done = attached[position] if position == inner else 0
            spans[position] = cut([axis], extent + done, axis.padding - done)
            fills += [_join(choice, 1) for choice in itertools.product(*spans)]
            spans[position] = cut([axis], 0, extent)
    return data, fills


def flip(box: Box, loop: Loop) -> Box:
    """The same box, with `loop` running backwards."""
    offsets = tuple(offset + (loop.times - 1) * stride for offset, stride in zip(box.offsets, loop[1:], strict=False))
    position = box.loops.index(loop)
    return box._replace(offsets=offsets, loops=(*box.loops[:position], loop.reversed(), *box.loops[position + 1 :]))


def normalise(box: Box) -> Box:
    """Loops that walk the target forwards, innermost first, merged where one continues another."""
    for loop in box.loops:
        if loop.target < 0:
            box = flip(box, loop)
    loops: list[Loop] = []
    for loop in sorted(box.loops, key=lambda loop: loop.target):
        if loops and all(
            outer == inner * loops[-1].times for outer, inner in zip(loop[1:], loops[-1][1:], strict=True)
        ):
            loops[-1] = loops[-1]._replace(times=loops[-1].times * loop.times)
        else:
            loops.append(loop)
    return box._replace(loops=tuple(loops))
