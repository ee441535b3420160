"""The two ends of a call, as the planner and the executor need them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import DType, is_four_bit
from .._native.call import Port
from .._planning.images import Decoder, Encoder
from .._planning.program import Memory
from .._planning.views import Axis, Digit, View, strided_view
from .ports import PackedPort, PlainPort


class Geometry(NamedTuple):
    """All that a plan knows of a plain array."""

    shape: Shape
    strides: tuple[int, ...]
    dtype: DType


class Side(NamedTuple):
    shape: Shape  # logical
    dtype: DType
    view: View
    port: Port
    packed_size: int | None = None  # in the view's units; None for a plain array, whose gaps are not ours
    nibbles: bool = False  # the view counts half bytes
    # An image that no single view describes has one of these two, and `view` is only its first plane.
    decoder: Decoder | None = None
    encoder: Encoder | None = None
    standard: str | None = None  # of a YUV image, if the side is all of its channels
    further_ports: tuple[Port, ...] = ()  # of separate planes

    @property
    def ports(self) -> tuple[Port, ...]:
        return self.port, *self.further_ports


def packed_side(layout: Layout, memory: Memory, region: Sequence[range] | None = None) -> Side:
    axes = []
    for position, extent in enumerate(layout.shape):
        levels = [level for level in layout._levels if level.axis == position]
        digits = tuple(Digit(level.block, level.stride) for level in levels)
        if region is None:
            axes.append(Axis(digits, padding=levels[0].extent * levels[0].block - extent))
        else:
            axes.append(Axis(digits, region[position].start, region[position].step))
    nibbles = is_four_bit(layout.dtype)
    return Side(
        layout.shape if region is None else tuple(map(len, region)),
        layout.dtype,
        View(memory, 0, layout.dtype.itemsize, tuple(axes)),
        PackedPort(layout, "out" if memory is Memory.TARGET else "buffer"),
        math.prod(layout.shape) if nibbles else layout.nbytes,
        nibbles,
    )


def plain_side(array: Geometry, memory: Memory, places: Sequence[int], rank: int) -> Side:
    """`places` has the logical axis of each of the array's. The others, up to `rank`, have length 1."""
    sizes, steps = dict(zip(places, array.shape, strict=True)), dict(zip(places, array.strides, strict=True))
    shape, strides = tuple(sizes.get(axis, 1) for axis in range(rank)), [steps.get(axis, 0) for axis in range(rank)]
    view = strided_view(memory, strides, array.dtype.itemsize)
    return Side(shape, array.dtype, view, PlainPort(array.shape, array.dtype, array.strides))


def contiguous(shape: Shape, dtype: DType) -> Geometry:
    return Geometry(shape, tuple(dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))), dtype)
