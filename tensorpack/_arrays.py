"""Views other libraries' arrays as NumPy arrays, without a copy, and allocates aligned ones."""

from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from ._dlpack import from_dlpack, off_the_host
from ._errors import LayoutError
from ._native.memory import aligned_empty as aligned_empty

Array: TypeAlias = npt.NDArray[Any]


def _is_a(value: object, module: str, name: str) -> bool:
    """`isinstance`, for a class whose library need not be imported, or even installed."""
    return any(kind.__name__ == name and kind.__module__.startswith(module) for kind in type(value).__mro__)


def is_formatted_array(value: object) -> bool:
    """Polygraphy's holder of a packed buffer: `.array` has the bytes, and `.shape` is the logical shape."""
    return type(value).__name__ == "FormattedArray" and hasattr(value, "array") and hasattr(value, "shape")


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
    try:
        # Before DLPack, whose older capsules cannot say that memory is read-only.
        return np.asarray(memoryview(value))
    except (BufferError, TypeError, ValueError) as error:
        reason = str(error)
    if hasattr(value, "__dlpack__"):
        return from_dlpack(value, for_writing=for_writing)
    if _is_a(value, "multiprocessing", "SharedMemory"):
        return as_array(value.buf)
    if hasattr(value, "__cuda_array_interface__") or _is_a(value, "polygraphy", "DeviceView"):
        raise off_the_host(value, "CUDA")
    if is_formatted_array(value):
        raise LayoutError(
            "A FormattedArray holds packed bytes, and does not know their format or type. "
            "Pass it with a Layout, as in unpack(array, layout_of(context, name))."
        )
    if hasattr(value, "__array__") and not for_writing:
        return np.asarray(value)
    raise LayoutError(
        f"Cannot read a {type(value).__name__} as an array ({reason}). Pass a NumPy array, or an object with the "
        "buffer protocol, __array_interface__ or __dlpack__."
    )
