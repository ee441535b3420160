"""Where each element belongs, worked out one subscript at a time. Nothing here uses the package."""

import math
import re
from dataclasses import dataclass, field

import numpy as np

# The dtypes that TensorRT allows in each format. The position is the enum's value.
VENDOR_DTYPES = {
    "LINEAR": ("float32", "float16", "bfloat16", "float8_e4m3fn", "int8", "uint8", "int32", "int64", "bool"),
    "CHW2": ("float16", "bfloat16"),
    "HWC8": ("float16", "bfloat16"),
    "CHW4": ("int8",),
    "CHW16": ("float16",),
    "CHW32": ("int8", "float32", "float16"),
    "DHWC8": ("float16", "bfloat16"),
    "CDHW32": ("float16", "int8"),
    "HWC": ("float32", "uint8"),
    "DLA_LINEAR": ("float16", "int8"),
    "DLA_HWC4": ("float16", "int8"),
    "HWC16": ("float16", "int8", "float8_e4m3fn"),
    "DHWC": ("float32",),
}
VENDOR_FORMATS = tuple(VENDOR_DTYPES)
VOLUME_FORMATS = ("DHWC8", "CDHW32", "DHWC")
VECTOR_MAJOR = {"CHW2": 2, "CHW4": 4, "CHW16": 16, "CHW32": 32, "CDHW32": 32}
VECTOR_MINOR = {"HWC": 1, "HWC8": 8, "HWC16": 16, "DHWC": 1, "DHWC8": 8}


def round_up(count, multiple):
    return -(-count // multiple) * multiple


def channel_axis_of(name):
    return -4 if name in VOLUME_FORMATS else -3


def vendor_array(name, shape, itemsize, dla=None):
    """The dimensions of the vendor's C array, and every coordinate's subscripts in it."""
    coordinates = np.indices(shape, sparse=True)
    if name == "LINEAR":
        return tuple(shape), coordinates
    at = len(shape) + channel_axis_of(name)
    batch, channels, space = shape[:at], shape[at], list(shape[at + 1 :])
    n, c, position = coordinates[:at], coordinates[at], coordinates[at + 1 :]
    row_bytes = 32 if dla == "xavier" else 64
    if name in VECTOR_MAJOR:
        v = VECTOR_MAJOR[name]
        if name == "CHW4" and dla:
            space[-1] = round_up(space[-1], row_bytes // v // itemsize)
        return (*batch, -(-channels // v), *space, v), (*n, c // v, *position, c % v)
    if name in VECTOR_MINOR:
        return (*batch, *space, round_up(channels, VECTOR_MINOR[name])), (*n, *position, c)
    height, width = space
    if name == "DLA_LINEAR":
        return (*batch, channels, height, round_up(width, 64 // itemsize)), coordinates
    assert name == "DLA_HWC4"
    lanes = {1: 1, 3: 4, 4: 4}[channels]
    return (*batch, height, round_up(width, row_bytes // lanes // itemsize), lanes), (*n, *position, c)


def vendor_pack(x, name, dla=None, padding=None):
    """`x` as the vendor's C array. `padding` is a byte to put where zeros belong."""
    dimensions, subscripts = vendor_array(name, x.shape, x.itemsize, dla)
    return scatter(x, dimensions, subscripts, padding)


def scatter(x, dimensions, subscripts, padding):
    raw = np.full(math.prod(dimensions) * x.itemsize, padding or 0, np.uint8)
    stored = raw.view(x.dtype.newbyteorder("=") if not x.dtype.isnative else x.dtype).reshape(dimensions)
    stored[subscripts] = x
    return stored


def join_nibbles(x):
    """4-bit values two to a byte, over the whole tensor, with the even element in the low half."""
    nibbles = np.zeros(round_up(x.size, 2), np.uint8)
    nibbles[: x.size] = x.reshape(-1).view(np.uint8) & 15
    return nibbles[0::2] | nibbles[1::2] << 4


@dataclass
class Notation:
    """A format in TVM's notation. Alignments and pitches must be whole elements."""

    order: str
    axes: str
    multiple: dict = field(default_factory=dict)
    align: dict = field(default_factory=dict)
    pitch: dict = field(default_factory=dict)

    def locate(self, shape, itemsize):
        """The buffer's length and every element's place in it, both in elements."""
        extra = len(shape) - len(self.axes)
        names = [*range(extra), *self.axes]
        remaining = dict(zip(names, np.indices(shape, sparse=True), strict=True))
        extents = {name: round_up(size, self.multiple.get(name, 1)) for name, size in zip(names, shape, strict=True)}
        terms = [("", name) for name in range(extra)] + re.findall(r"(\d*)([A-Za-z])", self.order)
        places, stride = np.zeros(shape, np.int64), 1
        for block, letter in reversed(terms):
            if block:
                axis, extent = letter.upper(), int(block)
                remaining[axis], digit = np.divmod(remaining[axis], extent)
                extents[axis] = -(-extents[axis] // extent)
            else:
                digit, extent = remaining[letter], extents[letter]
                stride = round_up(stride, max(self.align.get(letter, 1) // itemsize, 1))
                stride = self.pitch.get(letter, stride * itemsize) // itemsize
            places += digit * stride
            stride *= extent
        return stride, places

    def pack(self, x, padding=None):
        length, places = self.locate(x.shape, x.itemsize)
        return scatter(x, (length,), places, padding)
