"""Views other libraries' arrays as NumPy arrays, without a copy, and allocates aligned ones."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .._errors import LayoutError
from .._native.run.memory import aligned_empty as aligned_empty
from .dlpack import from_dlpack, off_the_host

Array: TypeAlias = npt.NDArray[Any]


def _is_a(kind: type, module: str, name: str) -> bool:
    """`issubclass`, for a class whose library need not be imported, or even installed."""
    return any(base.__name__ == name and base.__module__.startswith(module) for base in kind.__mro__)


def _evaluated(lazy: Any, for_writing: bool) -> Array:
    """It shows the interface of a stand-in, which is all zeros."""
    if for_writing:
        raise LayoutError(f"A {type(lazy).__name__} has no memory yet, so it cannot be out. Pass a NumPy array.")
    return as_array(type(lazy).to_eager(lazy))


def _unmasked(masked: Any, for_writing: bool) -> Array:
    if count := np.count_nonzero(masked.mask):
        fix = "Pass a plain array as out" if for_writing else "Pass x.filled(value), or x.data for the hidden values"
        raise LayoutError(f"The {type(masked).__name__} has {count} masked values, but a buffer has no mask. {fix}.")
    return np.ndarray.view(masked, np.ndarray)


def _pixels(image: Any, for_writing: bool) -> Array:
    if image.mode in ("P", "PA"):
        raise LayoutError(
            f"The image is in palette mode ({image.mode}), so it holds indices, not colours. "
            'Pass image.convert("RGB"), or np.asarray(image) if the indices are meant.'
        )
    return np.asarray(image)


@functools.lru_cache(maxsize=64)
def _own_reader(kind: type) -> Callable[[Any, bool], Array] | None:
    """For the types whose memory may not be their values."""
    if _is_a(kind, "gguf", "LazyBase"):
        return _evaluated
    if issubclass(kind, np.ndarray) and hasattr(kind, "mask"):
        return _unmasked
    return _pixels if _is_a(kind, "PIL", "Image") else None


def read_only(role: str = "out") -> LayoutError:
    return LayoutError(f"{role} is read-only. Pass a writable buffer, such as a new array or a bytearray.")


def overlapping_out() -> LayoutError:
    return LayoutError(
        "out overlaps the input in memory, which would be overwritten as it is read. "
        "Pass a separate buffer, or leave out out."
    )


@functools.lru_cache(maxsize=64)
def _is_from_pyav(kind: type) -> bool:
    return _is_a(kind, "av.", "VideoFrame")


def is_video_frame(value: object) -> bool:
    kind: type = type(value)
    return _is_from_pyav(kind)


def is_formatted_array(value: object) -> bool:
    """Polygraphy's holder of a packed buffer: `.array` has the bytes, and `.shape` is the logical shape."""
    return type(value).__name__ == "FormattedArray" and hasattr(value, "array") and hasattr(value, "shape")


def as_array(value: Any, *, for_writing: bool = False) -> Array:
    """`value` as an ndarray that shares its memory. Only `__array__` may copy, so it is no use for writing."""
    kind: type = type(value)
    if kind is np.ndarray:
        return value  # type: ignore[no-any-return]
    if read := _own_reader(kind):
        return read(value, for_writing)
    if isinstance(value, np.ndarray):
        return value.view(np.ndarray)
    if isinstance(value, list | tuple):
        raise LayoutError(
            f"Got a {type(value).__name__}, not an array. Only pack takes a list, and only one of arrays, which fill a "
            "batch. For plain numbers, use np.asarray."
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
    if _is_a(kind, "multiprocessing", "SharedMemory"):
        return as_array(value.buf)
    if hasattr(value, "__cuda_array_interface__") or _is_a(kind, "polygraphy", "DeviceView"):
        raise off_the_host(value, "CUDA")
    if is_formatted_array(value):
        raise LayoutError(
            "A FormattedArray holds packed bytes, and does not know their format or type. "
            "Pass it with a Layout, as in unpack(array, layout_of(context, name))."
        )
    if is_video_frame(value):
        fix = "Write into layout.empty()" if for_writing else "Call unpack or repack with it and ImageLayout.of(frame)"
        raise LayoutError(f"A VideoFrame is a set of planes, which only an ImageLayout can read. {fix}.")
    if hasattr(value, "__array__") and not for_writing:
        return np.asarray(value)
    raise LayoutError(
        f"Cannot read a {type(value).__name__} as an array ({reason}). Pass a NumPy array, or an object with the "
        "buffer protocol, __array_interface__ or __dlpack__."
    )
