"""Views any DLPack producer's memory as a NumPy array, or says why it cannot be."""

import functools
from typing import Any

import numpy as np
import numpy.typing as npt

from .._dtypes import DType
from .._errors import LayoutError
from .._native.dlpack import Borrowed

_HOST_DEVICES = (1, 3, 11, 13)  # the CPU, memory pinned by CUDA or by ROCm, and CUDA managed memory
_DEVICE_NAMES = {2: "CUDA", 4: "OpenCL", 7: "Vulkan", 8: "Metal", 10: "ROCm", 14: "oneAPI"}

# DLPack's type code and bits.
_NUMPY_TYPES = {
    **{(0, bits): f"int{bits}" for bits in (8, 16, 32, 64)},
    **{(1, bits): f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{(2, bits): f"float{bits}" for bits in (16, 32, 64)},
    (5, 64): "complex64",
    (5, 128): "complex128",
    (6, 8): "bool",
}
_FP8_KINDS = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
_ML_TYPES = {(4, 16): "bfloat16", **{(code, 8): f"float8_{kind}" for code, kind in enumerate(_FP8_KINDS, start=7)}}


def off_the_host(value: object, memory: str) -> LayoutError:
    return LayoutError(
        f"The {type(value).__name__} is in {memory} memory, but tensorpack works on the CPU. Copy it to the host "
        "first (.cpu() in PyTorch, .get() in CuPy, .numpy() in Polygraphy); for out, use pinned host memory."
    )


def _check_pytorch_flags(tensor: Any) -> None:
    if getattr(tensor, "requires_grad", False) is True:
        raise LayoutError("The tensor requires grad, and repacking is not differentiable. Pass tensor.detach().")
    # A capsule has no room for these flags, so the values would silently lose their sign.
    for flag, word in (("neg", "negated"), ("conj", "conjugated")):
        if hasattr(tensor, f"resolve_{flag}") and getattr(tensor, f"is_{flag}")():
            raise LayoutError(f"The tensor is lazily {word}: its memory holds other values. Pass x.resolve_{flag}().")


@functools.lru_cache(maxsize=64)
def _dtype_of(code: int, bits: int, lanes: int) -> DType:
    if lanes == 1 and (code, bits) in _NUMPY_TYPES:
        return np.dtype(_NUMPY_TYPES[code, bits])
    if lanes == 1 and (code, bits) in _ML_TYPES:
        import ml_dtypes  # slow to import, so only on first use

        scalar: type[np.generic] = getattr(ml_dtypes, _ML_TYPES[code, bits])
        return np.dtype(scalar)
    raise LayoutError(
        f"No dtype matches DLPack's type code {code} with {lanes} x {bits} bits. Convert the tensor, or, if it is "
        "already packed, pass a uint8 view of its bytes."
    )


def _export(producer: Any) -> object:
    # The capsule names the device. `__dlpack_device__` would make PyTorch call CUDA, which fails in a forked child.
    try:
        try:
            return producer.__dlpack__(max_version=(1, 1))
        except TypeError:  # it is older than versioned capsules
            return producer.__dlpack__()
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise LayoutError(
            f"The {type(producer).__name__} cannot share its memory ({error}). Pass a dense tensor on the CPU."
        ) from error


def from_dlpack(producer: Any, *, for_writing: bool) -> npt.NDArray[Any]:
    _check_pytorch_flags(producer)
    tensor = Borrowed(_export(producer))
    if (device := tensor.device_type) not in _HOST_DEVICES:
        raise off_the_host(producer, _DEVICE_NAMES.get(device, f"DLPack device {device}'s"))
    if for_writing and tensor.is_copy:
        raise LayoutError(
            f"The {type(producer).__name__} shares only a copy of its memory, so it cannot be out. "
            "Pass a NumPy array, such as layout.empty()."
        )
    return tensor.view(_dtype_of(*tensor.element))
