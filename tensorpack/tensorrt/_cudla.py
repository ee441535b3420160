"""`layout_from_cudla`: the layout of an input or output of a DLA loadable."""

from collections.abc import Mapping
from typing import Any

from .._catalog.layout import Layout
from .._checks import checked_shape, either, whole_number
from .._dtypes import resolve_dtype
from .._errors import LayoutError
from ._strides import layouts_with_strides

_DATA_FORMATS = {1: "NCHW", 2: "NHWC", 3: "NCxHWx"}
_DATA_TYPES = {1: "float32", 2: "float16", 3: "int16", 4: "int8", 5: "uint8", 6: "uint16"}
_IN_CUDA_BINDINGS = {"size": "size_", "dataFormat": "data_format", "dataType": "data_type"}
_C, _H = 1, 2


def _field(descriptor: Any, name: str) -> Any:
    for key in (_IN_CUDA_BINDINGS.get(name, name), name):
        value = descriptor.get(key) if isinstance(descriptor, Mapping) else getattr(descriptor, key, None)
        if value is not None:
            return value
    raise LayoutError(
        f"The descriptor has no {name}. Pass an object or a mapping with the fields of cudlaModuleTensorDescriptor: "
        "size, n, c, h, w, dataFormat, dataType and stride."
    )


def _number(name: str, value: object) -> int:
    number = whole_number(value)
    if number is None or number < 0:
        raise LayoutError(f"The descriptor's {name} is {value!r}, but must be a whole number from 0 up.")
    return number


def _choice(descriptor: Any, name: str, meanings: Mapping[int, str]) -> str:
    number = _number(name, _field(descriptor, name))
    if number not in meanings:
        known = either(f"{key} ({meaning})" for key, meaning in meanings.items())
        raise LayoutError(f"The descriptor's {name} is {number}, but cuDLA's are {known}.")
    return meanings[number]


def _row_and_plane(descriptor: Any) -> dict[int, int]:
    """Byte strides by axis. cuDLA writes 0 for one that does not apply, and its fourth is no batch stride."""
    stride = _field(descriptor, "stride")
    try:
        given = {_H: stride[1], _C: stride[2]}
    except (LookupError, TypeError):
        raise LayoutError(f"The descriptor's stride is {stride!r}, but must hold at least three numbers.") from None
    return {axis: size for axis, value in given.items() if (size := _number("stride", value))}


def layout_from_cudla(descriptor: Any) -> Layout:
    """The layout for an object or a mapping with the fields of `cudlaModuleTensorDescriptor`.

    >>> layout_from_cudla(dict(n=1, c=64, h=32, w=60, dataFormat=1, dataType=4, size=131072, stride=[1, 64, 2048]))
    Layout('DLA_LINEAR', (1, 64, 32, 60), 'int8')
    """
    size, *extents = (_number(name, _field(descriptor, name)) for name in ("size", "n", "c", "h", "w"))
    shape, strides = checked_shape(extents), _row_and_plane(descriptor)
    order = _choice(descriptor, "dataFormat", _DATA_FORMATS)
    dtype = resolve_dtype(_choice(descriptor, "dataType", _DATA_TYPES))
    if order == "NHWC":
        formats = ["DLA_HWC4" if shape[_C] in (1, 3, 4) else "HWC"]
        strides.pop(_C, None)
    elif order == "NCHW":
        formats = ["DLA_LINEAR", "LINEAR"]
    else:
        formats = [{1: "CHW32", 2: "CHW16"}.get(dtype.itemsize, "")]
        if not formats[0]:
            raise LayoutError(f"DLA's NCxHWx holds 8-bit or 16-bit values, but the descriptor's dataType is {dtype}.")

    layouts = list(layouts_with_strides(formats, shape, dtype, strides))
    for layout in layouts:
        if layout.nbytes == size:
            return layout
    found = f"make {layouts[0]._describe()} of {layouts[0].nbytes} bytes" if layouts else "fit no layout"
    raise LayoutError(
        f"The descriptor's size is {size}, but its shape {shape}, {order} and row stride {strides.get(_H, 0)} {found}. "
        "Check the fields, or build the Layout yourself with pitch=."
    )
