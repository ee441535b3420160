"""Repack tensors between the memory layouts that accelerators demand."""

from ._errors import BufferSizeError, LayoutError, TensorpackError
from ._native.dispatch import isa

__all__ = [
    "BufferSizeError",
    "LayoutError",
    "TensorpackError",
    "isa",
]
