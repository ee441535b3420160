"""What a call accepts as an image: one buffer, a tuple of planes, or a PyAV frame."""

import functools
from typing import Any

import numpy as np

from .._catalog.image_layout import ImageLayout
from .._checks import without_ones
from .._errors import BufferSizeError, LayoutError
from .._image_formats import ImageFormat
from .._interop.arrays import Array, as_array, is_video_frame
from .._interop.video_frames import frame_format, frame_planes
from .._native.run.call import Port
from .ports import is_raw, swapped_error
from .sides import Geometry
from .size_hints import size_error

_AS_PLANES = "a tuple of its planes as rows of bytes, which may have any strides"


def _is_words(array: Array, format: ImageFormat) -> bool:
    return format._sample_bytes == 2 and array.dtype == "<u2"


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
        if not (is_raw(array.dtype) or _is_words(array, layout.format)):
            types = "uint8" if layout.format._sample_bytes == 1 else "little-endian uint16, uint8"
            raise LayoutError(f"The {role} has dtype {array.dtype}, but {layout.format.name} is {types} or raw bytes.")
        if not array.flags.c_contiguous:
            fix = "Pass layout.empty()" if role == "out" else f"Pass np.ascontiguousarray(buffer), or {_AS_PLANES}"
            raise LayoutError(f"The {role} is not C-contiguous (shape {array.shape}, strides {array.strides}). {fix}.")
        if array.nbytes != layout.nbytes:
            raise self._size_error(array.nbytes)
        return array.view(np.uint8)

    def check_shape(self, array: Array) -> None:
        if len(self.shape) < 4 or self.layout._offsets:
            return  # its bytes make no grid of rows
        batch, rows, width, _ = self.shape
        height, shape = self.layout._planes[0].rows, without_ones(array.shape)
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
    """A plane as rows. (rows, columns, samples) is that too, if each row is contiguous."""
    plane = as_array(value)
    if plane.ndim == 3 and plane.size and plane[0].flags.c_contiguous:
        return plane.reshape(len(plane), -1)
    return plane


@functools.lru_cache(maxsize=64)
def _plane_shapes(layout: ImageLayout) -> tuple[tuple[int, int], ...]:
    """(rows, bytes), without padding."""
    return tuple((plane.rows, plane.row_bytes) for plane in layout._unpadded_planes())


def _checked_planes(values: tuple[Any, ...], layout: ImageLayout) -> tuple[Array, ...]:
    """Each may include the padding that the layout declares."""
    format, wanted = layout.format, _plane_shapes(layout)
    if len(values) != len(wanted):
        names = ", ".join(format._planes)
        raise LayoutError(f"Got {len(values)} planes, but {format.name} has {len(wanted)}: pass ({names}).")
    planes = tuple(map(_as_rows, values))
    for plane, (rows, row_bytes), stored in zip(planes, wanted, layout._planes, strict=True):
        name = f"The {stored.letters} plane"
        if plane.ndim != 2 or not (plane.dtype == np.uint8 or _is_words(plane, format)):
            words = f", or uint16 of shape {rows, row_bytes // 2}" if format._sample_bytes == 2 else ""
            raise LayoutError(
                f"{name} is {plane.dtype} of shape {plane.shape}. Pass uint8 of shape {rows, row_bytes}{words}."
            )
        columns, most = row_bytes // plane.itemsize, stored.row_bytes // plane.itemsize
        if not (rows <= plane.shape[0] <= stored.rows and columns <= plane.shape[1] <= most):
            fix = "Check the format, and that the layout has the height first"
            if plane.shape[0] >= rows and plane.shape[1] >= columns:
                fix = f"If the rest is padding, pass plane[:{rows}, :{columns}]"
            raise BufferSizeError(
                f"{name} has shape {plane.shape}, but {layout._describe()} needs {rows, columns}. {fix}."
            )
        if plane.itemsize < format._sample_bytes and plane.strides[1] != 1:
            raise LayoutError(f"{name} has strides {plane.strides}, which part its samples' two bytes. Pass uint16.")
    return planes


def _planes_of_frame(frame: Any, layout: ImageLayout) -> tuple[Array, ...]:
    format = frame_format(frame)
    if (format._full_range_of or format.name, frame.height, frame.width) != (layout.format.name, *layout.shape[2:]):
        raise LayoutError(
            f"The frame is {frame.format.name} {frame.width} x {frame.height}, but the layout is {layout._describe()}. "
            "Pass ImageLayout.of(frame): a stream can change its size or format."
        )
    return frame_planes(frame, _plane_shapes(layout))


def has_planes(buffer: object) -> bool:
    return isinstance(buffer, tuple) or is_video_frame(buffer)


def image_buffer(buffer: Any, layout: ImageLayout) -> tuple[object, tuple[Geometry, ...] | None]:
    """The buffer as a `Call` takes it, and the geometry of its planes if they are separate."""
    if not has_planes(buffer):
        return buffer, None
    if layout.shape[0] != 1:
        raise LayoutError(
            f"Planes hold one image, but the layout has batch={layout.shape[0]}. Loop over slices of out."
        )
    planes = _checked_planes(buffer, layout) if isinstance(buffer, tuple) else _planes_of_frame(buffer, layout)
    geometry = tuple([Geometry(plane.shape, plane.strides, plane.dtype) for plane in planes])
    return planes if len(planes) > 1 else planes[0], geometry
