"""The table of ggml's types, and how callers name them."""

import enum
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._checks import nearest, whole_number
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


class Method(enum.Enum):
    """How a type's codes are chosen."""

    RULE = enum.auto()  # ggml's reference rule, whatever the importance
    RULE_OR_SEARCH = enum.auto()  # a search if there is importance
    SEARCH = enum.auto()
    GRID = enum.auto()  # a search of a lookup grid
    GRID_WITH_IMPORTANCE = enum.auto()  # ggml has no encoder that does without


@dataclass(frozen=True)
class BlockType:
    """One row of the table. Both sizes are 0 for a type that ggml has removed."""

    id: int
    type_name: str
    blck_size: int
    type_size: int
    _limits: Limits | None = field(default=None, repr=False, compare=False)  # None takes everything, NaN too
    _dtype: str | None = field(default=None, repr=False)  # of a type that is not quantized
    _method: Method = field(default=Method.RULE, repr=False, compare=False)
    blck_size_interleave: int = field(default=0, repr=False)

    @property
    def is_quantized(self) -> bool:
        return self.blck_size > 1


_FINITE = _up_to(float(np.finfo(np.float32).max))
_GRID_LIMITS = _up_to(65504 * 15)  # the greatest half times the least range of multiples
TYPES = (
    BlockType(0, "f32", 1, 4, _dtype="float32"),
    BlockType(1, "f16", 1, 2, _dtype="float16"),
    BlockType(2, "q4_0", 32, 18, _halves_at(0), _method=Method.RULE_OR_SEARCH),
    BlockType(3, "q4_1", 32, 20, _halves_at(0, 2), _method=Method.RULE_OR_SEARCH),
    BlockType(4, "DEPRECATED", 0, 0),
    BlockType(5, "DEPRECATED", 0, 0),
    BlockType(6, "q5_0", 32, 22, _halves_at(0), _method=Method.RULE_OR_SEARCH),
    BlockType(7, "q5_1", 32, 24, _halves_at(0, 2), _method=Method.RULE_OR_SEARCH),
    BlockType(8, "q8_0", 32, 34, _halves_at(0)),
    BlockType(9, "q8_1", 32, 36, _halves_at(0, 2)),
    BlockType(10, "q2_K", 256, 84, _halves_at(80, 82), _method=Method.SEARCH),
    BlockType(11, "q3_K", 256, 110, _halves_at(108), _method=Method.SEARCH),
    BlockType(12, "q4_K", 256, 144, _halves_at(0, 2), _method=Method.SEARCH),
    BlockType(13, "q5_K", 256, 176, _halves_at(0, 2), _method=Method.SEARCH),
    BlockType(14, "q6_K", 256, 210, _halves_at(208), _method=Method.SEARCH),
    BlockType(15, "q8_K", 256, 292, _FINITE),
    BlockType(16, "iq2_xxs", 256, 66, _GRID_LIMITS, _method=Method.GRID_WITH_IMPORTANCE),
    BlockType(17, "iq2_xs", 256, 74, _GRID_LIMITS, _method=Method.GRID_WITH_IMPORTANCE),
    BlockType(18, "iq3_xxs", 256, 98, _GRID_LIMITS, _method=Method.GRID),
    BlockType(19, "iq1_s", 256, 50, _GRID_LIMITS, _method=Method.GRID_WITH_IMPORTANCE),
    BlockType(20, "iq4_nl", 32, 18, _halves_at(0), _method=Method.SEARCH),
    BlockType(21, "iq3_s", 256, 110, _GRID_LIMITS, _method=Method.GRID),
    BlockType(22, "iq2_s", 256, 82, _GRID_LIMITS, _method=Method.GRID),
    BlockType(23, "iq4_xs", 256, 136, _halves_at(0), _method=Method.SEARCH),
    BlockType(24, "i8", 1, 1, _signed(8), "int8"),
    BlockType(25, "i16", 1, 2, _signed(16), "int16"),
    BlockType(26, "i32", 1, 4, _signed(32), "int32"),
    BlockType(27, "i64", 1, 8, _signed(64), "int64"),
    BlockType(28, "f64", 1, 8, _dtype="float64"),
    BlockType(29, "iq1_m", 256, 56, _GRID_LIMITS, _method=Method.GRID),
    BlockType(30, "bf16", 1, 2, _dtype="bfloat16"),
    BlockType(31, "TYPE_Q4_0_4_4 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    BlockType(32, "TYPE_Q4_0_4_8 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    BlockType(33, "TYPE_Q4_0_8_8 REMOVED, use Q4_0 with runtime repacking", 0, 0),
    BlockType(34, "tq1_0", 256, 54, _halves_at(52)),
    BlockType(35, "tq2_0", 256, 66, _halves_at(64)),
    BlockType(36, "TYPE_IQ4_NL_4_4 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    BlockType(37, "TYPE_IQ4_NL_4_8 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    BlockType(38, "TYPE_IQ4_NL_8_8 REMOVED, use IQ4_NL with runtime repacking", 0, 0),
    BlockType(39, "mxfp4", 32, 17, _FINITE),
    BlockType(40, "nvfp4", 64, 36, _up_to(6 * 448)),  # the greatest code times the greatest scale
    BlockType(41, "q1_0", 128, 18, _halves_at(0)),
    BlockType(42, "q2_0", 64, 18, _halves_at(0)),
)
# The name that each removed type had, the type to use now, and the (rows, width) in which it was that type interleaved.
_REMOVED: dict[int, tuple[str, str, tuple[int, int] | None]] = {
    4: ("q4_2", "q4_0", None),
    5: ("q4_3", "q4_1", None),
    31: ("q4_0_4_4", "q4_0", (4, 4)),
    32: ("q4_0_4_8", "q4_0", (4, 8)),
    33: ("q4_0_8_8", "q4_0", (8, 8)),
    36: ("iq4_nl_4_4", "iq4_nl", (4, 4)),
    37: ("iq4_nl_4_8", "iq4_nl", None),
    38: ("iq4_nl_8_8", "iq4_nl", (8, 8)),
}
_BY_NAME = {(kind.type_name.lower() if kind.blck_size else _REMOVED[kind.id][0]): kind for kind in TYPES}
BY_DTYPE = {kind._dtype: kind for kind in TYPES if kind._dtype}


def find_type(type: Any) -> BlockType:
    if isinstance(type, BlockType):
        return TYPES[type.id]
    # An enum member goes by its name: gguf's LlamaFileType, say, has other numbers.
    name = getattr(type, "name", type)
    if isinstance(name, str):
        return _named(name)
    number = whole_number(type)
    if number is None or not 0 <= number < len(TYPES):
        raise LayoutError(f'Unknown ggml type {type!r}. Pass a name such as "q4_K", or an id from 0 to {TYPES[-1].id}.')
    return TYPES[number]


def _named(name: str) -> BlockType:
    key = name.lower().removeprefix("ggml_type_")
    if key in _BY_NAME:
        return _BY_NAME[key]
    current = [known for known, kind in _BY_NAME.items() if kind.blck_size]
    close = [_BY_NAME[known].type_name for known in nearest(key, current, most=3, cutoff=0.4)]
    raise LayoutError(f"Unknown ggml type {name!r}. Did you mean {' or '.join(close or ['q4_K', 'q8_0'])}?")


def current_type(type: Any) -> BlockType:
    """`find_type`, for a type that data can have."""
    kind = find_type(type)
    if kind.id in _REMOVED:
        name, successor, woven = _REMOVED[kind.id]
        advice = f"Quantize the original weights as {successor}, which cannot read these blocks"
        if woven:
            arguments = f"(data, {successor!r}, {woven[0]}, {woven[1]})"
            advice = f"Use {successor}, with interleave{arguments} after quantize or deinterleave{arguments} to read it"
        raise LayoutError(f"Type {kind.id} ({name}) was removed from ggml. {advice}.")
    return kind


def needs_importance(kind: BlockType) -> bool:
    return kind._method is Method.GRID_WITH_IMPORTANCE


def row_bytes(kind: BlockType, length: int) -> int:
    """The size of a row of `length` values."""
    if length % kind.blck_size:
        fitting = [other for other in TYPES if other.is_quantized and length % other.blck_size == 0]
        names = [other.type_name for other in fitting] or ["f32", "f16", "bf16"]
        raise LayoutError(
            f"A row of {length} values is not a whole number of {kind.type_name} blocks, whose block size is "
            f"{kind.blck_size}. Pad the row, or use a type that fits: {', '.join(names)}."
        )
    return length // kind.blck_size * kind.type_size
