"""The conversion rules as NumPy expressions. Nothing here uses the package."""

import ml_dtypes
import numpy as np

BF16, FP8, FP4, INT4, UINT4, E8M0 = (
    np.dtype(getattr(ml_dtypes, name))
    for name in ("bfloat16", "float8_e4m3fn", "float4_e2m1fn", "int4", "uint4", "float8_e8m0fnu")
)
LARGEST = {FP8: 448, FP4: 6}


def is_integer(dtype):
    return dtype.kind in "iu" or dtype in (INT4, UINT4)


def odd_float32(x):
    """Rounds to odd, so that rounding again to a narrower type is the same as having rounded once."""
    if x.itemsize < 4 or x.dtype == np.float32:
        return x.astype(np.float32)
    exact = x.astype(np.longdouble)
    nearest = exact.astype(np.float32)
    toward_zero = nearest.view(np.uint32) - (np.abs(nearest) > np.abs(exact))
    return (toward_zero | (nearest != exact)).astype(np.uint32).view(np.float32)


@np.errstate(all="ignore")
def cast(x, dtype):
    """`astype`, but rounding once into the types of ml_dtypes, and saturating FP8 and FP4."""
    dtype = np.dtype(dtype)
    if dtype == x.dtype:
        return x
    if dtype not in (BF16, FP8, FP4):
        return (x.astype(np.float32) if x.dtype in (BF16, FP8, FP4, INT4, UINT4, E8M0) else x).astype(dtype)
    y = odd_float32(x)
    if dtype in LARGEST:
        y = np.clip(y, -LARGEST[dtype], LARGEST[dtype])
    if dtype == FP4:
        y = np.where(np.isnan(y), np.float32(0), y)
    return y.astype(dtype)


def along(values, x, axis):
    """An option as float32, shaped to broadcast against `x`."""
    values = np.asarray(values, np.float32)
    return values.reshape(-1, *[1] * (x.ndim - 1 - axis % x.ndim)) if values.ndim else values


def saturate(whole, dtype):
    limits = ml_dtypes.iinfo(dtype)
    clipped = np.clip(whole.astype(np.longdouble), np.longdouble(limits.min), np.longdouble(limits.max))
    return clipped.astype(np.int64 if limits.min else np.uint64).astype(dtype)


@np.errstate(all="ignore")
def encode(x, dtype, *, mean=None, std=None, scale=None, zero_point=None, channel_axis=-3):
    """What `pack` stores."""
    dtype = np.dtype(dtype)
    if mean is None and std is None and scale is None:
        return cast(x, dtype)
    y = x.astype(np.float32)
    for step, operand in ((np.subtract, mean), (np.divide, std), (np.divide, scale)):
        if operand is not None:
            y = step(y, along(operand, x, channel_axis))
    if not is_integer(dtype):
        return cast(y, dtype)
    whole = np.where(np.isnan(y), np.float32(0), np.rint(y))
    return saturate(whole if zero_point is None else whole + along(zero_point, x, channel_axis), dtype)


@np.errstate(all="ignore")
def decode(q, dtype="float32", *, scale=None, zero_point=None, channel_axis=-3):
    """What `unpack` returns."""
    if scale is None:
        return cast(q, dtype)
    y = q.astype(np.float32)
    if zero_point is not None:
        y = y - along(zero_point, q, channel_axis)
    return cast(y * along(scale, q, channel_axis), dtype)


def every_pattern(dtype):
    """All the values of a 4, 8 or 16-bit type."""
    dtype = np.dtype(dtype)
    count = 16 if dtype in (INT4, UINT4, FP4) else 2 if dtype.kind == "b" else 256**dtype.itemsize
    return np.arange(count, dtype=f"u{dtype.itemsize}").view(dtype)


def with_neighbours(x):
    """Each value, and the next one of its type on either side."""
    with np.errstate(all="ignore"):
        return np.concatenate([x, np.nextafter(x, x.dtype.type(np.inf)), np.nextafter(x, x.dtype.type(-np.inf))])
