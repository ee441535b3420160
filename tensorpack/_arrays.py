"""Views other libraries' arrays as NumPy arrays, without a copy, and allocates aligned ones."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._errors import LayoutError
from ._native.memory import aligned_empty as aligned_empty

Array: TypeAlias = npt.NDArray[Any]


def as_array(value: Any, *, for_writing: bool = False) -> Array:
    """`value` as an ndarray that shares its memory. Only `__array__` may copy, so it is no use for writing."""
    if isinstance(value, np.ndarray):
        return value if type(value) is np.ndarray else value.view(np.ndarray)
    if isinstance(value, list | tuple):
        raise LayoutError(
            f"Got a {type(value).__name__}, not an array. For a batch, loop over slices of out: "
            "for i, x in enumerate(arrays): pack(x, format, out=out[i]). For plain numbers, use np.asarray."
        )
    if isinstance(value, np.generic):
        return np.broadcast_to(value, ())  # read-only, as a scalar is
    if hasattr(value, "__array_interface__"):
        return np.asarray(value)
    if hasattr(value, "__dlpack__"):
        return np.from_dlpack(value)
    try:
        return np.asarray(memoryview(value))
    except (TypeError, ValueError) as error:
        if hasattr(value, "__array__") and not for_writing:
            return np.asarray(value)
        raise LayoutError(
            f"Cannot read a {type(value).__name__} as an array ({error}). Pass a NumPy array, or an object with the "
            "buffer protocol, __array_interface__ or __dlpack__."
        ) from None
