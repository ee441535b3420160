"""`Layout`: a format bound to a shape and a dtype."""

import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

from .._checks import MAX_BYTES, Shape, checked_shape, whole_number
from .._dtypes import DType, is_four_bit
from .._errors import LayoutError
from .._interop.arrays import Array, aligned_empty
from .notation import Format
from .rows import NamedFormat, is_first_release_layout, named_format
from .skeleton import skeleton_of


def _checked_pitch(pitch: object, letters: Mapping[str, int], rank: int) -> dict[int, int]:
    if not isinstance(pitch, Mapping):
        raise LayoutError(f'pitch is {pitch!r}. Pass a mapping from axis to bytes, such as {{"H": 2048}}.')
    checked = {}
    for key, value in pitch.items():
        axis, stride = letters.get(key, whole_number(key)), whole_number(value)
        if axis is None or not 0 <= axis < rank:
            raise LayoutError(f"pitch names the axis {key!r}, but this layout's are {', '.join(reversed([*letters]))}.")
        if stride is None or stride < 0:
            raise LayoutError(f"pitch[{key!r}] is {value!r}. Pass the stride as a whole number of bytes.")
        checked[axis] = stride
    return checked


class Layout:
    """A format bound to a logical, unpadded shape and a dtype. Immutable, hashable and picklable.

    `dla` ("orin" or "xavier") applies DLA's limits and row alignment. `pitch={"H": 2048}` sets a stride in bytes.
    `strict=False` lifts the vendor's dtype and size rules.

        >>> layout = Layout("chw32", (1, 70, 8, 8), "int8")
        >>> layout.storage_shape, layout.nbytes
        ((1, 3, 8, 8, 32), 6144)
    """

    __slots__ = (
        "_dla", "_dtype", "_format", "_hash", "_levels", "_nbytes", "_pitch", "_shape", "_skeleton", "_storage_shape",
    )  # fmt: skip

    def __init__(
        self,
        format: object,
        shape: Iterable[int],
        dtype: object,
        *,
        dla: str | None = None,
        pitch: Mapping[Any, int] | None = None,
        strict: bool = True,
    ) -> None:
        if is_first_release_layout(format, shape, dtype):
            format = named_format(str(format), None)
        self._shape = shape = checked_shape(shape)
        self._skeleton = skeleton = skeleton_of(format, shape, dtype, dla, strict)
        self._format, self._dtype, self._dla = skeleton.format, skeleton.dtype, skeleton.dla
        self._pitch = {} if pitch is None else _checked_pitch(pitch, skeleton.letters, len(shape))
        self._levels, extents, size = skeleton.lay_out(shape, self._pitch)
        # NumPy refuses a shape that overflows even where another of its axes is 0.
        if size > MAX_BYTES or (not size and math.prod(filter(None, extents)) * self._dtype.itemsize > MAX_BYTES):
            raise LayoutError(f"The size of {self._describe()} overflows: the limit is 2**60 bytes. Check the shape.")
        self._nbytes = -(-size // skeleton.per_byte)
        is_array = size == math.prod(extents) * self._dtype.itemsize > 0 and skeleton.is_spelt_by_levels
        self._storage_shape = extents if is_array else self._find_storage_shape()
        self._hash = 0  # until it is asked for

    @property
    def format(self) -> Format:
        return self._format

    @property
    def shape(self) -> Shape:
        """The logical shape, without padding."""
        return self._shape

    @property
    def dtype(self) -> DType:
        return self._dtype

    @property
    def nbytes(self) -> int:
        """The size of a packed buffer, padding included."""
        return self._nbytes

    @property
    def storage_shape(self) -> Shape:
        """The vendor's C array, or flat where no C array can express the padding. 4-bit types count bytes."""
        return self._storage_shape

    def _find_storage_shape(self) -> Shape:
        flat, row, halves = (self._nbytes // self._dtype.itemsize,), self._skeleton.row, is_four_bit(self._dtype)
        if (halves and not row.order) or (self._levels and self._levels[-1].stride != self._dtype.itemsize):
            return flat
        extents = [level.extent for level in self._levels[:1]]
        for outer, level in zip(self._levels, self._levels[1:], strict=False):
            extent, rest = divmod(outer.stride, level.stride) if level.stride else (level.extent, outer.stride)
            if rest:
                return flat
            extents.append(extent)
        if row.is_matrix_of_words:
            extents[len(self._shape) - 1 :] = [math.prod(extents[len(self._shape) - 1 :])]
        if halves:
            extents[-1], odd = divmod(extents[-1], 2)
            if odd:
                return flat
        return (math.prod(extents[: row.merged_axes]), *extents[row.merged_axes :]) if extents else ()

    @property
    def _storage_dtype(self) -> DType:
        return self._skeleton.storage_dtype

    def offset(self, index: Iterable[int]) -> int:
        """Where the element at a logical index lies, in bytes. Two 4-bit elements share a byte."""
        try:
            position = checked_shape(index)
        except LayoutError:
            position = None
        if position is None or len(position) != len(self._shape) or any(map(int.__ge__, position, self._shape)):
            raise LayoutError(
                f"The index {index!r} is not in the shape {self._shape}. Pass one whole number per axis, "
                "from 0 to one less than its size."
            )
        offset = sum(position[level.axis] // level.block % level.extent * level.stride for level in self._levels)
        return offset // 2 if is_four_bit(self._dtype) else offset

    def empty(self) -> Array:
        """An uninitialised buffer of `storage_shape`, aligned to 256 bytes."""
        return aligned_empty(self._storage_shape, self._storage_dtype)

    def _level_names(self) -> list[str]:
        """Each level as a subscript of the vendor's C array, such as "c/32", "h" or "c%32"."""
        letters = {axis: letter.lower() for letter, axis in self._skeleton.letters.items()}
        names = []
        for position, level in enumerate(self._levels):
            is_inner = any(outer.axis == level.axis for outer in self._levels[:position])
            name = letters.get(level.axis, f"i{level.axis}") + (f"/{level.block}" if level.block > 1 else "")
            names.append(f"{name}%{level.extent}" if is_inner else name)
        return names

    def _repr_svg_(self) -> str:
        """The memory map, which notebooks show."""
        from .drawing import MemoryMap, draw  # only pictures need it

        channel_axis = self._skeleton.letters.get("C", 0)
        levels = dict(zip(self._level_names(), self._levels, strict=True))
        return draw(MemoryMap(self._describe(), self._shape, self._dtype, self._nbytes, levels, channel_axis))

    def _describe(self) -> str:
        c0 = getattr(self._format, "_c0", None)
        return f"{self._dtype} {self._format.name} {self._shape}{f' with C0 = {c0}' if c0 else ''}"

    def _identity(self) -> tuple[object, ...]:
        return self._format, self._shape, self._dtype, self._levels

    def _options(self) -> dict[str, Any]:
        """The keyword arguments that differ from their defaults."""
        names = {axis: letter for letter, axis in self._skeleton.letters.items()}
        options = {"dla": self._dla, "pitch": {names.get(axis, axis): size for axis, size in self._pitch.items()}}
        lifted = {} if self._skeleton.strict else {"strict": False}
        return {key: value for key, value in options.items() if value} | lifted

    def _format_argument(self) -> object:
        plain_name = isinstance(self._format, NamedFormat) and self._format._c0 is None
        return self._format.name if plain_name else self._format

    def __eq__(self, other: object) -> bool:
        return self._identity() == other._identity() if isinstance(other, Layout) else NotImplemented

    def __hash__(self) -> int:
        self._hash = self._hash or hash(self._identity())
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Layout, **self._options()), (self._format, self._shape, self._dtype)

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._options().items())
        return f"Layout({self._format_argument()!r}, {self._shape}, {str(self._dtype)!r}{options})"
