"""Checks block scales against one side of a call, and lays out those that the call touches for the kernels."""

from typing import NamedTuple

import numpy as np

from .._checks import Shape
from .._dtypes import DType, integer_limits, name_of
from .._errors import LayoutError
from .._interop.arrays import Array
from .._native.description import Plane, Scales
from .._native.run.table import SCALES_HEADER_BYTES, scales_header
from .blocks import Blocks, extents_on, grid_of

_CODED = ("float8_e4m3fn", "float8_e8m0fnu")  # these stay bytes, which index a table of 256 floats


class Part(NamedTuple):
    """The elements of a tensor of shape `whole` that a call goes through."""

    whole: Shape
    shape: Shape
    origin: Shape | None = None
    steps: Shape | None = None


def _without_leading_ones(shape: Shape) -> Shape:
    return shape[next((axis for axis, size in enumerate(shape) if size != 1), len(shape)) :]


def _block_for(grid: Shape, shape: Shape) -> Shape | None:
    """One that cuts the shape into this grid. Edge blocks may be short, so a power of two is the best guess."""
    grid = _without_leading_ones(grid)
    block = []
    for count, size in zip((1,) * (len(shape) - len(grid)) + grid, shape, strict=False):
        least = -(-size // count) if count else 0
        likely = least if size == least * count else 1 << (least - 1).bit_length()
        block.append(likely if likely and -(-size // likely) == count else least)
    fits = len(grid) <= len(shape) and all(block) and _without_leading_ones(grid_of(tuple(block), shape)) == grid
    return (_without_leading_ones(tuple(block)) or (1,)) if fits else None


def _check_grid(name: str, scales: Blocks, part: Part, grid: Shape) -> None:
    given = scales.values.shape
    if _without_leading_ones(given) == _without_leading_ones(grid):
        return
    block = _block_for(given, part.whole)
    hints = [f"Values of that shape would fit the block {block}" if block else "No block fits values of that shape"]
    if len(grid) > 1 and given == (*grid[:-2], grid[-1], grid[-2]):
        hints.append("but they look transposed, as GPTQ and AWQ store them: if so, pass values.swapaxes(-1, -2)")
    elif part.shape != part.whole:
        hints.append("and a region takes the scales of the whole tensor")
    raise LayoutError(
        f"{name} has values of shape {given}, but {part.whole} in blocks of {scales.block} needs {grid}. "
        f"{', '.join(hints)}."
    )


def _check_zero_point(name: str, zero_point: int | Array | None, dtype: DType) -> None:
    if zero_point is None or not np.size(zero_point):
        return
    least, most = integer_limits(dtype) or (0, 0)
    numbers = np.asarray(zero_point)
    numbers = numbers.astype(np.float32) if numbers.dtype.kind == "V" else numbers
    for at in (numbers.argmin(), numbers.argmax()):
        if not least <= numbers.item(at) <= most:
            index = list(map(int, np.unravel_index(at, numbers.shape))) or ""
            rule = f"from {least} to {most} for {dtype}" if most else f"0: only integers have one, not {dtype}"
            raise LayoutError(f"{name}.zero_point{index} is {numbers.flat[at]}, but must be {rule}.")


def _floats(values: Array, scales: Blocks) -> Array:
    floats = values.astype(np.float32, order="C")
    floats *= np.float32(scales.global_scale)
    return floats


def _check_finite(name: str, scales: Blocks, floats: Array) -> None:
    if np.isfinite(floats).all():
        return
    index = np.unravel_index(np.isfinite(_floats(scales.values, scales)).argmin(), scales.values.shape)
    raise LayoutError(
        f"{name}.values{list(map(int, index))} is {scales.values[index]} and global_scale is {scales.global_scale}, "
        "but a scale to quantize with must be finite as a float32."
    )


def _touched(part: Part, extents: Shape) -> tuple[tuple[slice, ...], Shape]:
    """The blocks that the part reaches, and its first element's place in them."""
    blocks, starts = [], []
    for axis, (size, extent) in enumerate(zip(part.shape, extents, strict=True)):
        least, step = part.origin[axis] if part.origin else 0, part.steps[axis] if part.steps else 1
        span = max(size - 1, 0) * abs(step)
        first, last = least // extent, (least + span) // extent
        blocks.append(slice(first, last + 1))
        starts.append((least % extent if first < last else 0) + (span if step < 0 else 0))  # so one block, one plan
    return tuple(blocks), tuple(starts)


def _entries(extents: Shape, values: Array, offset: int) -> Plane:
    levels = []
    for axis, (extent, count, stride) in enumerate(zip(extents, values.shape, values.strides, strict=True)):
        levels += [(axis, extent, count, stride), (axis, 1, extent, 0)] if count > 1 else []
    return Plane(tuple(levels), offset)


def scale_table(
    name: str, scales: Blocks, dtype: DType, part: Part, offset: int, *, divides: bool
) -> tuple[Scales, list[memoryview]]:
    """How the planner sees the scales, and the pieces of their table, which is to lie at `offset` in the call's."""
    grid, extents = grid_of(scales.block, part.whole), extents_on(scales.block, part.whole)
    _check_grid(name, scales, part, grid)
    _check_zero_point(name, scales.zero_point, dtype)
    blocks, starts = _touched(part, extents)
    values, zero_point = scales.values.reshape(grid)[blocks], 0 if scales.zero_point is None else scales.zero_point
    is_coded = isinstance(zero_point, int) and name_of(values.dtype) in _CODED and values.size > 0
    with np.errstate(all="ignore"):
        floats = _floats(np.arange(256, dtype=np.uint8).view(values.dtype) if is_coded else values, scales)
        entries = np.ascontiguousarray(values).view(np.uint8) if is_coded else floats
        if divides:
            # Codes of one sign are in the order of their magnitudes, with NaN last.
            _check_finite(name, scales, floats[[entries.max(), entries.view(np.int8).max()]] if is_coded else floats)
            floats[floats == 0] = np.nan  # for which the rule stores the zero point
    if isinstance(zero_point, int):
        pieces = [memoryview(scales_header(floats.tobytes() if is_coded else None, zero_point, 0)), entries.data]
    else:
        zero_points = zero_point.reshape(grid)[blocks].astype(np.float32, order="C") + np.float32(0)  # never -0
        pieces = [memoryview(scales_header(None, 0, entries.nbytes)), entries.data, zero_points.data]
    plane = _entries(extents, entries, offset + SCALES_HEADER_BYTES)
    steps = part.steps or (1,) * len(grid)
    return Scales(offset, plane, entries.itemsize, starts, steps), [*pieces, memoryview(bytes(-entries.nbytes % 8))]
