"""`compare`: whether a buffer holds the values that it should, and if not, what it does hold."""

import dataclasses
import math
import numbers
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._advice import phrase
from .._api.axes import find_channel_axis
from .._api.conversion import as_plain
from .._api.ports import packed_array
from .._api.signatures import Scale, Values
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.rows import LINEAR
from .._checks import Shape, fits_with_leading_ones
from .._dtypes import CONVERTIBLE, name_of, native
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array, as_array
from .diagnosis import diagnose
from .differences import Closeness, Slab, compared_slabs
from .padding import dirty_padding, padding_unit, raw_bytes


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found: true if every value is right and the padding is zero."""

    count: int  # of elements that differ
    first: Shape | None  # the logical index of the first one
    dirty_padding: int  # bytes, or half-bytes of a 4-bit type
    _text: str
    _actual_layout: Layout | ImageLayout | None = None
    max_error: float | None = None  # the greatest absolute one; None if the buffer has another size

    def __bool__(self) -> bool:
        return not (self.count or self.dirty_padding or self._actual_layout)

    def __repr__(self) -> str:
        return self._text


@dataclasses.dataclass
class _Tally:
    count: int = 0
    first: Shape | None = None
    first_values: str = ""
    max_error: float = 0.0
    max_error_at: Shape = ()


def _tally(slabs: Iterable[Slab], closeness: Closeness) -> _Tally:
    tally = _Tally()
    for slab in slabs:
        count = int(np.count_nonzero(slab.wrong))
        if count and not tally.count:
            at = np.argmax(slab.wrong)
            tally.first = slab.index_of(at)
            tally.first_values = f"{slab.actual.flat[at]!s}, expected {slab.expected.flat[at]!s}"
        tally.count += count
        is_identical = closeness.is_exact and not count and slab.actual.dtype == slab.expected.dtype
        if slab.wrong.size and not is_identical:
            errors = slab.errors()
            if errors.flat[at := np.argmax(errors)] > tally.max_error:
                tally.max_error, tally.max_error_at = float(errors.flat[at]), slab.index_of(at)
    return tally


def _checked_expected(expected: Any, layout: object) -> Array:
    if not isinstance(layout, Layout | ImageLayout):
        raise LayoutError(f"compare needs a Layout, but got {layout!r}. Pass Layout(format, shape, dtype).")
    array = as_array(expected)
    if not fits_with_leading_ones(array.shape, layout.shape):
        raise LayoutError(
            f"The expected array has shape {array.shape}, but the layout has {layout.shape}. "
            "Give it unpacked, with its axes in logical order."
        )
    if native(array.dtype) != layout.dtype and not {name_of(array.dtype), name_of(layout.dtype)} <= {*CONVERTIBLE}:
        raise LayoutError(f"The expected array's {array.dtype} cannot be compared with {layout.dtype}. Convert it.")
    return array[(None,) * (len(layout.shape) - array.ndim) + (...,)]


def _checked_tolerance(name: str, value: object, layout: Layout | ImageLayout) -> float:
    if not (isinstance(value, numbers.Real) and float(value) >= 0):
        raise LayoutError(f"{phrase(name, f'--{name}')} is {value!r}, but must be one number, 0 or more.")
    if value and name_of(layout.dtype) not in CONVERTIBLE:
        raise LayoutError(f"{layout.dtype} can only be compared exactly. Leave {phrase(name, f'--{name}')} out.")
    return float(value)


def compare(
    buffer: Any,
    layout: Layout | ImageLayout,
    expected: Any,
    *,
    atol: float = 0.0,
    rtol: float = 0.0,
    scale: Scale = None,
    zero_point: Values = None,
    channel_axis: int | None = None,
) -> Comparison:
    """Checks a packed buffer against a plain array. The result is true if the values match and the padding is zero.

    It has `.count`, `.first`, `.max_error` and `.dirty_padding`, and its text names the layout that does match, if any.
    `scale` dequantizes the buffer as in `unpack`, and values match within `atol + rtol * abs(expected)`.
    Otherwise floats are rounded to the layout's type and compared by their bits, but any NaN equals any other.
    A value beyond the type's range differs from the infinity, or the greatest value, that it would be stored as.

        >>> from tensorpack import pack
        >>> x = np.arange(75, dtype="int8").reshape(1, 3, 5, 5)
        >>> compare(pack(x, "chw4"), Layout("chw4", x.shape, "int8"), x)
        All 75 values match as int8 CHW4 (1, 3, 5, 5).
    """
    expected = _checked_expected(expected, layout)
    format = layout.format if isinstance(layout, Layout) else LINEAR
    axis = find_channel_axis(channel_axis, expected.ndim, None, [format])
    tolerances = _checked_tolerance("rtol", rtol, layout), _checked_tolerance("atol", atol, layout)
    closeness = Closeness(*tolerances, as_plain(scale), as_plain(zero_point), axis)
    array, elements = packed_array(buffer, layout.shape, layout.nbytes), math.prod(layout.shape)
    try:
        tally = _tally(compared_slabs(array, layout, expected, closeness), closeness)
    except BufferSizeError:
        if not (cause := diagnose(array, layout, expected, closeness, int(np.count_nonzero(expected)))):
            raise
        text = f"The buffer has {array.nbytes} bytes, but {layout._describe()} has {layout.nbytes}. {cause.text}"
        return Comparison(elements, (0,) * expected.ndim, 0, text, cause.layout)

    if tally.count:
        sentences = [f"{tally.count} of {elements} values differ, first at {tally.first}: {tally.first_values}."]
    else:
        sentences = [f"All {elements} values match as {layout._describe()}."]
    if tally.max_error and (tally.count or not closeness.is_exact):
        sentences.append(f"The greatest error is {tally.max_error:.6g}, at {tally.max_error_at}.")
    if dirt := dirty_padding(raw_bytes(array), layout):
        sentences.append(f"{dirt} padding {padding_unit(layout)}{' is' if dirt == 1 else 's are'} not zero.")
    if cause := diagnose(array, layout, expected, closeness, tally.count) if tally.count else None:
        sentences.append(cause.text)
    actual_layout = cause.layout if cause else None
    return Comparison(tally.count, tally.first, dirt, " ".join(sentences), actual_layout, tally.max_error)
