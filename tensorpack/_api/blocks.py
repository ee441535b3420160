"""`Blocks`: a scale for each block of a tensor, as the verbs take it. `BlockScales` adds ways to compute them."""

import contextlib
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._checks import MAX_RANK, Shape, whole_number
from .._dtypes import is_float, native
from .._errors import LayoutError
from .._interop.arrays import Array, as_array


def checked_block(block: Any) -> Shape:
    extents = [whole_number(extent) for extent in (block if np.iterable(block) else [block])]
    checked = tuple(extent for extent in extents if extent is not None and extent > 0)
    if not 0 < len(checked) == len(extents) <= MAX_RANK or isinstance(block, bytes | set | dict):
        raise LayoutError(
            f"block is {block!r}. Pass a block's extents on the last axes, each a whole number from 1 up, such as "
            "(128, 128), or (32,) for runs along the last axis. For one scale per row, pass the row's length."
        )
    return checked


def extents_on(block: Shape, shape: Shape) -> Shape:
    """The block's extent on every axis, no longer than the axis."""
    if len(block) > len(shape):
        raise LayoutError(f"The block {block} has more axes than the shape {shape}. Give extents for its last axes.")
    extents = (1,) * (len(shape) - len(block)) + block
    return tuple(max(min(extent, size), 1) for extent, size in zip(extents, shape, strict=True))


def grid_of(block: Shape, shape: Shape) -> Shape:
    """How many blocks there are along each axis."""
    return tuple(-(-size // extent) for size, extent in zip(shape, extents_on(block, shape), strict=True))


def _numbers(name: str, value: object, python_type: type | None) -> Array:
    try:
        is_python = isinstance(value, int | float | list | tuple) and not isinstance(value, np.generic)
        array = np.array(value, python_type) if is_python else as_array(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise LayoutError(f"{name} must be numbers. {error}") from None
    return array.astype(native(array.dtype), copy=False)


def _checked_values(values: object) -> Array:
    array = _numbers("values", values, float)
    if not is_float(array.dtype):
        fix = "Convert it to floats"
        if array.itemsize == 1:
            fix = (
                "If it holds the bytes of MX scales, pass values.view(ml_dtypes.float8_e8m0fnu); if those of NVFP4's, "
                "values.view(ml_dtypes.float8_e4m3fn)"
            )
        raise LayoutError(f"values has dtype {array.dtype}, but scales are floats. {fix}.")
    return array


def _checked_global_scale(value: object) -> float:
    array = _numbers("global_scale", value, float)
    if array.size != 1 or not (is_float(array.dtype) or array.dtype.kind in "iu"):
        raise LayoutError(
            f"global_scale is {array.dtype} of shape {array.shape}, but it is one number. "
            "For one per expert, multiply it into float32 values."
        )
    return float(array.reshape(()))


def checked_zero_point(value: object, shape: Shape) -> int | Array | None:
    """For values of this shape."""
    if value is None:
        return None
    array = _numbers("zero_point", value, None)
    if array.ndim and array.shape != shape:
        raise LayoutError(
            f"zero_point has shape {array.shape}, but values has {shape}. Pass one whole number, or one for each "
            "block; a checkpoint's packed zero points need unpacking first."
        )
    if array.dtype.kind in "iufV" and array.dtype.names is None:
        with contextlib.suppress(TypeError, ValueError), np.errstate(invalid="ignore"):
            if array.dtype.kind in "iu" or np.all(array.astype(np.float64) % 1 == 0):
                return array if array.ndim else int(array)
    raise LayoutError(f"zero_point must hold whole numbers, but is {value!r}.")


class Blocks:
    __slots__ = ("_block", "_global_scale", "_values", "_zero_point")

    def __init__(
        self, values: Any, block: Iterable[int] | int, *, global_scale: Any = 1.0, zero_point: Any = None
    ) -> None:
        self._values, self._block = _checked_values(values), checked_block(block)
        self._global_scale = _checked_global_scale(global_scale)
        self._zero_point = checked_zero_point(zero_point, self._values.shape)

    @property
    def values(self) -> Array:
        """One for each block. It is the array that was given, not a copy."""
        return self._values

    @property
    def block(self) -> Shape:
        return self._block

    @property
    def global_scale(self) -> float:
        return self._global_scale

    @property
    def zero_point(self) -> int | Array | None:
        return self._zero_point

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Blocks):
            return NotImplemented
        return self._contents() == other._contents() and np.array_equal(self._zero_point, other._zero_point)  # type: ignore[arg-type]

    def _contents(self) -> tuple[object, ...]:
        return self._block, self._global_scale, self._values.dtype, self._values.shape, self._values.tobytes()

    def __reduce__(self) -> tuple[Any, ...]:
        options: dict[str, Any] = {"global_scale": self._global_scale, "zero_point": self._zero_point}
        return functools.partial(type(self), **options), (self._values, self._block)

    def __repr__(self) -> str:
        options = f", global_scale={self._global_scale!r}" if self._global_scale != 1 else ""
        if self._zero_point is not None:
            options += f", zero_point={self._zero_point if isinstance(self._zero_point, int) else '<one per block>'}"
        return f"{type(self).__name__}(<{self._values.dtype} {self._values.shape}>, {self._block}{options})"
