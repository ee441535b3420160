"""A layout or a plain array as one end of a pipeline."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import DType
from .._native.description import Plane, Source, Target
from .ports import PackedPort, PlainPort

Window: TypeAlias = tuple[Shape, Shape]  # a region without its origin: its extents, and its steps


class Geometry(NamedTuple):
    """All that a plan knows of a plain array."""

    shape: Shape
    strides: tuple[int, ...]
    dtype: DType


def packed_source(layout: Layout, window: Window | None) -> Source:
    shape, steps = window or (layout.shape, None)
    ports, planes = (PackedPort(layout, "buffer"),), (Plane(layout._levels),)
    return Source(shape, steps, layout.dtype, ports, planes, (), layout._skeleton.per_byte == 2, layout.shape)


def packed_target(layout: Layout) -> Target:
    per_byte, planes = layout._skeleton.per_byte, (Plane(layout._levels),)
    return Target(layout.dtype, PackedPort(layout, "out"), planes, layout.nbytes * per_byte, None, per_byte == 2)


def _paired(plane: Plane, axis: int) -> Plane | None:
    """The plane of bytes that 4-bit neighbours along `axis` share, if they always do."""
    *outer, last = plane.levels
    if last[0] != axis or last[1] != 1 or last[2] % 2 or last[3] != 1:
        return None
    if any(stride % 2 or (along == axis and block % 2) for along, block, _, stride in outer):
        return None
    levels = [
        (along, block // 2 if along == axis else block, extent, stride // 2) for along, block, extent, stride in outer
    ]
    return Plane([*levels, (axis, 1, last[2] // 2, 1)])


def in_pairs(source: Source, target: Target) -> tuple[Source, Target] | None:
    """Where both sides pair the same 4-bit neighbours, a move need only see their bytes."""
    if not (source.nibbles and target.nibbles and source.shape and source.dtype == target.dtype):
        return None
    axis = source.planes[0].levels[-1][0]
    read, written = _paired(source.planes[0], axis), _paired(target.planes[0], axis)
    is_whole = (
        source.whole and source.whole[axis] == source.shape[axis] and (not source.steps or source.steps[axis] == 1)
    )
    if not (read and written and is_whole) or source.shape[axis] % 2:
        return None
    shape = (*source.shape[:axis], source.shape[axis] // 2, *source.shape[axis + 1 :])
    byte, size = np.dtype(np.uint8), (target.packed_size or 0) // 2
    return (
        source._replace(shape=shape, dtype=byte, planes=(read,), nibbles=False),
        target._replace(dtype=byte, planes=(written,), packed_size=size, nibbles=False),
    )


def _plain(array: Geometry, places: Sequence[int]) -> tuple[PlainPort, Plane]:
    """`places` has the logical axis of each of the array's. Any others have length 1."""
    levels = list(zip(places, itertools.repeat(1), array.shape, array.strides))
    return PlainPort(array.shape, array.dtype, array.strides), Plane(levels)


def plain_source(array: Geometry, places: Sequence[int], shape: Shape) -> Source:
    port, plane = _plain(array, places)
    return Source(shape, None, array.dtype, (port,), (plane,))


def plain_target(array: Geometry, places: Sequence[int]) -> Target:
    port, plane = _plain(array, places)
    return Target(array.dtype, port, (plane,))


def contiguous(shape: Shape, dtype: DType) -> Geometry:
    strides, stride = [], dtype.itemsize
    for extent in reversed(shape):
        strides.append(stride)
        stride *= extent
    return Geometry(shape, tuple(reversed(strides)), dtype)
