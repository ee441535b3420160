"""Block scales, their schemes and the checkpoints' orders, stated in NumPy. Nothing here uses the package."""

import numpy as np

from .layouts import join_nibbles
from .numerics import E8M0, FP4, FP8, INT4, UINT4, cast, is_integer, saturate

FOUR_BIT = (INT4, UINT4, FP4)


def stored(x):
    """In LINEAR."""
    return join_nibbles(x) if x.dtype in FOUR_BIT else x


def block_index(shape, block):
    """For each element, the subscripts of its block."""
    extents = (1,) * (len(shape) - len(block)) + tuple(block)
    return tuple(index // extent for index, extent in zip(np.indices(shape, sparse=True), extents, strict=True))


def grid(shape, block):
    return tuple(int(index.max(initial=-1)) + 1 for index in block_index(shape, block))


def _each(scales, shape):
    """Every element's scale and zero point. `scales` has the members of a BlockScales."""
    index = block_index(shape, scales.block)
    zero_points = np.broadcast_to(0 if scales.zero_point is None else scales.zero_point, scales.values.shape)
    factors = scales.values.astype(np.float32) * np.float32(scales.global_scale)
    return factors[index], zero_points.astype(np.float32)[index]


@np.errstate(all="ignore")
def dequantized(q, scales, dtype=np.float32):
    scale, zero_point = _each(scales, q.shape)
    return cast((q.astype(np.float32) - zero_point) * scale, dtype)


@np.errstate(all="ignore")
def quantized(x, scales, dtype):
    scale, zero_point = _each(scales, x.shape)
    y = np.where(scale == 0, np.float32(0), x.astype(np.float32) / scale)
    if not is_integer(np.dtype(dtype)):
        return cast(y, dtype)
    return saturate(np.where(np.isnan(y), np.float32(0), np.rint(y)) + zero_point, np.dtype(dtype))


def greatest(x, block):
    found = np.zeros(grid(x.shape, block), np.float32)
    np.maximum.at(found, tuple(np.broadcast_arrays(*block_index(x.shape, block))), np.abs(x.astype(np.float32)))
    return found


def mx_scales(x, dtype, rule, block=(32,)):
    """Each rule as its authors word it, in float64."""
    most = greatest(x, block).astype(np.float64)
    largest, top, places = (448, 8, 3) if dtype == FP8 else (6, 2, 1)
    with np.errstate(all="ignore"):
        exponent = np.floor(np.log2(most))
        rounded = np.floor(most / 2 ** (exponent - places) + 0.5) * 2 ** (exponent - places)
        power = {
            "floor": exponent - top,
            "ceil": np.ceil(np.log2(most)) - top,
            "rceil": np.ceil(np.log2(most / largest)),
            "even": np.floor(np.log2(rounded)) - top,
        }[rule]
    return np.where(most == 0, 0, np.clip(power + 127, 0, 254)).astype(np.uint8).view(E8M0)


@np.errstate(all="ignore")
def nvfp4_scales(x, block=(16,)):
    most = greatest(x, block)
    overall = most.max() / np.float32(6 * 448)
    values = np.clip(most / (np.float32(6) * overall), 2.0**-9, 448)
    return np.where(most == 0, 1, values).astype(FP8), overall


def absmax_scales(x, block, largest):
    most = greatest(x, block)
    return np.where(most == 0, np.float32(1), most / np.float32(largest))


def _bits(number, first, count=1):
    return number >> first & (1 << count) - 1


def _marlin(n, k, outputs, inputs):
    tile = k // 16 * (outputs // 64) + n // 64
    word = _bits(n, 0, 3) * 16 + _bits(k, 1, 2) * 4 + _bits(n, 4, 2)
    return (tile * 128 + word) * 8 + _bits(k, 0) * 4 + _bits(n, 3) * 2 + _bits(k, 3)


# The half byte of output n and input k.
NIBBLE_PLACES = {
    "linear": lambda n, k, outputs, inputs: n * inputs + k,
    "gptq": lambda n, k, outputs, inputs: (k // 8 * outputs + n) * 8 + k % 8,
    "awq": lambda n, k, outputs, inputs: k * outputs + n // 8 * 8 + np.argsort([0, 2, 4, 6, 1, 3, 5, 7])[n % 8],
    "marlin": _marlin,
}


def checkpoint_bytes(codes, name):
    """Flat, for a matrix or a stack of them."""
    matrices = codes.reshape(-1, *codes.shape[-2:])
    nibbles = np.zeros((len(matrices), matrices[0].size), codes.dtype)
    nibbles[:, NIBBLE_PLACES[name](*np.indices(codes.shape[-2:]), *codes.shape[-2:])] = matrices
    return join_nibbles(nibbles)


def swizzled(scales):
    rows, columns = scales.shape
    across = -(-columns // 4)
    r, c = np.indices(scales.shape)
    tiles = np.zeros(512 * -(-rows // 128) * across, np.uint8)
    tiles[512 * (r // 128 * across + c // 4) + 16 * (r % 32) + 4 * (r // 32 % 4) + c % 4] = scales.view(np.uint8)
    return tiles.view(scales.dtype)
