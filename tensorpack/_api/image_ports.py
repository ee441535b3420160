"""What a call accepts as an image: one buffer, or a tuple of planes."""

from typing import Any

import numpy as np

from .._catalog.image_layout import ImageLayout, planes_of
from .._checks import without_ones
from .._errors import BufferSizeError, LayoutError
from .._interop.arrays import Array, as_array
from .._native.run.call import Port
from .ports import is_raw, swapped_error
from .sides import Geometry
from .size_hints import size_error

_AS_PLANES = "a tuple of its planes as rows of bytes, which may have any strides"


class ImagePort(Port):
    def __init__(self, layout: ImageLayout, role: str) -> None:
        super().__init__(layout.storage_shape, layout.dtype)
        self.layout, self.role = layout, role

    def adapt(self, value: object) -> Array:
        layout, role = self.layout, self.role
        if isinstance(value, list | tuple):
            fix = "Pass layout.empty()" if role == "out" else "Pass planes as a tuple, and a batch as one buffer"
            raise LayoutError(f"The {role} is a {type(value).__name__}, but must be one buffer here. {fix}.")
        array = as_array(value, for_writing=role == "out")
        if not is_raw(array.dtype):
            raise LayoutError(f"The {role} has dtype {array.dtype}, but an image is uint8 or raw bytes.")
        if not array.flags.c_contiguous:
            fix = "Pass layout.empty()" if role == "out" else f"Pass np.ascontiguousarray(buffer), or {_AS_PLANES}"
            raise LayoutError(f"The {role} is not C-contiguous (shape {array.shape}, strides {array.strides}). {fix}.")
        if array.nbytes != layout.nbytes:
            raise self._size_error(array.nbytes)
        return array.view(np.uint8)

    def check_shape(self, array: Array) -> None:
        batch, rows, width, _ = self.shape
        height, shape = self.layout._stored[0], without_ones(array.shape)
        if batch > 1 and shape[0] == batch:
            shape = shape[1:]
        if len(shape) < 2 or shape[0] == rows or 1 in (height, width) or height == width:
            return
        # The rows that such a frame has when its sizes are swapped, or its planes side by side.
        if shape[0] * height == rows * width or shape[1:] == (width, height):
            raise swapped_error(self.layout, array, self.role)

    def _size_error(self, size: int) -> BufferSizeError:
        return size_error(self.layout, size, self.role)


def _as_rows(value: object) -> Array:
    """A plane as rows of bytes. (rows, columns, bytes) is that too, if each row is contiguous."""
    plane = as_array(value)
    if plane.ndim == 3 and plane.size and plane[0].flags.c_contiguous:
        return plane.reshape(len(plane), -1)
    return plane


def checked_planes(values: tuple[Any, ...], layout: ImageLayout) -> tuple[object, tuple[Geometry, ...]]:
    """The planes as a `Call` takes them, and their geometry. Each may include the padding that the layout declares."""
    batch, _, height, width = layout.shape
    wanted = planes_of(layout.format, height, width)
    if batch != 1:
        raise LayoutError(f"Planes hold one image, but the layout has batch={batch}. Loop over slices of out.")
    if len(values) != len(wanted):
        names = ", ".join(plane.letters for plane in wanted)
        raise LayoutError(f"Got {len(values)} planes, but {layout.format.name} has {len(wanted)}: pass ({names}).")
    planes = tuple(map(_as_rows, values))
    for plane, (letters, _, rows, row_bytes), stored in zip(planes, wanted, layout._planes(), strict=True):
        if plane.dtype != np.uint8 or plane.ndim != 2:
            raise LayoutError(
                f"The {letters} plane is {plane.dtype} of shape {plane.shape}. Pass uint8 of shape {rows, row_bytes}."
            )
        if not (rows <= plane.shape[0] <= stored.rows and row_bytes <= plane.shape[1] <= stored.row_bytes):
            fix = "Check the format, and that the layout has the height first"
            if plane.shape[0] >= rows and plane.shape[1] >= row_bytes:
                fix = f"If the rest is padding, pass plane[:{rows}, :{row_bytes}]"
            raise BufferSizeError(
                f"The {letters} plane has shape {plane.shape}, but {layout._describe()} needs {rows, row_bytes}. {fix}."
            )
    geometry = tuple(Geometry(plane.shape, plane.strides, plane.dtype) for plane in planes)
    return planes if len(planes) > 1 else planes[0], geometry
