"""Random block scales."""

import ml_dtypes
import numpy as np

import tensorpack as tp

from .blocks import grid
from .numerics import BF16, E8M0, FP8, is_integer


def drawn_scales(rng, shape, block, dtype, *, finite=True):
    """Of any type, with zeros, subnormals and negative ones."""
    kind = [FP8, E8M0, BF16, "float16", "float32", "float64"][rng.integers(6)]
    values = np.exp2(rng.uniform(-9, 2, grid(shape, block))) * rng.choice([1, 1, 1, -1], grid(shape, block))
    odd = rng.choice([0, -0.0, 1e-40, *([] if finite else [np.nan, np.inf])], values.shape)
    values = np.where(rng.random(values.shape) < 0.1, odd, values)
    values = np.abs(values) + 2.0**-127 if kind == E8M0 else values
    zero_point = None
    if is_integer(dtype) and rng.random() < 0.6:
        limits = ml_dtypes.iinfo(dtype)
        zero_point = rng.integers(
            max(limits.min, -999), min(limits.max, 999) + 1, values.shape if rng.random() < 0.5 else None
        )
    overall = rng.choice([1, 0.37])
    return tp.BlockScales(values.astype(kind), block, global_scale=overall, zero_point=zero_point)
