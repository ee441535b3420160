"""A layout or a plain array as one end of a pipeline."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import DType, is_four_bit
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
    return Source(shape, steps, layout.dtype, ports, planes, (), is_four_bit(layout.dtype))


def packed_target(layout: Layout) -> Target:
    nibbles = is_four_bit(layout.dtype)
    size = math.prod(layout.shape) if nibbles else layout.nbytes
    return Target(layout.dtype, PackedPort(layout, "out"), (Plane(layout._levels),), size, None, nibbles)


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
