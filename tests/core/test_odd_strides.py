"""Sources whose strides no slice gives: zero, overlapping, or a multiple of the size of a cache's way."""

import math

import numpy as np
import pytest

import tensorpack as tp
from support.checks import assert_same
from support.guards import Guarded
from support.layouts import vendor_pack
from support.samples import choose

FORMATS = ("LINEAR", "HWC", "HWC8", "CHW2", "CHW4", "CHW16", "CHW32", "DLA_LINEAR")
# The source's type, the target's, and a scale.
CONVERSIONS = [(dtype, dtype, None) for dtype in ("uint8", "uint8", "float16", "float32", "int64")]
CONVERSIONS += [("float32", "float16", None), ("float16", "float32", None), ("float32", "int8", 2)]
CONVERSIONS += [("uint8", "float16", None), ("uint8", "float32", None), ("uint8", "int8", 2)]


def strided(rng, shape, dtype, steps):
    """Small whole numbers, `steps` elements apart, between guard pages."""
    reaches = [(extent - 1) * step for extent, step in zip(shape, steps, strict=True)]
    values = rng.integers(0, 250, sum(map(abs, reaches)) + 1, np.uint8).astype(dtype)
    values = Guarded(values, choose(rng, ("start", "end"))).holding(values)
    first = -sum(reach for reach in reaches if reach < 0) * values.itemsize
    return np.ndarray(shape, dtype, values, first, [step * values.itemsize for step in steps])


def random_source(rng, dtype):
    channels = choose(rng, (1, 2, 3, 3, 4, 5, 7, 8, 9, 16, 25, 32, 33))
    shape = choose(rng, (1, 2, 6)), channels, choose(rng, (1, 1, 3, 8)), choose(rng, (5, 16, 33, 64, 70, 256))
    steps = [0] * 4
    order = choose(rng, ((3, 2, 1, 0), (1, 3, 2, 0), rng.permutation(4)))
    for position, axis in enumerate(order):
        dense = math.prod(shape[inner] for inner in order[:position])
        odd = choose(rng, (0, 0, 1, -1, 2, 3, 4, -dense, dense + 1, 2048 // np.dtype(dtype).itemsize))
        steps[axis] = odd if rng.random() < 0.3 else dense
    return strided(rng, shape, dtype, steps)


def any_strides(rng):
    source, target, scale = choose(rng, CONVERSIONS)
    x, name = random_source(rng, source), choose(rng, FORMATS)
    expected = vendor_pack((np.rint(x / scale) if scale else x).astype(target), name)
    out = Guarded(expected, "start", choose(rng, (0, 0, 16, 3)))
    tp.pack(x, name, dtype=target, scale=scale, strict=False, out=out.array)
    assert out.array.tobytes() == expected.tobytes(), f"{source} {x.shape} by {x.strides} to {target} {name}"
    out.assert_nothing_else_written()


@pytest.mark.parametrize("batch", range(8))
def test_random_strides(tier, batch, rng):
    for _ in range(40):
        any_strides(rng)


@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
@pytest.mark.parametrize("channels", [2, 3, 4, 5, 9])
def test_one_channel_of_a_frame_broadcast_to_all(tier, channels, dtype, rng):
    x = strided(rng, (channels, 4, 64), dtype, (0, 64 * channels, channels))
    assert_same(tp.pack(x, "linear", strict=False), x)


@pytest.mark.parametrize("dtype", ["int8", "float16"])
def test_one_filter_broadcast_to_all(tier, dtype, rng):
    x = strided(rng, (128, 32, 5, 5), dtype, (0, 25, 5, 1))
    blocks = x.reshape(128, -1, 32 // x.itemsize, 25).transpose(1, 3, 0, 2)
    assert tp.pack(x, "fractal_z").tobytes() == blocks.tobytes()
