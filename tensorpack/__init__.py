"""Repack tensors between the memory layouts that accelerators demand.

buffer = tensorpack.pack(x, "chw32")
x = tensorpack.unpack(buffer, "chw32", x.shape)
"""

from ._api import pack, repack, unpack
from ._compare import compare
from ._errors import BufferSizeError, LayoutError, TensorpackError
from ._format import Format, TensorFormat
from ._identify import identify
from ._image_layout import ImageLayout
from ._layout import Layout
from ._native.dispatch import isa
from ._plan import Plan, plan
from ._queue import BufferQueue, Slot

__all__ = [
    "BufferQueue",
    "BufferSizeError",
    "Format",
    "ImageLayout",
    "Layout",
    "LayoutError",
    "Plan",
    "Slot",
    "TensorFormat",
    "TensorpackError",
    "compare",
    "identify",
    "isa",
    "pack",
    "plan",
    "repack",
    "unpack",
]
