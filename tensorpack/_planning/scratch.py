"""Lays tiles out in a thread's scratch buffer."""

import math
from collections.abc import Sequence

from .program import Memory
from .views import Axis, Digit, View

_SLACK = 64  # behind each tile, so that kernels may load whole vectors
_CROWDED = 512  # rows this far apart use few sets of the first cache, so they get a line between them


def spread(row_bytes: int) -> int:
    """How far apart to put many rows of this size."""
    return row_bytes + _SLACK * (row_bytes % _CROWDED == 0)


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
            if count > 8:
                size = spread(size)
            placed[position].append(Digit(block, -size if backwards else size))
            offset += (count - 1) * size if backwards else 0
            size *= count
        offset += self.take(size)
        axes = tuple(Axis(tuple(sorted(digits, reverse=True))) for digits in placed)
        return View(Memory.SCRATCH, offset, itemsize, axes, self.used)
