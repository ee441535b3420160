"""Counts a buffer's padding, and how much of it is not zero, without unpacking all of it at once."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from .._api import unpack
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import is_four_bit
from .._errors import LayoutError
from .._interop.arrays import Array

_SLAB_ELEMENTS = 1 << 22


def padding_bytes(layout: Layout | ImageLayout) -> int:
    if isinstance(layout, ImageLayout):
        return layout.nbytes - ImageLayout(layout.format, *layout.shape[2:], batch=layout.shape[0]).nbytes
    elements = math.prod(layout.shape)
    return layout.nbytes - ((elements + 1) // 2 if is_four_bit(layout.dtype) else elements * layout.dtype.itemsize)


def padding_unit(layout: Layout | ImageLayout) -> str:
    """What `dirty_padding` counts."""
    return "half-byte" if is_four_bit(layout.dtype) else "byte"


def slabs(shape: Shape) -> Iterator[tuple[slice, ...]]:
    """Regions that cover a shape in C order, each small enough to unpack however large the buffer is."""
    if math.prod(shape) <= _SLAB_ELEMENTS:
        yield tuple(slice(0, size) for size in shape)
        return
    axis = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= _SLAB_ELEMENTS)
    steps = (*[1] * axis, _SLAB_ELEMENTS // math.prod(shape[axis + 1 :]), *shape[axis + 1 :])
    for starts in itertools.product(*(range(0, size, step) for size, step in zip(shape, steps, strict=True))):
        yield tuple(slice(start, start + step) for start, step in zip(starts, steps, strict=True))


def raw_bytes(array: Array) -> Array:
    if not array.flags.c_contiguous or array.dtype.hasobject:
        raise LayoutError(
            f"A packed buffer is C-contiguous and holds numbers, but this one has shape {array.shape}, strides "
            f"{array.strides} and dtype {array.dtype}. Pass np.ascontiguousarray(buffer)."
        )
    return array.reshape(-1).view(np.uint8)


def _nonzero_in_pixels(data: Array, layout: ImageLayout) -> int:
    images, count = data.reshape(layout.shape[0], -1), 0
    for stored, shown in zip(layout._planes, layout._unpadded_planes(), strict=True):
        plane = images[:, stored.offset : stored.end]
        count += int(np.count_nonzero(plane.reshape(len(images), stored.rows, -1)[:, : shown.rows, : shown.row_bytes]))
    return count


def _nonzero_halves(data: Array) -> int:
    parts = (data[region] for region in slabs(data.shape))
    return sum(int(np.count_nonzero(part & 15)) + int(np.count_nonzero(part >> 4)) for part in parts)


def dirty_padding(data: Array, layout: Layout | ImageLayout) -> int:
    """How many padding bytes, or half bytes of a 4-bit type, are not zero. `data` is the buffer as flat bytes."""
    elements = math.prod(layout.shape)
    if isinstance(layout, ImageLayout):
        in_elements = _nonzero_in_pixels(data, layout)
    elif elements * layout.dtype.itemsize == layout.nbytes * (2 if is_four_bit(layout.dtype) else 1):
        return 0
    else:
        parts = (unpack(data, layout, region=region) for region in slabs(layout.shape))
        in_elements = sum(int(np.count_nonzero(raw_bytes(part))) for part in parts)
    return (_nonzero_halves(data) if is_four_bit(layout.dtype) else int(np.count_nonzero(data))) - in_elements
