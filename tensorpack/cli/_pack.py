"""`tensorpack pack`."""

import functools
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from .._api import pack
from .._arrays import Array
from .._axes import checked_axes, logical_letters
from .._catalog import LINEAR
from .._dtypes import native
from .._errors import LayoutError
from .._format import Format
from .._image_formats import ImageFormat
from . import _arrays, _batch, _options, _trtexec, _words
from ._output import mapped

SUMMARY = "Pack .npy files or pictures into a format, and print the trtexec flags that load the result."
EXAMPLES = """
  tensorpack pack x.npy -f chw16 --dtype fp16 --name images -o x.bin
  tensorpack pack cat.jpg -f int8:dla_hwc4 --resize 640x640 --std 255 --scale 0.0079 -o cat.bin
  tensorpack pack frames/*.npy --axes HWC -f int8:chw32 --calib model.cache --name images -o packed/
  tensorpack pack cat.png -f nv12 --align 128x16 -o cat.yuv
"""


def add_arguments(parser: ArgumentParser) -> None:
    _batch.add_files(parser, ".npy files or pictures")
    _options.add_layout(parser)
    parser.add_argument("--axes", help="the order of a .npy file's axes, such as HWC (default: logical order)")
    parser.add_argument("--resize", type=_words.width_by_height, metavar="WxH", help="scale a picture, bilinearly")
    parser.add_argument("--bgr", action="store_true", help="reverse the channels; pictures are read as RGB")
    _options.add_conversion(parser, "mean", "std", "scale", "zero_point")


def _in_logical_order(arguments: Namespace, loaded: _arrays.Loaded) -> tuple[Array, str | None]:
    """A view of the array, and the letters of its axes where they are known."""
    array, axes, format = loaded.array, checked_axes(arguments.axes), arguments.format.format
    if loaded.is_picture:
        is_colour = arguments.shape[-3:-2] == (3,) if arguments.shape else getattr(format, "_components", "Y") != "Y"
        return np.broadcast_to(array, (1, 3, *array.shape[2:])) if is_colour else array, None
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


def _pack_file(
    arguments: Namespace, options: dict[str, Any], source: str, target: str
) -> tuple[dict[str, Any], list[str]]:
    array, letters = _in_logical_order(arguments, _arrays.load(source, arguments.resize))
    array = _channels_reversed(array, letters) if arguments.bgr else array
    format, dtype = arguments.format.format, _options.dtype_from_flags(arguments)
    if dtype is None and not isinstance(format, ImageFormat):
        if options:
            raise LayoutError("With --mean, --std or a scale, the packed type must be given. Pass --dtype.")
        dtype = native(array.dtype)
    shape = _options.shape_from_flags(arguments, format) or array.shape
    if array.ndim == len(shape) + 1 and array.shape == (1, *shape):
        array, letters = array[0], letters and letters[1:]
    layout = _options.build_layout(arguments, format, shape, dtype)
    with mapped(target, layout.nbytes) as out:
        channel_axis, threads = arguments.channel_axis, arguments.threads
        pack(array, layout, axes=letters, channel_axis=channel_axis, out=out, threads=threads, **options)
    return _trtexec.packed_file_report(layout, arguments.name, target)


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    options = _trtexec.conversion_with_calibration(arguments)
    return _batch.convert_files(arguments, ".bin", functools.partial(_pack_file, arguments, options))
