"""Where each element of a logical index space lies in one memory."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .program import Memory, Operand


class Digit(NamedTuple):
    """Each `block` positions along an axis add `stride` bytes."""

    block: int
    stride: int


class Axis(NamedTuple):
    """Index i is at position `start + step * i`, which is written in `digits`, most significant first."""

    digits: tuple[Digit, ...]
    start: int = 0
    step: int = 1
    padding: int = 0  # indices past the end that a target stores, as zeros

    def offset(self, index: int) -> int:
        rest, offset = self.start + self.step * index, 0
        for block, stride in self.digits:
            digit, rest = divmod(rest, block)
            offset += digit * stride
        return offset

    def stride(self, steps: int = 1, index: int = 0) -> int:
        """The bytes from one index to another, `steps` later."""
        return self.offset(index + steps) - self.offset(index)

    @property
    def is_plain(self) -> bool:
        return len(self.digits) == 1


def plain_axis(stride: int, padding: int = 0) -> Axis:
    return Axis((Digit(1, stride),), padding=padding)


class View(NamedTuple):
    memory: Memory
    offset: int
    itemsize: int
    axes: tuple[Axis, ...]
    end: int = 0  # kernels may load whole vectors up to here, though they use only the view's own bytes
    tile_strides: tuple[int, ...] = ()

    def operand(self, offset: int = 0) -> Operand:
        return Operand(self.memory, self.offset + offset, self.tile_strides)

    def with_axis(self, position: int, axis: Axis) -> "View":
        return self._replace(axes=(*self.axes[:position], axis, *self.axes[position + 1 :]))

    def without_padding(self) -> "View":
        return self._replace(axes=tuple(axis._replace(padding=0) for axis in self.axes))


def strided_view(memory: Memory, strides: Iterable[int], itemsize: int, offset: int = 0) -> View:
    return View(memory, offset, itemsize, tuple(map(plain_axis, strides)))


def with_end(view: View, shape: Sequence[int]) -> View:
    """Lets kernels read up to the view's last byte."""
    end = view.offset + view.itemsize
    for axis, extent in zip(view.axes, shape, strict=True):
        end += max(axis.offset(0), axis.offset(extent - 1))
    return view._replace(end=end)
