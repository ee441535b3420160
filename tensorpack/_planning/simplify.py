"""Passes that rewrite the whole index space, before it is tiled. The first view is the target."""

import itertools
from typing import NamedTuple

from .program import Loop
from .views import Axis, View, plain_axis


class Space(NamedTuple):
    """Several views of one logical shape."""

    shape: tuple[int, ...]
    views: tuple[View, ...]


class Gap(NamedTuple):
    """Target bytes that belong to no index, such as the end of a row with an odd pitch."""

    offset: int
    size: int
    loops: tuple[Loop, ...]


def _flattened(axis: Axis, extent: int) -> tuple[int, Axis]:
    """An offset, and the axis without the digits that stay constant or only continue the next one."""
    first, last = axis.start, axis.start + axis.step * (extent + axis.padding - 1)
    offset, digits = 0, list(axis.digits)
    while len(digits) > 1 and first // digits[0].block == last // digits[0].block:
        block, stride = digits.pop(0)
        offset += first // block * stride
        first, last = first % block, last % block
    kept = digits[-1:]
    for digit in reversed(digits[:-1]):
        if digit.block != kept[0].block and digit.stride * kept[0].block != kept[0].stride * digit.block:
            kept.insert(0, digit)
        elif digit.block == kept[0].block:  # a block of one: the inner digit is always 0
            kept[0] = digit
    axis = Axis(tuple(kept), first, axis.step, axis.padding)
    if axis.step % kept[0].block == 0:
        return offset + axis.offset(0), plain_axis(axis.stride(), axis.padding)
    return offset, axis


def flatten_digits(space: Space) -> Space:
    views = []
    for view in space.views:
        flattened = [_flattened(axis, extent) for axis, extent in zip(view.axes, space.shape, strict=True)]
        offset = view.offset + sum(offset for offset, _ in flattened)
        views.append(view._replace(offset=offset, axes=tuple(axis for _, axis in flattened)))
    return Space(space.shape, tuple(views))


def _without_axis(space: Space, position: int) -> Space:
    views = (view._replace(axes=view.axes[:position] + view.axes[position + 1 :]) for view in space.views)
    return Space(space.shape[:position] + space.shape[position + 1 :], tuple(views))


def drop_unit_axes(space: Space) -> Space:
    """Needs flattened digits, so that such an axis adds no offset."""
    for position in reversed(range(len(space.shape))):
        if space.shape[position] == 1 and not any(view.axes[position].padding for view in space.views):
            space = _without_axis(space, position)
    return space


def _continues(outer: Axis, inner: Axis, extent: int) -> bool:
    plain = outer.is_plain and inner.is_plain and not inner.padding
    return plain and outer.digits[0].stride == inner.digits[0].stride * extent


def fuse_axes(space: Space) -> Space:
    """Joins axes that follow each other in every view, as H and W mostly do."""
    for outer, inner in itertools.permutations(range(len(space.shape)), 2):
        extent = space.shape[inner]
        if all(_continues(view.axes[outer], view.axes[inner], extent) for view in space.views):
            shape = list(space.shape)
            shape[inner] *= shape[outer]
            views = (
                view.with_axis(inner, view.axes[inner]._replace(padding=view.axes[outer].padding * extent))
                for view in space.views
            )
            return fuse_axes(_without_axis(Space(tuple(shape), tuple(views)), outer))
    return space


def simplify(space: Space) -> Space:
    return fuse_axes(drop_unit_axes(flatten_digits(space)))


class _Level(NamedTuple):
    stride: int
    extent: int
    axis: int
    block: int
    outermost: bool


def _levels(target: View, shape: tuple[int, ...]) -> list[_Level]:
    """The target's digits in memory order, innermost first. One that never steps can have any stride: skip it."""
    levels = []
    for position, (axis, extent) in enumerate(zip(target.axes, shape, strict=True)):
        above = extent + axis.padding
        for digit in axis.digits:
            levels.append(_Level(digit.stride, above // digit.block, position, digit.block, digit == axis.digits[0]))
            above = digit.block
    return sorted(level for level in levels if level.extent > 1)


def absorb_gaps(space: Space, nbytes: int) -> tuple[Space, list[Gap]]:
    """Accounts for every byte of a packed target that no index reaches.

    A gap becomes padding of the axis inside it where it can, so that the kernel which writes that axis zeroes it too.
    """
    levels = _levels(space.views[0], space.shape)
    itemsize = space.views[0].itemsize
    if (levels[0].stride if levels else nbytes) > itemsize:
        views = (view._replace(axes=(*view.axes, plain_axis(view.itemsize))) for view in space.views)
        levels.insert(0, _Level(itemsize, 1, len(space.shape), 1, True))
        space = Space((*space.shape, 1), tuple(views))

    target = space.views[0]
    gaps: list[Gap] = []
    for position, level in enumerate(levels):
        outer = levels[position + 1 :]
        used = level.extent * level.stride
        spare = (outer[0].stride if outer else nbytes) - used
        # Padding elements would have the gaps found so far inside them, and nothing would zero those.
        if spare and not gaps and level.outermost and spare % level.stride == 0:
            axis = target.axes[level.axis]
            padding = axis.padding + spare // level.stride * level.block
            target = target.with_axis(level.axis, axis._replace(padding=padding))
        elif spare:
            gaps.append(Gap(used, spare, tuple(Loop(each.extent, each.stride) for each in outer)))
    return Space(space.shape, (target, *space.views[1:])), gaps
