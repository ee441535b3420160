"""The table of ggml's types, and how callers name them."""

import difflib
import functools
import operator
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._arrays import Array
from .._errors import LayoutError


@dataclass(frozen=True)
class Limits:
    """The values that an encoder can take."""

    least: float
    greatest: float
    surely_fits: float  # up to this magnitude, a value needs no closer look
    halves: tuple[int, ...] = ()  # where a block has half-precision fields, which must come out finite


def _up_to(magnitude: float) -> Limits:
    return Limits(-magnitude, magnitude, magnitude)


def _halves_at(*offsets: int) -> Limits:
    # No such type holds more than 2**28. The first field to overflow is q8_1's sum of 32 values, beyond 65504.
    return Limits(-(2.0**29), 2.0**29, 2000.0, offsets)


def _signed(bits: int) -> Limits:
    end = np.float32(2 ** (bits - 1))
    greatest = min(float(end) - 1, float(np.nextafter(end, np.float32(0))))
    return Limits(-float(end), greatest, greatest)


@dataclass(frozen=True)
class TypeTraits:
    """ggml's `ggml_type_traits`, with the type's id. Both sizes are 0 for a type that ggml has removed."""

    id: int
    type_name: str
    blck_size: int
    type_size: int
    _limits: Limits | None = field(default=None, repr=False)  # None takes everything, NaN too
    _dtype: str | None = field(default=None, repr=False)  # of a type that is not quantized
    _searched: bool = field(default=False, repr=False)
    blck_size_interleave: int = field(default=0, repr=False)

    @property
    def is_quantized(self) -> bool:
        return self.blck_size > 1

    @property
    def to_float(self) -> Callable[..., Array] | None:
        """`dequantize` for this type."""
        from ._codecs import dequantize

        return functools.partial(dequantize, type=self) if self.blck_size else None

    @property
    def from_float_ref(self) -> Callable[..., Array] | None:
        """`quantize` for this type, where there is an encoder."""
        from ._codecs import quantize

        return functools.partial(quantize, type=self) if has_encoder(self) else None


_FINITE = _up_to(float(np.finfo(np.float32).max))
TYPES = (
    TypeTraits(0, "f32", 1, 4, _dtype="float32"),
    TypeTraits(1, "f16", 1, 2, _dtype="float16"),
    TypeTraits(2, "q4_0", 32, 18, _halves_at(0)),
    TypeTraits(3, "q4_1", 32, 20, _halves_at(0, 2)),
    TypeTraits(4, "DEPRECATED", 0, 0),
    TypeTraits(5, "DEPRECATED", 0, 0),
    TypeTraits(6, "q5_0", 32, 22, _halves_at(0)),
    TypeTraits(7, "q5_1", 32, 24, _halves_at(0, 2)),
    TypeTraits(8, "q8_0", 32, 34, _halves_at(0)),
    TypeTraits(9, "q8_1", 32, 36, _halves_at(0, 2)),
    TypeTraits(10, "q2_K", 256, 84, _halves_at(80, 82), _searched=True),
    TypeTraits(11, "q3_K", 256, 110, _halves_at(108), _searched=True),
    TypeTraits(12, "q4_K", 256, 144, _halves_at(0, 2), _searched=True),
    TypeTraits(13, "q5_K", 256, 176, _halves_at(0, 2), _searched=True),
    TypeTraits(14, "q6_K", 256, 210, _halves_at(208), _searched=True),
    TypeTraits(15, "q8_K", 256, 292, _FINITE),
    TypeTraits(16, "iq2_xxs", 256, 66),
    TypeTraits(17, "iq2_xs", 256, 74),
    TypeTraits(18, "iq3_xxs", 256, 98),
    TypeTraits(19, "iq1_s", 256, 50),
    TypeTraits(20, "iq4_nl", 32, 18, _halves_at(0), _searched=True),
    TypeTraits(21, "iq3_s", 256, 110),
    TypeTraits(22, "iq2_s", 256, 82),
    TypeTraits(23, "iq4_xs", 256, 136, _halves_at(0), _searched=True),
    TypeTraits(24, "i8", 1, 1, _signed(8), "int8"),
    TypeTraits(25, "i16", 1, 2, _signed(16), "int16"),
    TypeTraits(26, "i32", 1, 4, _signed(32), "int32"),
    TypeTraits(27, "i64", 1, 8, _signed(64), "int64"),
    TypeTraits(28, "f64", 1, 8, _dtype="float64"),
    TypeTraits(29, "iq1_m", 256, 56),
    TypeTraits(30, "bf16", 1, 2, _dtype="bfloat16"),
    TypeTraits(31, "TYPE_Q4_0_4_4 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    TypeTraits(32, "TYPE_Q4_0_4_8 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    TypeTraits(33, "TYPE_Q4_0_8_8 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    TypeTraits(34, "tq1_0", 256, 54, _halves_at(52)),
    TypeTraits(35, "tq2_0", 256, 66, _halves_at(64)),
    TypeTraits(36, "TYPE_IQ4_NL_4_4 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    TypeTraits(37, "TYPE_IQ4_NL_4_8 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    TypeTraits(38, "TYPE_IQ4_NL_8_8 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    TypeTraits(39, "mxfp4", 32, 17, _FINITE),
    TypeTraits(40, "nvfp4", 64, 36, _up_to(6 * 448)),  # the greatest code times the greatest scale
    TypeTraits(41, "q1_0", 128, 18, _halves_at(0)),
    TypeTraits(42, "q2_0", 64, 18, _halves_at(0)),
)
# The name that each removed type had, and the type to use now.
_REMOVED = {
    4: ("q4_2", "q4_0"),
    5: ("q4_3", "q4_1"),
    31: ("q4_0_4_4", "q4_0 and interleave()"),
    32: ("q4_0_4_8", "q4_0 and interleave()"),
    33: ("q4_0_8_8", "q4_0 and interleave()"),
    36: ("iq4_nl_4_4", "iq4_nl and interleave()"),
    37: ("iq4_nl_4_8", "iq4_nl and interleave()"),
    38: ("iq4_nl_8_8", "iq4_nl and interleave()"),
}
_BY_NAME = {(kind.type_name.lower() if kind.blck_size else _REMOVED[kind.id][0]): kind for kind in TYPES}
BY_DTYPE = {kind._dtype: kind for kind in TYPES if kind._dtype}


def traits(type: Any) -> TypeTraits:
    """The traits of a type, given by its name in any case, its id or a `gguf.GGMLQuantizationType`.

    >>> traits("Q4_K")
    TypeTraits(id=12, type_name='q4_K', blck_size=256, type_size=144)
    """
    if isinstance(type, TypeTraits):
        return TYPES[type.id]
    # An enum member goes by its name: gguf's LlamaFileType, say, has other numbers.
    name = getattr(type, "name", type)
    if isinstance(name, str):
        return _named(name)
    try:
        number = -1 if isinstance(type, bool) else operator.index(type)
    except TypeError:
        number = -1
    if not 0 <= number < len(TYPES):
        raise LayoutError(f'Unknown ggml type {type!r}. Pass a name such as "q4_K", or an id from 0 to {TYPES[-1].id}.')
    return TYPES[number]


def _named(name: str) -> TypeTraits:
    key = name.lower().removeprefix("ggml_type_")
    if key in _BY_NAME:
        return _BY_NAME[key]
    current = [known for known, kind in _BY_NAME.items() if kind.blck_size]
    close = [_BY_NAME[known].type_name for known in difflib.get_close_matches(key, current, cutoff=0.4)]
    raise LayoutError(f"Unknown ggml type {name!r}. Did you mean {' or '.join(close or ['q4_K', 'q8_0'])}?")


def current_type(type: Any) -> TypeTraits:
    """`traits`, for a type that data can have."""
    kind = traits(type)
    if kind.id in _REMOVED:
        name, successor = _REMOVED[kind.id]
        raise LayoutError(f"Type {kind.id} ({name}) was removed from ggml. Use {successor}.")
    return kind


def has_encoder(kind: TypeTraits) -> bool:
    return kind._limits is not None or kind._dtype is not None


def row_bytes(kind: TypeTraits, length: int) -> int:
    """The size of a row of `length` values."""
    if length % kind.blck_size:
        fitting = [other for other in TYPES if other.is_quantized and length % other.blck_size == 0]
        names = [other.type_name for other in fitting if has_encoder(other)] or ["f32", "f16", "bf16"]
        raise LayoutError(
            f"A row of {length} values is not a whole number of {kind.type_name} blocks, whose block size is "
            f"{kind.blck_size}. Pad the row, or use a type that fits: {', '.join(names)}."
        )
    return length // kind.blck_size * kind.type_size
