"""`compare`: whether a buffer holds the values that it should, and if not, what it does hold."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._api import pack, unpack
from .._api.ports import packed_array, stored_dtype
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout, axis_letters
from .._checks import Shape, either, fits_with_leading_ones
from .._dtypes import CONVERTIBLE, DType, integer_limits, is_four_bit, name_of, native
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array, as_array
from .._native.run.pool import DefaultFloatMode
from .identify import USUAL_DTYPES, built_in_layouts
from .padding import dirty_padding, raw_bytes, slabs


class Closeness(NamedTuple):
    """Values count as equal within `atol + rtol * abs(expected)`, once the buffer's are dequantized."""

    rtol: float = 0.0
    atol: float = 0.0
    scale: float | None = None
    zero_point: float | None = None


EXACT = Closeness()


@dataclasses.dataclass(frozen=True, repr=False)
class Comparison:
    """What `compare` found: true if every value is right and the padding is zero."""

    count: int  # of elements that differ
    first: Shape | None  # the logical index of the first one
    dirty_padding: int  # bytes
    _text: str
    _actual_layout: Layout | None = None

    def __bool__(self) -> bool:
        return not (self.count or self.dirty_padding or self._actual_layout)

    def __repr__(self) -> str:
        return self._text


class _Difference(NamedTuple):
    elements: int
    first: Shape
    actual: object
    expected: object


def _is_float(dtype: DType) -> bool:
    return name_of(dtype) in CONVERTIBLE[1:] and integer_limits(dtype) is None


def _as_stored(values: Array, dtype: DType) -> Array:
    """Rounded as `pack` would round them."""
    layout = Layout("linear", values.shape, dtype)
    packed: Array = pack(values, layout)
    return unpack(packed, layout) if is_four_bit(dtype) else packed


def _out_of_range(values: Array, stored: Array) -> Array:
    """Where storing did more than round: it overflowed, saturated, or had no NaN to give."""
    import ml_dtypes  # slow to import

    limits = ml_dtypes.finfo(stored.dtype)  # type: ignore[no-untyped-call,unused-ignore]
    half_step = math.ldexp(float(limits.eps), math.frexp(float(limits.max))[1] - 2)  # at the greatest value
    return ~np.isclose(stored.astype(np.float64), values.astype(np.float64), 0, half_step, equal_nan=True)


def _differing(actual: Array, expected: Array, closeness: Closeness) -> Array:
    is_same_type = native(expected.dtype) == actual.dtype and integer_limits(actual.dtype) is None
    if closeness == EXACT and (_is_float(actual.dtype) or is_same_type):
        if native(expected.dtype) != actual.dtype:
            stored = _as_stored(expected, actual.dtype)
            return np.asarray(_differing(actual, stored, closeness) | _out_of_range(expected, stored))
        bits = f"u{actual.itemsize}"
        wrong: Array = actual.view(bits) != expected.astype(actual.dtype, copy=False).view(bits)
        return wrong & ((actual == actual) | (expected == expected)) if wrong.any() else wrong
    if closeness == EXACT and actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
        return np.asarray(actual != expected)  # float64 would round 64-bit integers
    wide = actual.astype(np.float64), expected.astype(np.float64)
    return ~np.isclose(*wide, closeness.rtol, closeness.atol, equal_nan=True)


def _differences(buffer: Any, layout: Any, expected: Array, closeness: Closeness) -> Iterator[_Difference]:
    for region in slabs(layout.shape):
        actual = unpack(buffer, layout, region=region, scale=closeness.scale, zero_point=closeness.zero_point)
        wanted = expected[region] if region else expected
        with DefaultFloatMode(), np.errstate(all="ignore"):
            wrong = _differing(np.atleast_1d(actual), np.atleast_1d(wanted), closeness)
        if wrong.any():
            at = np.unravel_index(int(np.argmax(wrong)), actual.shape)
            first = tuple(part.start + int(index) for part, index in zip(region, at, strict=True))
            yield _Difference(int(np.count_nonzero(wrong)), first, actual[at], wanted[at])


def _holds(data: Array, layout: Layout | ImageLayout, expected: Array, closeness: Closeness) -> bool:
    try:
        return layout.nbytes == data.size and next(_differences(data, layout, expected, closeness), None) is None
    except LayoutError:  # a guess whose type cannot take the scale, or the expected values
        return False


def _matching_layouts(
    array: Array, layout: Layout | ImageLayout, expected: Array, closeness: Closeness
) -> list[Layout]:
    """Other layouts under which the buffer is right. Old engines broke today's dtype rules, so those are tried too."""
    own, any_type = [[layout.dtype]], USUAL_DTYPES if stored_dtype(array) is None else ()
    data = raw_bytes(array)
    for dtypes, strict in ((own, True), (own, False), (any_type, True)):
        guesses = built_in_layouts(layout.shape, dtypes, strict=strict)
        if found := [guess for guess in guesses if guess != layout and _holds(data, guess, expected, closeness)]:
            return found
    return []


def _contrast(matching: list[Layout], claimed: Layout | ImageLayout) -> str:
    actual = matching[0]
    if actual.dtype != claimed.dtype:
        names = [f"{layout.dtype} {layout.format.name}" for layout in (actual, claimed)]
    elif actual.format.name == claimed.format.name:
        names = [repr(actual), repr(claimed)]
    else:
        chip, c0 = actual._dla and f" for {actual._dla.title()}", getattr(actual.format, "_c0", None)
        names = [actual.format.name + (chip or (f" with C0 = {c0}" if c0 else "")), claimed.format.name]
    named = actual.format.name, claimed.format.name
    twins = dict.fromkeys(other.format.name for other in matching if other.format.name not in named)
    also = f" At this shape, it could also be {either(twins)}." if twins else ""
    return f"Every value is right in another layout: this buffer is {names[0]}, not {names[1]}.{also}"


def _has_channels_reversed(data: Array, layout: Layout | ImageLayout, expected: Array, closeness: Closeness) -> bool:
    axis = axis_letters(layout.format, expected.ndim).get("C") if isinstance(layout, Layout) else 1
    return axis is not None and _holds(data, layout, np.flip(expected, axis), closeness)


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


def compare_within(buffer: Any, layout: Layout | ImageLayout, expected: Any, closeness: Closeness) -> Comparison:
    expected = _checked_expected(expected, layout)
    array, elements = packed_array(buffer, layout.shape, layout.nbytes), math.prod(layout.shape)
    try:
        differences = list(_differences(array, layout, expected, closeness))
    except BufferSizeError:
        if not (matching := _matching_layouts(array, layout, expected, closeness)):
            raise
        text = f"The buffer has {array.nbytes} bytes, but {layout._describe()} has {layout.nbytes}."
        return Comparison(elements, (0,) * expected.ndim, 0, f"{text} {_contrast(matching, layout)}", matching[0])

    data = raw_bytes(array)
    dirt = dirty_padding(data, layout)
    padding = f" {dirt} padding {'byte is' if dirt == 1 else 'bytes are'} not zero." if dirt else ""
    if not differences:
        return Comparison(0, None, dirt, f"All {elements} values match as {layout._describe()}.{padding}")
    count, (_, first, found, wanted) = sum(each.elements for each in differences), differences[0]
    text = f"{count} of {elements} values differ, first at {first}: {found!s}, expected {wanted!s}.{padding}"
    if matching := _matching_layouts(array, layout, expected, closeness):
        text += f" {_contrast(matching, layout)}"
    elif _has_channels_reversed(data, layout, expected, closeness):
        text += " Every value is right with the channels reversed, as BGR is to RGB."
    return Comparison(count, first, dirt, text, matching[0] if matching else None)


def compare(buffer: Any, layout: Layout | ImageLayout, expected: Any) -> Comparison:
    """Checks a packed buffer against a plain array. The result is true if the values match and the padding is zero.

    Otherwise it has `.count`, `.first` and `.dirty_padding`, and its text names the layout that does match, if any.
    Floats are rounded to the layout's type and compared by their bits, except that any NaN equals any other.
    A value beyond the type's range differs from the infinity, or the greatest value, that it would be stored as.

        >>> x = np.arange(75, dtype="int8").reshape(1, 3, 5, 5)
        >>> compare(pack(x, "chw4"), Layout("chw4", x.shape, "int8"), x)
        All 75 values match as int8 CHW4 (1, 3, 5, 5).
    """
    return compare_within(buffer, layout, expected, EXACT)
