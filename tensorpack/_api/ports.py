"""What a call accepts as each buffer, and what it says of one that does not fit."""

from typing import Any

import numpy as np

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.rows import row_of
from .._checks import Shape, without_ones
from .._dtypes import DType, is_four_bit
from .._errors import LayoutError
from .._interop.arrays import Array, as_array, is_formatted_array
from .._native.run.call import Port
from .size_hints import size_error


def is_raw(dtype: DType) -> bool:
    """Whether this is how bytes, a bytearray, an mmap or a ctypes buffer shows itself."""
    return dtype.itemsize == 1 and dtype.type in (np.uint8, np.bytes_, np.void)


def stored_dtype(array: Array) -> DType | None:
    """None for raw bytes, which carry no type."""
    return None if is_raw(array.dtype) and (array.ndim == 1 or array.dtype.kind != "u") else array.dtype


def swapped_error(layout: Layout | ImageLayout, array: Array, role: str) -> LayoutError:
    height, width = layout.shape[-2:]
    return LayoutError(
        f"The {role} has shape {array.shape}, which shows that height and width are swapped in {layout._describe()}. "
        f"The height comes first: make the layout with {width}, {height}. If the bytes are in the layout's order "
        f"whatever their shape, pass {role}.reshape(-1)."
    )


def packed_array(value: Any, shape: Shape, nbytes: int | None = None, *, for_writing: bool = False) -> Array:
    """Polygraphy keeps the largest buffer that it has needed, so a `FormattedArray` is cut to `nbytes`."""
    if not is_formatted_array(value):
        return as_array(value, for_writing=for_writing)
    if tuple(value.shape) != shape:
        raise LayoutError(f"The FormattedArray has the logical shape {tuple(value.shape)}, not {shape}. Pass that one.")
    array = as_array(value.array, for_writing=for_writing)
    if nbytes is None or not array.flags.c_contiguous:
        return array
    return array.reshape(-1)[: nbytes // array.itemsize]


class PackedPort(Port):
    def __init__(self, layout: Layout, role: str) -> None:
        super().__init__(layout._storage_shape, layout._skeleton.storage_dtype)
        self.layout, self.role = layout, role

    def adapt(self, value: object) -> Array:
        layout, role = self.layout, self.role
        array = packed_array(value, layout.shape, layout.nbytes, for_writing=role == "out")
        is_words = is_four_bit(layout.dtype) and array.dtype.kind in "iu" and array.dtype.isnative
        if array.dtype != self.dtype and not (is_raw(array.dtype) or is_words):
            raise LayoutError(
                f"The {role} has dtype {array.dtype}, but {layout._describe()} needs {self.dtype} or raw bytes. "
                'If its bytes are right, pass it as .view("uint8").'
            )
        if not array.flags.c_contiguous:
            fix = "Pass layout.empty()" if role == "out" else "Pass np.ascontiguousarray(buffer)"
            raise LayoutError(
                f"The {role} is not C-contiguous (shape {array.shape}, strides {array.strides}), as a packed buffer "
                f"must be. {fix}, or describe its row stride with Layout(..., pitch=)."
            )
        if array.nbytes != layout.nbytes:
            raise size_error(layout, array.nbytes, role)
        return np.atleast_1d(array).view(np.uint8) if is_raw(array.dtype) or is_words else array

    def _check_rows_of_words(self, array: Array) -> None:
        """Whatever integers hold 4-bit values, the rows of a matrix are the same."""
        layout, row = self.layout, row_of(self.layout.format)
        if array.ndim != len(layout.shape) or (row.order and not row.is_matrix_of_words) or not array.size:
            return
        axis, block, rows, _ = layout._levels[array.ndim - 2]
        if array.shape[-2] == rows:
            return
        if array.shape[-2] * block == layout.shape[2 * array.ndim - 3 - axis] > 1:
            cause = f"its last two axes are swapped: if so, make the layout with {layout.shape[:-3:-1]} for them"
        elif row.order:
            cause = "it is in another format, or has another shape"
        else:
            return
        raise LayoutError(
            f"The {self.role} has {array.shape[-2]} rows, but {layout._describe()} has {rows}. Most likely {cause}. "
            f"If the bytes are in the layout's order whatever their shape, pass {self.role}.reshape(-1)."
        )

    def check_shape(self, array: Array) -> None:
        if is_four_bit(self.layout.dtype):
            return self._check_rows_of_words(array)
        layout, shape = self.layout, list(self.shape)
        rank = len(layout.shape)
        places = [place for place, level in enumerate(layout._levels) if level.axis >= rank - 2]
        if rank < 2 or len(places) != 2 or len(shape) != len(layout._levels) or not array.size:
            return  # the last two axes are blocked or merged, so no shape shows them
        shape[places[0]], shape[places[1]] = shape[places[1]], shape[places[0]]
        widening = self.dtype.itemsize // array.itemsize  # raw bytes have a longer last axis
        swapped, *right = (
            without_ones((*each[:-1], each[-1] * widening)) for each in (shape, self.shape, layout.shape)
        )
        if without_ones(array.shape) == swapped and swapped not in right:
            raise swapped_error(layout, array, self.role)


class PlainPort(Port):
    def __init__(self, shape: Shape, dtype: DType, strides: tuple[int, ...]) -> None:
        super().__init__(shape, dtype, strides)
        self.steps = strides

    def adapt(self, value: object) -> Array:
        array = as_array(value)
        alike = array.shape == self.shape and array.dtype == self.dtype
        steps = zip(array.shape, array.strides, self.steps, strict=True)
        if not alike or (array.size and any(size > 1 and given != made for size, given, made in steps)):
            raise LayoutError(
                f"This plan is for arrays of shape {self.shape}, strides {self.steps} and dtype {self.dtype}, but got "
                f"{array.shape}, {array.strides} and {array.dtype}. Make another plan, or call pack."
            )
        return array


def check_distinct_elements(out: Array) -> None:
    """Two indices differ first along some axis; shifted to the origin, they fall in these two slices."""
    if out.flags.c_contiguous or out.flags.f_contiguous:
        return
    for axis in range(out.ndim):
        rest = out[(0,) * axis]
        try:
            shared = np.shares_memory(rest[:1], rest[1:], max_work=100_000)  # type: ignore[arg-type,unused-ignore]
        except RuntimeError:  # too hard to decide
            shared = True
        if shared:
            raise LayoutError(
                f"Elements of out overlap: they share memory (shape {out.shape}, strides {out.strides}). "
                "Pass an array in which each has its own, such as np.empty gives."
            )
