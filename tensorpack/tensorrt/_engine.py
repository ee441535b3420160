"""`layout_of`: the layout of an engine's input or output."""

import string
from collections.abc import Callable, Iterator
from typing import Any

from .._catalog.layout import Layout
from .._catalog.notation import Format, TensorFormat
from .._catalog.rows import FORMATS, named_format
from .._checks import Shape, either
from .._dtypes import DType, is_four_bit, resolve_dtype
from .._errors import LayoutError
from ._strides import layouts_with_strides, lenient_layout


def _tensor_names(engine: Any) -> list[str]:
    return [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]


def _check_name(context: Any, name: str) -> None:
    if not (hasattr(context, "engine") and hasattr(context, "get_tensor_strides")):
        raise LayoutError(
            f"layout_of needs an IExecutionContext of TensorRT 8.5 or later, but got a {type(context).__name__}. "
            "Pass engine.create_execution_context()."
        )
    # TensorRT answers LINEAR for a name that it does not know.
    names = _tensor_names(context.engine)
    if name not in names:
        raise LayoutError(f"The engine has no input or output {name!r}. Pass {either(map(repr, names))}.")


def _shape(context: Any, name: str) -> Shape:
    return tuple(int(size) for size in context.get_tensor_shape(name))


def _unknown_shape(context: Any, name: str, format: str, dtype: DType) -> LayoutError:
    engine, problem = context.engine, f"{name!r} has the dynamic shape {_shape(context, name)}"
    inputs = [each for each in _tensor_names(engine) if engine.get_tensor_mode(each).name == "INPUT"]
    if unset := [each for each in inputs if min(_shape(context, each), default=0) < 0]:
        return LayoutError(f"{problem}. Call context.set_input_shape for {', '.join(map(repr, unset))} first.")
    return LayoutError(
        f"{problem} although every input's shape is set, so it depends on the data. Take the shape that your "
        f"IOutputAllocator's notify_shape gets in each run, and build Layout({format!r}, shape, {str(dtype)!r}). "
        "If it depends only on an input that holds a shape, give that to context.set_tensor_address first."
    )


def _in_active_profile(context: Any, query: Callable[..., Any], name: str) -> Any:
    """The strides are the active profile's, but without an index the engine answers for profile 0."""
    profile = getattr(context, "active_optimization_profile", 0)
    try:
        return query(name, profile) if profile > 0 else query(name)
    except TypeError:  # TensorRT 8.5 takes no index
        return query(name)


def _reported_format(context: Any, name: str) -> str | None:
    """None for a format that is newer than the catalog: its strides still say what it is."""
    reported = _in_active_profile(context, context.engine.get_tensor_format, name)
    try:
        return named_format(reported.name if hasattr(reported, "name") else TensorFormat(reported).name).name
    except ValueError:
        return None


def _formats(reported: str | None, strides: Shape, vector_axis: int, lanes: int) -> Iterator[str | Format]:
    """The formats that the strides might mean, likeliest first. The last is made to measure."""
    if reported:
        yield reported
    if reported == "CHW4":
        yield "DLA_HWC4"  # an engine built as DLA_HWC4 can report CHW4
    yield from (name for name in FORMATS if name in TensorFormat.__members__)
    if strides:
        letters = {3: "CHW", 4: "NCHW", 5: "NCDHW"}.get(len(strides), string.ascii_uppercase[: len(strides)])
        order = "".join(letters[axis] for axis in sorted(range(len(strides)), key=lambda axis: -strides[axis]))
        yield Format(order + (f"{lanes}{letters[vector_axis].lower()}" if lanes > 1 else ""), axes=letters)


def _has_strides(layout: Layout, strides: Shape, vector_axis: int, lanes: int) -> bool:
    """Whether each axis has TensorRT's offsets, where every block of the layout starts and at its last index."""
    for axis, size in enumerate(layout.shape):
        blocks = {level.block for level in layout._levels if level.axis == axis}
        for index in (index for index in {1, lanes, size - 1, *blocks} if index < size):
            vector, lane = divmod(index, lanes if axis == vector_axis else 1)
            position = [index * (other == axis) for other in range(len(strides))]
            if layout.offset(position) != (lanes * vector * strides[axis] + lane) * layout.dtype.itemsize:
                return False
    return True


def _from_strides(
    reported: str | None, shape: Shape, dtype: DType, strides: Shape, vector_axis: int, lanes: int
) -> Layout | None:
    vectors = [-(-size // lanes) if axis == vector_axis else size for axis, size in enumerate(shape)]
    vector_bytes = lanes * dtype.itemsize
    nbytes = vector_bytes * max(map(int.__mul__, vectors, strides), default=1)
    # A vector-minor format has one level for C, so its stride is not that of whole vectors.
    in_bytes = {axis: stride * vector_bytes for axis, stride in enumerate(strides) if axis != vector_axis or stride > 1}
    formats = list(_formats(reported, strides, vector_axis, lanes))
    likely = 2 if reported == "CHW4" else 1
    for group in (formats[:likely], formats[likely:]):
        layouts = layouts_with_strides(group, shape, dtype, in_bytes)
        placed = [layout for layout in layouts if _has_strides(layout, strides, vector_axis, lanes)]
        if exact := [layout for layout in placed if layout.nbytes == nbytes]:
            return exact[0]
        # Padding after the last element shows only in the stride of an outermost axis of length 1.
        for layout in placed:
            if layout.nbytes < nbytes and layout._levels[0].extent == 1:
                pitch = {**layout._pitch, layout._levels[0].axis: nbytes}
                return lenient_layout(layout.format, shape, dtype, layout._dla, pitch)
    return None


def layout_of(context: Any, name: str) -> Layout:
    """The layout of an I/O tensor of an `IExecutionContext`, in its active profile, once its input shapes are set.

    It is built from the strides, which outrank the format that the engine reports.
    """
    _check_name(context, name)
    shape, engine = _shape(context, name), context.engine
    dtype, reported = resolve_dtype(engine.get_tensor_dtype(name)), _reported_format(context, name)
    if min(shape, default=0) < 0:
        raise _unknown_shape(context, name, reported or "LINEAR", dtype)
    if 0 in shape or is_four_bit(dtype):
        return lenient_layout(reported or "LINEAR", shape, dtype)
    strides = tuple(int(stride) for stride in context.get_tensor_strides(name))
    vector_axis = int(_in_active_profile(context, engine.get_tensor_vectorized_dim, name))
    components = int(_in_active_profile(context, engine.get_tensor_components_per_element, name))
    lanes = max(components, 1) if vector_axis >= 0 else 1
    layout = None
    if len(strides) == len(shape) > vector_axis and min(strides, default=0) >= 0:
        layout = _from_strides(reported, shape, dtype, strides, vector_axis, lanes)
    if layout is None:
        raise LayoutError(
            f"No layout gives {name!r} the strides {strides} that the engine reports for {reported} {shape}, in "
            f"vectors of {lanes}. Build the Layout yourself, with pitch= for any padding."
        )
    return layout
