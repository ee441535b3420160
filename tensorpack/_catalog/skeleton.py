"""`Skeleton`: all of a layout that its extents do not change. It is checked once, and then serves any shape."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .._cache import remember, skeletons
from .._checks import Shape, is_strict, round_up
from .._dtypes import is_four_bit, is_swapped, resolve_dtype
from .._errors import LayoutError
from .._native.fingerprint import fingerprint
from . import rules
from .notation import VENDOR_ORDER, Arrangement, Format
from .rows import resolve_format, row_of


class Level(NamedTuple):
    """One axis of the storage. Logical index i along `axis` lies at (i // block % extent) * stride."""

    axis: int
    block: int
    extent: int
    stride: int  # in bytes; in elements for the 4-bit types


class _Bone(NamedTuple):
    """A level before there is a shape."""

    axis: int
    block: int
    extent: int | None  # None for the outermost of its axis
    multiple: int = 1  # that the axis is padded to
    alignment: int = 0  # of the stride, in bytes


def _axis_letters(format: Format, rank: int) -> dict[str, int]:
    """The logical axis that each letter means. N is the axis before a format's own; LINEAR borrows the usual ones."""
    letters = format._axes or (VENDOR_ORDER if rank >= 5 else "CHW")
    letters = letters if "N" in letters else "N" + letters
    return dict(zip(reversed(letters), reversed(range(rank)), strict=False))


def _bones(arrangement: Arrangement, letters: Mapping[str, int], rank: int) -> list[_Bone]:
    """Innermost first."""
    bones, blocks = [], [1] * rank
    for letter, size, block in reversed(arrangement.terms):
        axis = letters[letter]
        if size is None:
            multiple = math.lcm(blocks[axis], arrangement.multiple.get(letter, 1))
            bones.append(_Bone(axis, blocks[axis], None, multiple, arrangement.align.get(letter, 0)))
        else:
            bones.append(_Bone(axis, block or blocks[axis], size))
            blocks[axis] *= size
    leading = rank - len({bone.axis for bone in bones})
    return bones + [_Bone(axis, 1, None) for axis in reversed(range(leading))]


class Skeleton:
    """Of `shape`, it keeps only the rank and whether there is one channel."""

    def __init__(self, format: object, shape: Shape, dtype: object, dla: object, strict: object) -> None:
        given = resolve_format(format)
        self.dtype = resolve_dtype(dtype)
        self.format = given._for_dtype(self.dtype)
        self.dla, self.strict, self.row = rules.checked_dla(dla), is_strict(strict), row_of(self.format)
        if is_swapped(self.dtype):
            raise LayoutError(f"Packed data has this machine's byte order, but the dtype is {self.dtype.str}.")
        rules.check_structure(self.row, shape, self.dtype)
        if self.strict:
            rules.check_dtype(self.row, self.dtype, self.dla)
        self._checks_extents = rules.limits_extents(self.row, self.dla)
        self.letters, self.per_byte = _axis_letters(self.format, len(shape)), 2 if is_four_bit(self.dtype) else 1
        self.storage_dtype = np.dtype(np.uint8) if is_four_bit(self.dtype) else self.dtype
        # Whether the vendor's C array has an axis for each level.
        self.is_spelt_by_levels = self.per_byte == self.row.merged_axes == 1 and not self.row.is_matrix_of_words
        self._bones = _bones(self.format._arrangement(shape, self.dtype, self.dla), self.letters, len(shape))

    def lay_out(self, shape: Shape, pitch: Mapping[int, int]) -> tuple[tuple[Level, ...], Shape, int]:
        """The levels, outermost first, their extents, and the size in their units."""
        if self._checks_extents:
            rules.check_structure(self.row, shape, self.dtype)
            if self.strict:
                rules.check_dla_limits(self.row, shape, self.dla)
        levels: tuple[Level, ...] = ()
        extents: Shape = ()
        size = self.dtype.itemsize
        for axis, block, extent, multiple, alignment in self._bones:
            if extent is None:
                extent = (shape[axis] + -shape[axis] % multiple) // block
                if alignment or axis in pitch:
                    size = self._stride(axis, size, alignment, pitch.get(axis))
            # Level's own constructor would be a third of a new layout's time.
            levels, extents = (tuple.__new__(Level, (axis, block, extent, size)), *levels), (extent, *extents)
            size *= extent
        return levels, extents, size

    def _stride(self, axis: int, dense: int, alignment: int, pitch: int | None) -> int:
        stride = round_up(dense, alignment * self.per_byte) if pitch is None else pitch * self.per_byte
        if stride >= dense and not stride % self.dtype.itemsize:
            return stride
        name = next((letter for letter, each in self.letters.items() if each == axis), f"axis {axis}")
        if stride < dense:
            least = -(-dense // self.per_byte)
            raise LayoutError(
                f"The pitch of {name} is {pitch} bytes, but one step along it holds {least}. "
                f"Pass at least {least}; a pitch counts bytes, not elements."
            )
        raise LayoutError(
            f"The stride of {name} comes to {stride} bytes. "
            f"Give a pitch or alignment that is a multiple of the element's {self.dtype.itemsize}."
        )


def skeleton_of(format: object, shape: Shape, dtype: object, dla: object, strict: object) -> Skeleton:
    key = fingerprint(None, format, dtype, dla, strict, len(shape), shape[-3:-2] == (1,))
    found: Skeleton = skeletons.get(key) or remember(skeletons, key, Skeleton(format, shape, dtype, dla, strict))
    return found
