"""`tensorpack pack`."""

import functools
import os
from argparse import ArgumentParser, Namespace
from typing import Any, NamedTuple

import numpy as np

from .._api import pack
from .._api.axes import checked_axes, logical_letters
from .._api.mistakes import check_not_channels_last
from .._catalog.notation import Format
from .._catalog.rows import LINEAR
from .._checks import round_up
from .._dtypes import DType, integer_limits, native
from .._errors import LayoutError
from .._image_formats import ImageFormat
from .._interop.arrays import Array
from ..tensorrt._files import map_bytes
from . import _arrays, _batch, _calibration, _options, _pictures, _trtexec, _words
from ._output import mapped

SUMMARY = "Pack .npy files or pictures into a format, and print the trtexec flags that load the result."
EXAMPLES = """
  tensorpack pack x.npy -f chw16 --dtype fp16 --name images -o x.bin
  tensorpack pack cat.jpg -f int8:dla_hwc4 --resize 640x640 --std 255 --scale 0.0079 -o cat.bin
  tensorpack pack frames/*.npy --axes HWC -f int8:chw32 --calib model.cache --name images -o packed/
  tensorpack pack cat.png -f nv12 --align 128x16 -o cat.yuv
"""


class _Run(NamedTuple):
    """What holds for all the inputs."""

    options: dict[str, Any]
    is_colour: bool  # if so, a grey picture becomes RGB
    piped: dict[str, Array]  # the inputs that cannot be read again


def add_arguments(parser: ArgumentParser) -> None:
    _batch.add_files(parser, ".npy files or pictures")
    _options.add_layout(parser)
    parser.add_argument("--axes", help="the order of a .npy file's axes, such as HWC (default: logical order)")
    parser.add_argument("--resize", type=_words.width_by_height, metavar="WxH", help="scale a picture, bilinearly")
    parser.add_argument("--bgr", action="store_true", help="reverse the channels; pictures are read as RGB")
    _options.add_conversion(parser, "mean", "std", "scale", "zero_point")


def _asks_for_colour(arguments: Namespace) -> bool:
    format = arguments.format.format
    shape = _options.shape_from_flags(arguments, format)
    if shape or isinstance(format, ImageFormat):
        return _options.is_colour(format, shape)
    return arguments.bgr or any(np.size(values) == 3 for values in _options.conversion(arguments).values())


def _survey(arguments: Namespace) -> _Run:
    """One model takes every picture of a run, so they must come out alike. This reads only their headers."""
    options = _calibration.pack_options(arguments, _options.dtype_from_flags(arguments))
    is_colour, piped = _asks_for_colour(arguments), {}
    depths: dict[DType, str] = {}
    for path in arguments.inputs if len(arguments.inputs) > 1 else ():
        with _batch.about(path):
            data = map_bytes(path)
            if not os.path.isfile(path):
                piped[path] = data
            if _arrays.is_picture(path, data):
                samples = _pictures.samples_of(data)
                is_colour |= samples.is_colour
                depths.setdefault(samples.dtype, path)
    if len(depths) > 1:
        found = ", but ".join(f"{path} has {dtype} samples" for dtype, path in list(depths.items())[:2])
        raise LayoutError(f"The pictures differ in depth: {found}. Pack each depth in its own run, with its own --std.")
    return _Run(options, is_colour, piped)


def _fitted_picture(arguments: Namespace, picture: Array, is_colour: bool) -> Array:
    format, size = arguments.format.format, picture.shape[2:]
    shape = _options.shape_from_flags(arguments, format)
    if shape and len(shape) >= 2 and shape[-2:] != size:
        advice = f"Pass --resize {shape[-1]}x{shape[-2]}"
        if shape[-3:-1] == size:
            advice = "Shapes are in the order (N, C, H, W), whatever the format"
        raise LayoutError(f"The picture is {size[1]} x {size[0]}, but the shape is {shape}. {advice}.")
    if isinstance(format, ImageFormat):
        if (whole := tuple(map(round_up, size, format._chroma))) != size and not shape:
            raise LayoutError(
                f"The picture is {size[1]} x {size[0]}, but {format.name} shares U and V between pairs of pixels. "
                f"Pass --resize {whole[1]}x{whole[0]}."
            )
        if picture.dtype != np.uint8 and not _options.conversion(arguments):
            raise LayoutError(
                f"The picture's samples are {picture.dtype}, but {format.name} holds uint8. "
                "Give the size of one step: --scale 257 for the full range of 16 bits."
            )
    channels = len(format._components) if isinstance(format, ImageFormat) else shape and (1, 1, *shape)[-3]
    if channels == 1 and picture.shape[1] == 3:
        raise LayoutError("The picture is in colour, but the layout has one channel. Convert it to grey first.")
    return np.broadcast_to(picture, (1, 3, *size)) if is_colour else picture


def _check_options_suit_depth(picture: Array, options: dict[str, Any], dtype: DType) -> None:
    """The samples decide, not their type: 16 bits often hold only 10 or 12."""
    mean, std, scale, zero_point = (
        float(np.mean(options.get(name, default)))
        for name, default in {"mean": 0, "std": 1, "scale": 0, "zero_point": 0}.items()
    )
    limits = integer_limits(dtype)
    if limits and std * scale > 0 and np.quantile(picture, 0.25) > mean + (limits[1] + 1 - zero_point) * std * scale:
        raise LayoutError(
            f"The picture has 16-bit samples, up to {picture.max()}, and these options saturate most in {dtype}. "
            "If --mean and --std are for 8 bits, multiply them by 257; if they are meant, pass --no-strict."
        )


def _in_logical_order(arguments: Namespace, array: Array) -> tuple[Array, str | None]:
    """A view of the array, and the letters of its axes where they are known."""
    axes, format = checked_axes(arguments.axes), arguments.format.format
    if axes is None:
        return array, None
    if len(axes) != array.ndim:
        raise LayoutError(f"--axes is {axes}, but the array has shape {array.shape}. Pass one letter per axis.")
    letters = logical_letters(axes, format if isinstance(format, Format) else LINEAR)
    return array.transpose([axes.index(letter) for letter in letters]), letters


def _channels_reversed(array: Array, letters: str | None) -> Array:
    axis = letters.find("C") if letters else array.ndim - 3
    if axis < 0 or array.shape[axis] != 3:
        raise LayoutError(f"--bgr needs 3 channels, but the logical shape is {array.shape}. Check --axes.")
    return np.flip(array, axis)


def _pack_file(arguments: Namespace, run: _Run, source: str, target: str) -> tuple[dict[str, Any], list[str]]:
    array, is_picture = _arrays.load(source, arguments.resize, run.piped.get(source))
    if is_picture:
        array, letters = _fitted_picture(arguments, array, run.is_colour), None
    else:
        array, letters = _in_logical_order(arguments, array)
    array = _channels_reversed(array, letters) if arguments.bgr else array
    format, dtype = arguments.format.format, _options.dtype_from_flags(arguments)
    if dtype is None and not isinstance(format, ImageFormat):
        if run.options:
            raise LayoutError("With --mean, --std or a scale, the packed type must be given. Pass --dtype.")
        dtype = native(array.dtype)
    shape = _options.shape_from_flags(arguments, format)
    if shape is None and letters is None and not is_picture and isinstance(format, Format):
        check_not_channels_last(array.shape, array.dtype, format)  # the Layout below would say that it is meant
    shape = shape or array.shape
    if array.ndim == len(shape) + 1 and array.shape == (1, *shape):
        array, letters = array[0], letters and letters[1:]
    layout = _options.build_layout(arguments, format, shape, dtype)
    _options.check_name_agrees(target, layout)
    if is_picture and array.dtype == np.uint16 and not arguments.no_strict:
        _check_options_suit_depth(array, run.options, layout.dtype)
    with mapped(target, layout.nbytes) as out:
        pack(array, layout, axes=letters, out=out, **run.options, **_options.call_options(arguments))
    facts, lines = _trtexec.packed_file_report(layout, arguments.name, target)
    if is_picture and array.dtype != np.uint8:
        lines[0] += f", from {array.dtype} samples"
    return facts, lines


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    outputs = _batch.checked_outputs(arguments, ".bin")
    return _batch.convert_files(arguments, outputs, functools.partial(_pack_file, arguments, _survey(arguments)))
