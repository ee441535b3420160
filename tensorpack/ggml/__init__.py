"""ggml's types: their traits, block codecs and interleaved layouts, and its pool of tensors."""

from .._exports import publish_all as _publish_all
from ._codecs import dequantize, quantize
from ._context import Context
from ._importance_files import read_importance
from ._interleave import deinterleave, interleave
from ._pool import ObjectType
from ._tensor import Tensor
from ._traits import traits

__all__ = [
    "Context",
    "ObjectType",
    "Tensor",
    "deinterleave",
    "dequantize",
    "interleave",
    "quantize",
    "read_importance",
    "traits",
]
_publish_all(__name__)
