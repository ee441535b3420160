"""`traits`: a row of the table of types, together with its codecs."""

import functools
from collections.abc import Callable
from typing import Any

from .._interop.arrays import Array
from ._codecs import dequantize, quantize
from ._types import TYPES, BlockType, find_type, needs_importance


class TypeTraits(BlockType):
    """ggml's `ggml_type_traits`, with the type's id."""

    @property
    def to_float(self) -> Callable[..., Array] | None:
        """`dequantize` for this type."""
        return functools.partial(dequantize, type=self) if self.blck_size else None

    @property
    def from_float_ref(self) -> Callable[..., Array] | None:
        """`quantize` for this type, where that needs no importance."""
        can_encode = self.blck_size and not needs_importance(find_type(self))
        return functools.partial(quantize, type=self) if can_encode else None

    def __reduce__(self) -> tuple[Any, ...]:
        return traits, (self.id,)


_TRAITS = tuple(TypeTraits(**vars(kind)) for kind in TYPES)


def traits(type: Any) -> TypeTraits:
    """The traits of a type, given by its name in any case, its id or a `gguf.GGMLQuantizationType`.

    >>> traits("Q4_K")
    TypeTraits(id=12, type_name='q4_K', blck_size=256, type_size=144)
    """
    return _TRAITS[find_type(type).id]
