"""`--calib`: which side of a conversion gets a scale from the cache, and which tensor's."""

from argparse import Namespace
from typing import Any

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._dtypes import DType, is_quantized, name_of
from .._errors import LayoutError
from ..tensorrt import read_calibration_cache
from ..tensorrt._dumps import parse_dump_name
from ._options import conversion
from ._trtexec import look_up, tensors_of_dump

_NARROW = ("int8", "int4", "uint4", "float8_e4m3fn", "float4_e2m1fn")


def _with_scale(arguments: Namespace, path: str) -> dict[str, Any]:
    options = conversion(arguments)
    if "scale" in options:
        raise LayoutError("--scale and --calib both give the scale. Drop one.")
    return options | {"scale": look_up(read_calibration_cache(arguments.calib), arguments.name, path, arguments.calib)}


def _unscaled(what: str) -> LayoutError:
    return LayoutError(f"--calib gives the scales of int8 tensors, but {what}, which has none. Leave it out.")


def pack_options(arguments: Namespace, dtype: DType | None) -> dict[str, Any]:
    if arguments.calib is None:
        return conversion(arguments)
    if dtype is not None and not is_quantized(dtype):
        raise _unscaled(f"the result is {dtype}")
    return _with_scale(arguments, "")


def unpack_options(arguments: Namespace, path: str, stored: Layout | ImageLayout) -> dict[str, Any]:
    if arguments.calib is None:
        return conversion(arguments)
    # A cache also lists the tensors that the engine then left as floats, pixels or indices.
    if not (stored.dtype == "int8" if parse_dump_name(path) else is_quantized(stored.dtype)):
        raise _unscaled(f"the buffer is {stored.dtype}")
    return _with_scale(arguments, path)


def _holds_steps(arguments: Namespace, path: str, stored: Layout | ImageLayout) -> bool:
    """Whether a cache can have the scale of `repack`'s input. Pixels and wide integers are plain numbers."""
    if parse_dump_name(path):
        return bool(stored.dtype == "int8")
    return name_of(stored.dtype) in _NARROW or arguments.source_zero_point is not None


def _dumps_scale(arguments: Namespace, scales: dict[str, float], path: str, name_is_free: bool) -> float:
    """--name is the result's tensor, so it only stands in where the dump's own name leaves a doubt."""
    meant = tensors_of_dump(scales, path)
    if len(meant) == 1:
        return scales[meant[0]]
    if arguments.name in meant or name_is_free:
        return look_up(scales, arguments.name, path, arguments.calib)
    problem = f"has {len(meant)} tensors" if meant else "has no tensor"
    raise LayoutError(f"{arguments.calib} {problem} that the dump is named after. Pass its scale as --source-scale.")


def repack_options(arguments: Namespace, path: str, stored: Layout | ImageLayout, result: DType) -> dict[str, Any]:
    options = conversion(arguments)
    from_steps, to_steps, is_dump = _holds_steps(arguments, path, stored), is_quantized(result), parse_dump_name(path)
    if "scale" in options and not to_steps and (from_steps or name_of(stored.dtype) in _NARROW):
        raise LayoutError(f"--scale is the result's, but that is {result}. Pass the input's as --source-scale instead.")
    if arguments.calib is None:
        return options
    if not from_steps:
        if not to_steps:
            raise _unscaled(f"the input is {stored.dtype} and the result is {result}")
        return _with_scale(arguments, path)

    scales = read_calibration_cache(arguments.calib)
    result_lacks_scale = to_steps and "scale" not in options
    if "source_scale" in options:
        if not result_lacks_scale:
            raise LayoutError("--source-scale and --calib both give the input's scale. Drop one.")
        if is_dump and arguments.name is None:
            raise LayoutError(
                "--source-scale and --calib both give the dump's scale. For the result's, pass its tensor as --name."
            )
    elif is_dump:
        options["source_scale"] = _dumps_scale(arguments, scales, path, name_is_free=not result_lacks_scale)
    elif result_lacks_scale:
        raise LayoutError(
            "The input and the result are both quantized, so --calib could give the scale of either. "
            "Pass the other one: --source-scale for the input, or --scale for the result."
        )
    else:
        options["source_scale"] = look_up(scales, arguments.name, path, arguments.calib)
    if result_lacks_scale and (result == "int8" or "source_scale" in conversion(arguments)):
        options["scale"] = look_up(scales, arguments.name, path, arguments.calib)
    return options
