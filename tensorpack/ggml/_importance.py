"""Checks `importance=`, and turns it into the weights that the searches take."""

import math
from typing import Any

import numpy as np

from .._errors import LayoutError
from .._interop.arrays import Array, as_array

# No column counts for less than this share of the median, so that one of no importance is still rounded sensibly.
_LEAST_OF_MEDIAN = 2.0**-4
_LEAST_OF_GREATEST = 2.0**-26  # keeps the searches' float32 sums from underflowing


def checked_importance(importance: Any, shape: tuple[int, ...]) -> Array:
    """`importance` for values of that shape, as float64 rows: one for all matrices, or one for each."""
    given = np.asarray(importance) if isinstance(importance, list | tuple) else as_array(importance)
    if not np.can_cast(given.dtype, np.float64, "same_kind"):
        raise LayoutError(f"The importance is {given.dtype}, but must be real numbers: one for each column.")
    stack, columns = shape[:-2], shape[-1]
    matrices = math.prod(stack)
    if given.shape in ((columns,), (1, columns)):
        matrices = 1
    elif given.shape not in ((*stack, columns), (matrices, columns), (matrices * columns,)):
        each = f", or {(*stack, columns)} for each matrix to have its own" if stack else ""
        raise LayoutError(
            f"The importance has shape {given.shape}, but the values have {columns} columns. "
            f"It must have shape ({columns},){each}. Check that it was measured for this tensor of this model."
        )
    with np.errstate(invalid="ignore"):
        numbers = given.astype(np.float64)
        if not (is_valid := np.isfinite(numbers) & (numbers >= 0)).all():
            index = tuple(np.argwhere(~is_valid)[0].tolist())
            raise LayoutError(
                f"The importance at index {index} is {numbers[index]:g}, but must be finite and at least 0. "
                "Measure it again: it is the mean square of the column's inputs."
            )
    return numbers.reshape(matrices, columns)


def _weights(row: Array) -> Array:
    if not row.any():  # as for an expert that no token reached
        return np.ones_like(row)
    with np.errstate(under="ignore"):
        shares = row / row.max()
        least = max(np.median(shares[row > 0]) * _LEAST_OF_MEDIAN, _LEAST_OF_GREATEST)
    return np.asarray(shares.clip(min=least))


def weights_for(rows: Array, shape: tuple[int, ...]) -> Array:
    """A view with a float32 from 0 to 1 for each value. `rows` is from `checked_importance`."""
    weights = np.array([_weights(row) for row in rows], np.float32)
    return np.broadcast_to(weights.reshape((*shape[:-2], 1, -1) if len(rows) > 1 else -1), shape)
