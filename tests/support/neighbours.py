"""Other vendors' layouts that `Format` must express, each with a typical tensor."""

import numpy as np

from .layouts import round_up


def arrange(x, blocks, order):
    """Pads and splits each axis of `x` by its blocks, then orders the pieces as a reshape-and-transpose recipe does."""
    padded = [round_up(size, int(np.prod(block))) for size, block in zip(x.shape, blocks, strict=True)]
    x = np.pad(x, [(0, after - before) for before, after in zip(x.shape, padded, strict=True)])
    pieces = [n for size, block in zip(padded, blocks, strict=True) for n in (size // int(np.prod(block)), *block)]
    return x.reshape(pieces).transpose(order)


def pad_rows(x, rows, alignment):
    x = x.reshape(rows, -1)
    return np.pad(x, [(0, 0), (0, -x.shape[1] % (alignment // x.itemsize))])


def channel_blocks(v):
    return lambda x: arrange(x, [(), (v,), (), ()], (0, 1, 3, 4, 2))


def rknn(x):
    blocked = channel_blocks(16)(x)
    return pad_rows(blocked, np.prod(blocked.shape[:3]), 256)


def ncnn(x):
    blocked = arrange(x, [(4,), (), ()], (0, 2, 3, 1))
    return pad_rows(blocked, len(blocked), 16)


# name: (Format's arguments, dtype, a typical shape, the same layout in NumPy)
NEIGHBOURS = {
    "cudnn-vect4": ({"order": "NCHW4c"}, "int8", (2, 64, 56, 56), channel_blocks(4)),
    "cudnn-vect32": ({"order": "NCHW32c"}, "int8", (2, 64, 56, 56), channel_blocks(32)),
    "onednn-8c": ({"order": "NCHW8c"}, "float32", (2, 60, 28, 28), channel_blocks(8)),
    "onednn-16c": ({"order": "NCHW16c"}, "float32", (2, 60, 28, 28), channel_blocks(16)),
    "rknn": ({"order": "NCHW16c", "align": {"H": 256}}, "int8", (1, 255, 40, 40), rknn),
    "onednn-weights": (
        {"order": "OIHW4i16o4i", "axes": "OIHW"},
        "int8",
        (128, 64, 3, 3),
        lambda x: arrange(x, [(16,), (4, 4), (), ()], (0, 2, 5, 6, 3, 1, 4)),
    ),
    "mnn": (
        {"order": "CNHW4c"},
        "float32",
        (2, 30, 56, 56),
        lambda x: arrange(x, [(), (4,), (), ()], (1, 0, 3, 4, 2)),
    ),
    "ncnn": ({"order": "CHW4c", "align": {"C": 16}}, "float16", (32, 55, 55), ncnn),
    "crouton": (
        {"order": "NHWC8h8w32c", "axes": "NHWC"},
        "uint8",
        (1, 56, 60, 96),
        lambda x: arrange(x, [(), (8,), (8,), (32,)], (0, 1, 3, 5, 2, 4, 6)),
    ),
    "apple-ane": (
        {"order": "NCHW", "align": {"H": 64}},
        "float16",
        (1, 64, 28, 28),
        lambda x: pad_rows(x, np.prod(x.shape[:3]), 64),
    ),
}
