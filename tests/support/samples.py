"""Random shapes, values and memory arrangements."""

import math

import numpy as np

from .layouts import VOLUME_FORMATS

# On and around the widths of vectors, blocks and cache lines.
EDGES = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 48, 63, 64, 65, 70, 127, 128, 130)


def choose(rng, options):
    """Unlike `rng.choice`, returns the Python object itself."""
    return options[rng.integers(len(options))]


def random_bits(rng, shape, dtype):
    """Any bit pattern, NaN payloads included."""
    dtype = np.dtype(dtype)
    raw = rng.integers(0, 2 if dtype.kind == "b" else 256, math.prod(shape) * dtype.itemsize, np.uint8)
    return raw.view(dtype).reshape(shape)


def random_values(rng, shape, dtype):
    """Values of a size that a conversion neither flushes nor saturates, mostly."""
    if np.dtype(dtype).kind in "iub":
        return random_bits(rng, shape, dtype)
    return (rng.standard_normal(shape, np.float32) * 40).astype(dtype)


def random_shape(rng, rank, most):
    """Ragged, with at most `most` elements."""
    shape = [choose(rng, EDGES) for _ in range(rank)]
    while math.prod(shape) > most:
        axis = rng.integers(rank)
        shape[axis] = choose(rng, [size for size in EDGES if size <= shape[axis]])
    return tuple(shape)


def shape_for(rng, names, most):
    """A shape that all the named vendor formats accept."""
    least = 4 if set(names) & set(VOLUME_FORMATS) else 3
    shape = list(random_shape(rng, least + rng.integers(3), most))
    if "DLA_HWC4" in names:
        shape[-3] = choose(rng, (1, 3, 4))
    return tuple(shape)


def random_region(rng, shape):
    region = []
    for size in shape:
        first, last = sorted(rng.integers(0, size, 2).tolist())
        step = choose(rng, (1, 1, 1, 2, 3, 8, 33))
        forwards, backwards = slice(first, last + 1, step), slice(last, first - 1 if first else None, -step)
        region.append(choose(rng, (slice(None), slice(None), forwards, forwards, backwards, slice(None, None, -1))))
    return tuple(region)


def rearranged(rng, x):
    """The same values with other strides: axes in any order, some reversed, stepped or cropped."""
    order = rng.permutation(x.ndim) if rng.random() < 0.6 else np.arange(x.ndim)
    steps = [choose(rng, (1, 1, 1, 1, 1, -1, -1, 2, -3)) for _ in order]
    sizes = [x.shape[axis] for axis in order]
    room = [size * abs(step) + choose(rng, (0, 0, 1)) for size, step in zip(sizes, steps, strict=True)]
    stepped = np.empty(room, x.dtype)[tuple(slice(None, None, step) for step in steps)]
    view = stepped[tuple(slice(size) for size in sizes)].transpose(np.argsort(order))
    view[...] = x
    return view


def byte_swapped(x):
    return x.byteswap().view(x.dtype.newbyteorder())
