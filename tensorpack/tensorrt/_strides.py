"""Finds the layout that has the strides which a device reports."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from .._catalog.layout import Layout
from .._catalog.notation import Format
from .._catalog.rows import DLA_ROW_BYTES
from .._checks import Shape
from .._dtypes import DType
from .._errors import LayoutError


def lenient_layout(
    format: object, shape: Shape, dtype: DType, dla: str | None = None, pitch: Mapping[Any, int] | None = None
) -> Layout:
    """What a device has made is never refused for the vendor's rules, which change between releases."""
    try:
        return Layout(format, shape, dtype, dla=dla, pitch=pitch)
    except LayoutError:
        return Layout(format, shape, dtype, dla=dla, pitch=pitch, strict=False)


def _outer_strides(layout: Layout) -> dict[int, int]:
    """The stride of each axis's outermost level, innermost axis first. One without a second step has no stride."""
    outermost = {level.axis: level for level in reversed(layout._levels)}
    levels = [level for level in reversed(layout._levels) if outermost[level.axis] is level]
    return {level.axis: level.stride for level in levels if level.extent > 1}


def _pitched(layout: Layout, strides: Mapping[int, int]) -> Layout:
    """`layout`, with a pitch for each stride that does not follow from those inside it."""
    pitch: dict[int, int] = {}
    for axis in _outer_strides(layout):
        if axis in strides and _outer_strides(layout)[axis] != strides[axis]:
            pitch[axis] = strides[axis]
            layout = lenient_layout(layout.format, layout.shape, layout.dtype, pitch=pitch)
    return layout


def layouts_with_strides(
    formats: Iterable[str | Format], shape: Shape, dtype: DType, strides: Mapping[int, int]
) -> Iterator[Layout]:
    """The layouts in `formats` with these byte strides by axis: first those that need no pitch, then the others."""
    plain = []
    for format in formats:
        for dla in (None, *DLA_ROW_BYTES):
            try:
                plain.append(lenient_layout(format, shape, dtype, dla))
            except LayoutError:  # the format cannot hold this shape
                break
    for layout in plain:
        if all(strides.get(axis, stride) == stride for axis, stride in _outer_strides(layout).items()):
            yield layout
    for layout in plain:
        try:
            if layout._dla is None:
                yield _pitched(layout, strides)
        except LayoutError:  # the strides are in another order than the format's axes
            continue
