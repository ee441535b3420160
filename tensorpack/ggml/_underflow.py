"""Refuses values so small that their blocks' scales underflow, where that more than doubles the tensor's error.

Three looks, each dearer than the last, and any can pass the tensor: the size of a few values, a trial on a few
blocks, and a trial on all. So ordinary weights pay for the first alone, and no refusal rests on a sample.
"""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from .._advice import option, phrase
from .._errors import LayoutError
from .._interop.arrays import Array
from ._native.codecs import convert
from ._types import BY_DTYPE, BlockType, row_bytes

# Median magnitudes that are safe: twice that of Gaussian values whose error is doubled, or more. Of the types with
# wider scales than nvfp4's, q8_0 is the first to suffer.
_SAFE_MEDIAN, _SAFE_MEDIANS = 2.0**-12, {"nvfp4": 2.0**-7}
_FEW_VALUES, _TRIAL_VALUES, _PIECE_VALUES = 32, 1 << 12, 1 << 14
_PEAK_BITS = 10  # every type holds 2 ** 10 with its full precision
_NEGLIGIBLE = 2.0**-8  # a relative error below what any block type leaves in ordinary values


class _Trial(NamedTuple):
    """RMS errors, relative to the RMS of the values."""

    error: float  # as they are
    scaled_error: float  # once they are divided by 2 ** exponent
    exponent: int

    def is_worse(self, times: float) -> bool:
        # The coarsest types lose over half at best, so losing all is less than double.
        return self.error > max(min(times * self.scaled_error, (1 + self.scaled_error) / 2), _NEGLIGIBLE)


def _round_trip(values: Array, kind: BlockType) -> Array:
    blocks, result = np.empty(row_bytes(kind, values.size), np.uint8), np.empty(values.size, np.float32)
    convert(values, BY_DTYPE["float64"], blocks, kind, None, 1, 1)
    convert(blocks, kind, result, BY_DTYPE["float32"], None, 1, 1)
    return result.astype(np.float64)


def _try_scaling(pieces: Callable[[], Iterable[Array]], kind: BlockType) -> _Trial | None:
    """None where scaling up is no use: for zeros, large values, and those that are not finite."""
    peak = float(np.max([np.abs(piece).max() for piece in pieces()]))
    if not 0 < peak < 2.0 ** (_PEAK_BITS - 1):
        return None
    exponent = math.frexp(peak)[1] - _PEAK_BITS
    squares = np.zeros(3)
    for piece in pieces():
        scaled = np.ldexp(piece, -exponent)
        results = np.ldexp(_round_trip(piece, kind), -exponent), _round_trip(scaled, kind), 0
        squares += [np.square(result - scaled).sum() for result in results]
    error, scaled_error = np.sqrt(squares[:2] / squares[2]).tolist()
    return _Trial(error, scaled_error, exponent)


def check_underflow(values: Array, kind: BlockType) -> None:
    """`values` has rows of whole blocks."""
    few = sorted(map(abs, filter(None, values.flat[:: values.size // _FEW_VALUES | 1].tolist())))
    if not values.size or (few and few[len(few) // 2] >= _SAFE_MEDIANS.get(kind.type_name, _SAFE_MEDIAN)):
        return
    with np.errstate(all="ignore"):
        starts = np.arange(0, values.size, kind.blck_size * (values.size // _TRIAL_VALUES | 1))
        sample = values.flat[np.add.outer(starts, np.arange(kind.blck_size)).ravel()].astype(np.float64)
        trial = _try_scaling(lambda: [sample], kind)
        if trial and not trial.is_worse(times=1.5):
            return
        firsts = range(0, values.size, _PIECE_VALUES)
        trial = _try_scaling(lambda: (values.flat[at : at + _PIECE_VALUES].astype(np.float64) for at in firsts), kind)
    if trial and trial.is_worse(times=2):
        scaling = phrase(
            f"Divide by a tensor-wide scale, as in x.astype(float) / 2**{trial.exponent}, and multiply by it after "
            "dequantizing; or keep this tensor as f32 or bf16. "
        )
        raise LayoutError(
            f"The values are too small for {kind.type_name}: its blocks' scales underflow, so the error would be "
            f"{trial.error:.1%} in place of {trial.scaled_error:.1%}. {scaling}"
            f"Pass {option(strict=False)} to accept the loss."
        )
