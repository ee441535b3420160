"""`Pipeline`: what Python asks of the native side, once it has validated a call.

    read -> resample -> convert -> write, with a border

Tensors, images and AIPP differ only in how they fill it in. It holds nothing that may change from call to call: the
buffers, the values of the options, the origin of a region and the pictures to resample are operands.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

from .._checks import Shape
from .._dtypes import DType
from .run.call import Port

N, C, H, W = range(4)  # the axes of a pipeline that has colour or a border, or resamples


class Plane(NamedTuple):
    """Where elements lie in a buffer. Each level is as a `Layout` has it; an axis with none has one element."""

    levels: Sequence[tuple[int, int, int, int]]
    offset: int = 0
    buffer: int = 0  # which of the source's


class Mix(NamedTuple):
    """One channel, as clamp((constant + the weighted sum of three components) >> 8, 0, 255)."""

    weights: tuple[int, ...]
    constant: int


class Source(NamedTuple):
    shape: Shape  # logical, of the part that is read
    steps: Shape | None  # of that part's indices, if it is a region
    dtype: DType
    ports: tuple[Port, ...]  # one for each buffer
    planes: tuple[Plane, ...]  # one, or three colour components
    mixes: tuple[Mix, ...] = ()  # every channel, from those. With none, they go to an image as they are
    nibbles: bool = False  # levels count half bytes
    whole: Shape | None = None  # the shape that a region is part of
    ten_bits_at: int | None = None  # the lowest of them, if the components are 16-bit words


class Part(NamedTuple):
    """One byte of an image: a component, from one of the columns of its cell."""

    component: int
    column: int = 0


class Repeat(NamedTuple):
    """The bytes that a plane has for each cell of (rows, columns) pixels. A number is written as it is."""

    cell: tuple[int, int]
    parts: tuple[Part | int, ...]


class Gap(NamedTuple):
    """`size` bytes to zero, at each turn of some loops of (times, stride)."""

    offset: int
    size: int
    loops: tuple[tuple[int, int], ...]


class Encoding(NamedTuple):
    repeats: tuple[Repeat, ...]  # one for each plane
    mixes: tuple[Mix, ...]  # the components, unless they are the channels themselves
    chroma: tuple[int, int]  # the cell over which the second and third are averaged
    gaps: tuple[Gap, ...]


class Target(NamedTuple):
    dtype: DType
    port: Port
    planes: tuple[Plane, ...]
    packed_size: int | None = None  # in the levels' units. None for a plain array, whose gaps are not ours to zero
    encoding: Encoding | None = None  # of an image
    nibbles: bool = False


class Scales(NamedTuple):
    """Where a stage finds the scale of each element's block, in the call's table."""

    header: int
    entries: Plane
    itemsize: int
    starts: Shape  # along each axis, the position of the first element, and how far apart the others are
    steps: Shape


class Stage(NamedTuple):
    """A kernel that changes each element on its own. Splitting half bytes comes first, and joining them last."""

    kernel: str
    itemsize: int  # of its result
    types: tuple[str, ...] = ()  # from and to
    has_options: bool = True
    scales: Scales | None = None


class Border(NamedTuple):
    """Pixels of one value that the target has around the source's."""

    top: int
    bottom: int
    left: int
    right: int
    value: bytes


FILTERS = (
    "opencv-linear", "opencv-nearest", "pillow-bilinear", "pillow-bicubic", "pillow-lanczos", "torch-bilinear",
    "torch-bicubic",
)  # fmt: skip
FITS = ("stretch", "letterbox", "letterbox-corner", "crop", "crop-floor", "text-line", "pad")
MOST_PIXELS = 1 << 20  # along a side of a picture, or of a target
MOST_SCALED_PIXELS = 1 << 28  # and of a scaled picture, of which the target may keep only a part

Fit: TypeAlias = str | tuple[int, ...]  # one of FITS, or (height, width, top, left)


class Resample(NamedTuple):
    """With this, the source is only a stand-in for the resized pictures, and has the target's shape."""

    filter: str
    fit: Fit
    short_side: int | None
    fill: bytes  # a pixel
    has_blanks: bool = False  # whether some elements are overwritten between converting and writing them


class Pipeline(NamedTuple):
    source: Source
    stages: Sequence[Stage]
    target: Target | None  # None if the last stage only looks
    channel_axis: int | None = None  # along which the options' values change, if they do
    border: Border | None = None
    resample: Resample | None = None
