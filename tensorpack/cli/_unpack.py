"""`tensorpack unpack`."""

import functools
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from .._api import unpack
from .._api.axes import checked_axes, logical_letters
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.rows import LINEAR
from .._checks import Shape
from .._dtypes import integer_limits
from .._errors import LayoutError
from . import _arrays, _batch, _calibration, _options, _words
from ._suffixes import PICTURE_SUFFIXES, suffix_of

SUMMARY = "Unpack raw buffers, such as trtexec's dumps, into .npy files or a picture."
EXAMPLES = """
  tensorpack unpack y.output.1.255.80.80.int8.raw -f chw32 --scale 0.11 -o y.npy
  tensorpack unpack *.output.*.raw -f chw32 --calib model.cache -o outputs/
  tensorpack unpack buffer.bin -f dla_linear --shape 1x64x32x60 --dtype int8 -o x.npy
  tensorpack unpack frame.yuv -f nv12 --size 1920x1080 --align 128x16 -o frame.png
"""


def add_arguments(parser: ArgumentParser) -> None:
    _batch.add_files(parser, "packed buffers; a trtexec dump's name gives --shape and --dtype")
    _options.add_layout(parser)
    parser.add_argument("--axes", help="the order of a .npy result's axes, such as HWC (default: logical order)")
    parser.add_argument(
        "--to-dtype",
        type=_words.dtype,
        metavar="TYPE",
        help="the result's type (default: the packed one; float32 with a scale, or where .npy lacks the type)",
    )
    _options.add_conversion(parser, "scale", "zero_point")


def _result_shape(layout: Layout | ImageLayout, axes: str | None) -> Shape:
    if axes is None:
        return layout.shape
    if len(axes) > len(layout.shape):
        raise LayoutError(f"--axes is {axes}, but the shape is {layout.shape}. Pass one letter per axis.")
    letters = logical_letters(axes, layout.format if isinstance(layout, Layout) else LINEAR)
    return tuple(layout.shape[letters.index(letter) - len(letters)] for letter in axes)


def _unpack_file(arguments: Namespace, source: str, target: str) -> tuple[dict[str, Any], list[str]]:
    data, layout = _options.open_packed(arguments, source)
    options = _calibration.unpack_options(arguments, source, layout)
    wanted = arguments.to_dtype
    if wanted is None:
        wanted = np.dtype(np.float32) if options else layout.dtype
    if integer_limits(wanted) and (options or not (integer_limits(layout.dtype) or layout.dtype == np.bool_)):
        raise LayoutError(
            f"The values are floats, but --to-dtype is {wanted}. Leave it out, or quantize with `tensorpack repack`."
        )
    dtype = wanted if wanted.type.__module__ == "numpy" else np.dtype(np.float32)
    is_exact = wanted == layout.dtype and not options
    rounds = wanted != dtype and not is_exact  # on the way, to a type that .npy lacks
    options |= _options.call_options(arguments)
    options["dtype"] = wanted if rounds else dtype
    changes = ""
    if suffix_of(target) in PICTURE_SUFFIXES:
        shape = layout.shape
        _arrays.check_is_picture(shape)
        changes = _arrays.save_picture(target, unpack(data, layout, **options).astype(dtype, copy=False))
    else:
        shape = _result_shape(layout, checked_axes(arguments.axes))
        with _arrays.new_npy(target, shape, dtype) as out:
            result = unpack(data, layout, axes=arguments.axes, out=None if rounds else out, **options)
            if rounds:
                out[...] = result
    return {"shape": shape, "dtype": str(dtype)}, [f"{target}: {dtype} {shape}, from {layout._describe()}{changes}"]


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    outputs = _batch.checked_outputs(arguments, ".npy")
    return _batch.convert_files(arguments, outputs, functools.partial(_unpack_file, arguments))
