"""What the planner hands to the executor, as plain values."""

import enum
import math
from collections.abc import Callable
from typing import NamedTuple


class Memory(enum.IntEnum):
    """What an offset is relative to. The executor has the same numbers."""

    TARGET = 0
    SOURCE = 1
    SCRATCH = 2
    TABLE = 3  # the values of the conversion options
    STATUS = 4  # where a scan reports what it found
    SECOND_SOURCE = 5  # further planes of a source that has several
    THIRD_SOURCE = 6
    CONSTANTS = 7  # the program's own


class Loop(NamedTuple):
    """`times` turns, and the bytes that each turn adds to each operand."""

    times: int
    target: int = 0
    source: int = 0
    second: int = 0
    third: int = 0

    def reversed(self) -> "Loop":
        return Loop(self.times, -self.target, -self.source, -self.second, -self.third)


ONCE = Loop(1)


class Operand(NamedTuple):
    memory: Memory
    offset: int
    tile_strides: tuple[int, ...] = ()  # one per axis of the sweep's grid; missing ones are 0


class Step(NamedTuple):
    """One kernel on one box. The kernel runs the last three loops, and the executor those before them."""

    kernel: str
    operands: tuple[Operand, ...]  # in the order of a Loop's strides
    loops: tuple[Loop, ...]
    element: int  # bytes
    padding: int = 0  # zero bytes that follow each run of the last loop
    types: tuple[str, ...] = ()  # of source and target, where the kernel converts

    @property
    def elements(self) -> int:
        return math.prod(loop.times for loop in self.loops)


Offered = Callable[[Step], bool]  # whether the tier has a kernel for a step; asked of those that not every tier has


def never(_step: Step) -> bool:
    return False


class Sweep(NamedTuple):
    """A grid of tiles, outermost axis first.

    The last tile along a ragged axis differs from the others. Bit k of an index into `variants` says that the tile
    is the last along the k-th ragged axis.
    """

    grid: tuple[int, ...]
    ragged: tuple[int, ...]
    variants: tuple[tuple[Step, ...], ...]


class Program(NamedTuple):
    sweeps: tuple[Sweep, ...] = ()
    scratch_bytes: int = 0
    cost: int = 0  # bytes read and written
    serial: bool = False  # tiles share target bytes, so they must not run at once
    constants: bytes = b""
