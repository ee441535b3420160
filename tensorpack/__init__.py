"""Repack tensors between the memory layouts that accelerators demand.

buffer = tensorpack.pack(x, "chw32")
x = tensorpack.unpack(buffer, "chw32", x.shape)
"""

import importlib as _importlib
import typing as _typing

from ._api import pack, repack, unpack
from ._block_scales import BlockScales
from ._catalog.image_layout import ImageLayout
from ._catalog.layout import Layout
from ._catalog.notation import Format, TensorFormat
from ._errors import BufferSizeError, LayoutError, TensorpackError
from ._exports import publish_all as _publish_all
from ._native.kernels.registry import isa
from ._plan import Plan, plan
from ._resize import Resize

if _typing.TYPE_CHECKING:
    from ._compare import compare
    from ._compare.identify import identify
    from ._queue import BufferQueue, Slot
else:
    # Most programs use none of these, so they do not pay for importing them.
    _ON_FIRST_USE = {
        "compare": "._compare",
        "identify": "._compare.identify",
        "BufferQueue": "._queue",
        "Slot": "._queue",
    }

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(_importlib.import_module(_ON_FIRST_USE[name], __name__), name)
        _publish_all(__name__)
        return globals()[name]

    def __dir__() -> list[str]:
        return sorted({*globals(), *_ON_FIRST_USE})


__all__ = [
    "BlockScales",
    "BufferQueue",
    "BufferSizeError",
    "Format",
    "ImageLayout",
    "Layout",
    "LayoutError",
    "Plan",
    "Resize",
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
_publish_all(__name__)
