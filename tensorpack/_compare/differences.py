"""Where a buffer's values differ from the expected ones, and by how much, one slab at a time."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._api import pack, unpack
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import CONVERTIBLE, DType, integer_limits, is_four_bit, name_of, native
from .._interop.arrays import Array
from .._native.run.pool import DefaultFloatMode
from .padding import slabs


class Closeness(NamedTuple):
    """Values count as equal within `atol + rtol * abs(expected)`, once the buffer's are dequantized."""

    rtol: float
    atol: float
    scale: Any
    zero_point: Any
    channel_axis: int | None

    @property
    def is_exact(self) -> bool:
        return not (self.rtol or self.atol) and self.scale is None


class Slab(NamedTuple):
    """A part of the tensor, unpacked. Its arrays have at least one axis."""

    region: tuple[slice, ...]
    actual: Array
    expected: Array
    wrong: Array

    def index_of(self, position: np.intp) -> Shape:
        """The logical index of a position in C order."""
        at = np.unravel_index(position, self.actual.shape)
        return tuple(part.start + int(index) for part, index in zip(self.region, at, strict=False))

    def errors(self) -> Array:
        """The absolute differences. Where there is none to take, as between NaN and a number, it is infinite."""
        dtypes = self.actual.dtype, self.expected.dtype
        if name_of(dtypes[0]) not in CONVERTIBLE and dtypes[0].kind != "c":
            return np.where(self.wrong, np.inf, 0)
        has_long_integers = any(dtype.kind in "iu" and dtype.itemsize == 8 for dtype in dtypes)
        wide: Any = np.complex128 if dtypes[0].kind == "c" else np.longdouble if has_long_integers else np.float64
        with DefaultFloatMode(), np.errstate(all="ignore"):
            actual, expected = self.actual.astype(wide), self.expected.astype(wide)
            errors: Array = np.abs(actual - expected)
            if (unknown := np.isnan(errors)).any():
                alike = (actual == expected) | (np.isnan(actual) & np.isnan(expected))
                errors[unknown] = np.where(alike[unknown], 0, np.inf)
        return errors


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
    if closeness.is_exact and (_is_float(actual.dtype) or is_same_type):
        if native(expected.dtype) != actual.dtype:
            stored = _as_stored(expected, actual.dtype)
            return np.asarray(_differing(actual, stored, closeness) | _out_of_range(expected, stored))
        bits = f"u{actual.itemsize}"
        wrong: Array = actual.view(bits) != expected.astype(actual.dtype, copy=False).view(bits)
        return wrong & ((actual == actual) | (expected == expected)) if wrong.any() else wrong
    if closeness.is_exact and actual.dtype.kind in "iu" and expected.dtype.kind in "iu":
        return np.asarray(actual != expected)  # float64 would round 64-bit integers
    wide = actual.astype(np.float64), expected.astype(np.float64)
    return ~np.isclose(*wide, closeness.rtol, closeness.atol, equal_nan=True)


def _within(values: Any, region: tuple[slice, ...], shape: Shape, axis: int | None) -> Any:
    """`unpack` counts per-channel values after the region."""
    is_per_channel = axis is not None and isinstance(values, np.ndarray) and values.shape == (shape[axis],)
    return values[region[axis or 0]] if is_per_channel else values


def compared_slabs(buffer: Any, layout: Layout | ImageLayout, expected: Array, closeness: Closeness) -> Iterator[Slab]:
    *_, scales, zero_points, axis = closeness
    for region in slabs(layout.shape):
        scale, zero_point = (_within(values, region, layout.shape, axis) for values in (scales, zero_points))
        actual = unpack(buffer, layout, region=region, scale=scale, zero_point=zero_point, channel_axis=axis)
        actual, wanted = np.atleast_1d(actual, expected[region] if region else expected)
        with DefaultFloatMode(), np.errstate(all="ignore"):
            wrong = _differing(actual, wanted, closeness)
        yield Slab(region, actual, wanted, wrong)
