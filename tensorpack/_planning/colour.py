"""The steps that turn one tile's colour components into others. Every view has the axes N, C, H and W.

A component is a view of one channel. Where two pixels share a sample, its axis has a last digit of stride 0.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from .boxes import normalise, split
from .kernels import move_steps, nest
from .program import ONCE, Loop, Memory, Operand, Step
from .scratch import Scratch
from .simplify import Space, simplify
from .views import Axis, Digit, View, plain_axis, strided_view

N, C, H, W = range(4)
Shape = tuple[int, ...]

_MIX = struct.Struct("=i3h2x")  # tp_mix
_PLANAR = [plain_axis(stride) for stride in (4, 3, 2, 1)]
_INTERLEAVED = [plain_axis(stride) for stride in (4, 1, 3, 2)]


class Mix(NamedTuple):
    """One channel, as clamp((constant + the weighted sum of three components) >> 8, 0, 255)."""

    weights: tuple[int, ...]
    constant: int


def mixes(
    matrix: Sequence[Sequence[int]], input_bias: Sequence[int] = (0, 0, 0), output_bias: Sequence[int] = (0, 0, 0)
) -> tuple[Mix, ...]:
    """The channels of clamp(((matrix . (x - input_bias) + 128) >> 8) + output_bias, 0, 255)."""
    return tuple(
        Mix(tuple(row), 128 + 256 * bias - sum(weight * taken for weight, taken in zip(row, input_bias, strict=True)))
        for row, bias in zip(matrix, output_bias, strict=True)
    )


def shared_axis(stride: int, sharers: int) -> Axis:
    """Each `sharers` indices have one sample."""
    return Axis((Digit(sharers, stride), Digit(1, 0))) if sharers > 1 else plain_axis(stride)


def channel(view: View, index: int) -> View:
    return view._replace(offset=view.offset + view.axes[C].offset(index)).with_axis(C, plain_axis(0))


def sliced(view: View, position: int, first: int, step: int = 1) -> View:
    """As `[first::step]` along one axis."""
    axis = view.axes[position]
    return view.with_axis(position, axis._replace(start=axis.start + axis.step * first, step=axis.step * step))


def stacked(components: Sequence[View]) -> View | None:
    """The components as the channels of one view, if they lie evenly spaced in one memory."""
    first = components[0]
    spacing = components[1].offset - first.offset if components[1:] else first.itemsize
    for index, other in enumerate(components):
        if other != first._replace(offset=first.offset + index * spacing, end=other.end):
            return None
    return first._replace(end=max(other.end for other in components)).with_axis(C, plain_axis(spacing))


def has_dense_rows(view: View) -> bool:
    columns = view.axes[W]
    return columns.is_plain and columns.stride() == 1


def _with_channels(shape: Shape, channels: int) -> Shape:
    return shape[N], channels, *shape[H:]


class Constants:
    """Collects the bytes of `Memory.CONSTANTS`."""

    def __init__(self) -> None:
        self.data = b""

    def place(self, value: bytes) -> int:
        if value not in self.data:
            self.data += value
        return self.data.index(value)

    def everywhere(self, value: bytes) -> View:
        """A view in which every element is `value`."""
        offset = self.place(value)
        return strided_view(Memory.CONSTANTS, [0] * 4, len(value), offset)._replace(end=offset + len(value))


class Tile:
    """Collects the steps of one tile."""

    def __init__(self, scratch: Scratch, constants: Constants) -> None:
        self.scratch, self.constants = scratch.emptied(), constants
        self.steps: list[Step] = []

    def planes(self, shape: Shape) -> View:
        """Room for bytes, with each channel a plane."""
        return self.scratch.dense(shape, _PLANAR, 1)

    def move(self, shape: Shape, target: View, source: View) -> None:
        shape, (target, source) = simplify(Space(shape, (target, source)))
        self.steps += move_steps(shape, target, source)

    def as_planes(self, shape: Shape, components: Sequence[View]) -> View:
        """The components as one view with dense rows. They are copied only if they are not that already."""
        whole = stacked(components)
        if whole and has_dense_rows(whole):
            return whole
        planes = self.planes(_with_channels(shape, len(components)))
        if whole:
            self.move(_with_channels(shape, len(components)), planes, whole)
        else:
            for index, component in enumerate(components):
                self.move(_with_channels(shape, 1), channel(planes, index), component)
        return planes

    def interleave(self, shape: Shape, target: View, components: Sequence[View]) -> None:
        """Moves the components into the target's channels."""
        source = stacked(components) or self.as_planes(shape, components)
        self.move(_with_channels(shape, len(components)), target, source)

    def mix(
        self, shape: Shape, components: Sequence[View], channels: Sequence[Mix], target: View | None = None
    ) -> View:
        """Computes the channels as planes: in `target` if one is given and they can go there, else in scratch."""
        columns = components[0].axes[W]
        shared = not components[1].axes[W].is_plain
        first, width = columns.start, shape[W]
        if shared:
            # Chroma serves whole pairs, so all those in reach are converted, and the wanted pixels picked afterwards.
            low, high = sorted((first, first + columns.step * (width - 1)))
            first = low - low % 2
            width = high - high % 2 + 2 - first
            components = [view.with_axis(W, Axis(view.axes[W].digits, first)) for view in components]
        exact = not shared or (first, 1, width) == (columns.start, columns.step, shape[W])
        reached = shape[N], len(channels), shape[H], width
        result = target if target and exact else self.planes(reached)
        (self._mix_pairs if shared else self._mix_planes)(reached, result, components, channels)
        return result if exact else sliced(result, W, columns.start - first, columns.step)

    def _mix_planes(self, shape: Shape, target: View, components: Sequence[View], channels: Sequence[Mix]) -> None:
        planes = self.as_planes(shape, components)
        views = target, channel(planes, 0), channel(planes, 1)
        self._rows("mix_planes", shape, views, Loop(shape[W], 1, 1, 1), channels)

    def _mix_pairs(self, shape: Shape, target: View, components: Sequence[View], channels: Sequence[Mix]) -> None:
        luma = self.as_planes(shape, components[:1])
        chroma = [sliced(component, W, 0, 2) for component in components[1:]]
        halved = shape[N], 2, shape[H], shape[W] // 2
        pairs = stacked(chroma)
        if not pairs or (abs(pairs.axes[C].stride()), pairs.axes[W].stride()) != (1, 2):
            pairs = self.scratch.dense(halved, _INTERLEAVED, 1)
            self.interleave(halved, pairs, chroma)
        elif pairs.axes[C].stride() < 0:  # the third component comes first in memory
            pairs = chroma[1]
            channels = [mix._replace(weights=(mix.weights[0], *mix.weights[:0:-1])) for mix in channels]
        self._rows("mix_pairs", shape, (target, luma, pairs), Loop(halved[W], 2, 2, 2), channels)

    def subsample(self, shape: Shape, components: Sequence[View], cell: tuple[int, int]) -> list[View]:
        """Each component's mean over cells of (rows, columns), rounded half up. A cell is at most 2 x 2."""
        rows, columns = cell
        sample = components[0]
        if all(size == 1 or sample.axes[axis].stride() == 0 for axis, size in ((H, rows), (W, columns))):
            return [sliced(sliced(component, H, 0, rows), W, 0, columns) for component in components]
        cells = shape[N], len(components), shape[H] // rows, shape[W] // columns
        planes, means = self.as_planes(shape, components), self.planes(cells)
        for index in range(len(components)):
            upper, lower = (sliced(channel(planes, index), H, row, rows) for row in (0, rows - 1))
            self._rows("average", cells, (channel(means, index), upper, lower), Loop(cells[W], 1, 2, 2))
        return [channel(means, index) for index in range(len(components))]

    def _rows(
        self, kernel: str, shape: Shape, views: tuple[View, ...], row: Loop, channels: Sequence[Mix] = ()
    ) -> None:
        """Runs a kernel whose inner loop is `row` on every row, and on each of `channels` if it mixes."""
        table = b"".join(_MIX.pack(mix.constant, *mix.weights) for mix in channels)
        third = Operand(Memory.CONSTANTS, self.constants.place(table))
        each_channel = Loop(len(channels), views[0].axes[C].stride(), third=_MIX.size) if channels else ONCE
        boxes, _ = split(Space((shape[N], 1, shape[H], 1), views))
        for box in map(normalise, boxes):
            operands = (view.operand(offset) for view, offset in zip(views, box.offsets, strict=True))
            self.steps.append(Step(kernel, (*operands, third), nest(box.loops, each_channel, row), 1))
