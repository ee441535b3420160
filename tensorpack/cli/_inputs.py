"""The inputs of `tensorpack pack`: pictures and .npy files, as arrays in logical order."""

import os
from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np

from .._api.axes import checked_axes, logical_letters
from .._api.mistakes import check_not_channels_last
from .._catalog.notation import Format, channels_last
from .._catalog.rows import LINEAR
from .._checks import Shape
from .._dtypes import DType, integer_limits
from .._errors import LayoutError
from .._image_formats import ImageFormat
from .._interop.arrays import Array
from .._resize import Resize
from ..tensorrt._files import map_bytes
from . import _arrays, _batch, _calibration, _options, _pictures, _resizing


class Run(NamedTuple):
    """What holds for all the inputs."""

    options: dict[str, Any]
    resize: Resize | None
    is_colour: bool  # if so, a grey picture becomes RGB
    piped: dict[str, Array]  # the inputs that cannot be read again


class Input(NamedTuple):
    array: Array
    letters: str | None  # of its axes, where --axes names them
    is_picture: bool
    size: Shape  # its height and width in the file


def _asks_for_colour(arguments: Namespace) -> bool:
    format = arguments.format.format
    shape = _options.shape_from_flags(arguments, format)
    if shape or isinstance(format, ImageFormat):
        return _options.is_colour(format, shape)
    return arguments.bgr or any(np.size(values) == 3 for values in _options.conversion(arguments).values())


def survey(arguments: Namespace) -> Run:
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
    return Run(options, _resizing.from_flags(arguments), is_colour, piped)


def _deep_resized(picture: Array, resize: Resize, size: Shape) -> Array:
    """The library resizes only uint8."""
    if (resize.filter, resize.fit) != (_resizing.DEFAULT_FILTER, _resizing.DEFAULT_FIT):
        raise LayoutError(
            f"The picture's samples are {picture.dtype}, but only uint8 takes every filter and fit. "
            f"Save it with 8 bits, or pass --filter {_resizing.DEFAULT_FILTER} --fit {_resizing.DEFAULT_FIT}."
        )
    return _pictures.stretched(picture[0], size)[None]


def _fitted_picture(arguments: Namespace, picture: Array, shape: Shape | None, is_colour: bool) -> Array:
    format, size = arguments.format.format, arguments.resize or picture.shape[2:]
    if shape and len(shape) >= 2 and shape[-2:] != size:
        advice = f"Pass --resize {shape[-1]}x{shape[-2]}"
        if shape[-3:-1] == size:
            advice = "Shapes are in the order (N, C, H, W), whatever the format"
        raise LayoutError(f"The picture is {size[1]} x {size[0]}, but the shape is {shape}. {advice}.")
    if isinstance(format, ImageFormat) and picture.dtype != np.uint8 and not _options.conversion(arguments):
        raise LayoutError(
            f"The picture's samples are {picture.dtype}, but {format.name} holds uint8. "
            "Give the size of one step: --scale 257 for the full range of 16 bits."
        )
    channels = len(format._components) if isinstance(format, ImageFormat) else shape and (1, 1, *shape)[-3]
    if channels == 1 and picture.shape[1] == 3:
        raise LayoutError("The picture is in colour, but the layout has one channel. Convert it to grey first.")
    return np.broadcast_to(picture, (1, 3, *picture.shape[2:])) if is_colour else picture


def check_options_suit_depth(picture: Array, options: dict[str, Any], dtype: DType) -> None:
    """The samples decide, not their type: 16 bits often hold only 10 or 12."""
    mean, std, scale, zero_point = (
        float(np.mean(options.get(name, default)))
        for name, default in {"mean": 0, "std": 1, "scale": 0, "zero_point": 0}.items()
    )
    limits = integer_limits(dtype)
    if limits and std * scale > 0 and np.quantile(picture, 0.25) > mean + (limits[1] + 1 - zero_point) * std * scale:
        raise LayoutError(
            f"The picture has 16-bit samples, up to {picture.max()}, and these options saturate most in {dtype}. "
            "If --mean and --std (1 if left out) are for 8 bits, multiply them by 257, or by 65535 if they are for "
            "pixels from 0 to 1. If they are meant as they stand, pass --no-strict."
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


def _check_resizable(array: Array) -> None:
    if array.dtype != np.uint8 or array.ndim not in (3, 4):
        raise LayoutError(
            f"--resize takes uint8 of 3 or 4 axes, but the array is {array.dtype} {array.shape}. Save it as such."
        )
    if array.shape[-3] not in (1, 3, 4):
        raise LayoutError(
            f"--resize takes 1, 3 or 4 channels, but the logical shape {array.shape} has {array.shape[-3]}. "
            f"If the channels come last, pass --axes {channels_last(array.ndim)}."
        )


def read(arguments: Namespace, run: Run, path: str, shape: Shape | None) -> Input:
    """`shape` is the result's, if that is known. An array of uint8 is left for the library to resize."""
    array, is_picture = _arrays.load(path, run.piped.get(path))
    array, letters = (array, None) if is_picture else _in_logical_order(arguments, array)
    size = array.shape[-2:]
    if is_picture:
        if run.resize and array.dtype != np.uint8:
            array = _deep_resized(array, run.resize, arguments.resize)
        array = _fitted_picture(arguments, array, shape, run.is_colour)
    elif run.resize:
        _check_resizable(array)
    elif shape is None and letters is None and isinstance(format := arguments.format.format, Format):
        check_not_channels_last(array.shape, array.dtype, format)  # a Layout would say that it is meant
    return Input(_channels_reversed(array, letters) if arguments.bgr else array, letters, is_picture, size)
