"""`tensorpack repack`."""

import functools
from argparse import ArgumentParser, Namespace
from typing import Any

from .._api import repack
from .._api.image_sides import gives_luma
from .._catalog.rows import DLA_ROW_BYTES
from .._errors import LayoutError
from .._image_formats import ImageFormat
from . import _batch, _calibration, _options, _resizing, _trtexec, _words
from ._output import mapped

SUMMARY = "Move raw buffers from one format to another."
EXAMPLES = """
  tensorpack repack y.output.1.64.32.60.int8.raw -f dla_linear -t chw32 -o y.bin
  tensorpack repack y.output.1.64.32.60.int8.raw -f chw32 -t fp16:chw --calib model.cache -o y.bin
  tensorpack repack x.bin -f fp32:chw --shape 1x3x224x224 -t fp16:hwc8 -o x.hwc8.bin
  tensorpack repack frame.yuv -f nv12 --size 1920x1080 -t int8:dla_hwc4 --resize 640x640 --filter opencv-linear \\
      --fit letterbox --fill 114 --std 255 --scale 0.0079 -o frame.bin
"""


def add_arguments(parser: ArgumentParser) -> None:
    _batch.add_files(parser, "packed buffers; a trtexec dump's name gives --shape and --dtype")
    _options.add_layout(parser)
    parser.add_argument("-t", "--to", type=_words.format, required=True, metavar="FORMAT", help="the result's format")
    parser.add_argument("--to-dtype", type=_words.dtype, metavar="TYPE", help="the result's type (default: the same)")
    parser.add_argument("--to-dla", type=str.lower, choices=list(DLA_ROW_BYTES), help="--dla, for the result alone")
    _resizing.add_arguments(parser)
    _options.add_conversion(parser, "source_scale", "source_zero_point", "mean", "std", "scale", "zero_point")


def _repack_file(arguments: Namespace, source: str, target: str) -> tuple[dict[str, Any], list[str]]:
    resize = _resizing.from_flags(arguments)
    data, stored = _options.open_packed(arguments, source)
    format = arguments.to.format
    dtype = _options.agreed("type", {"--to-dtype": arguments.to_dtype, "--to": arguments.to.dtype})
    if dtype is None and not isinstance(format, ImageFormat):
        if arguments.calib is not None or _options.conversion(arguments):
            raise LayoutError("With --mean, --std or a scale, the result's type must be given. Pass --to-dtype.")
        dtype = stored.dtype
    of_result = Namespace(**vars(arguments) | {"pitch": None, "dla": arguments.to_dla or arguments.dla})
    shape = _resizing.resized_shape(arguments, stored.shape)
    if gives_luma(stored.format, format, None):
        shape = shape[0], 1, *shape[2:]
    layout = _options.build_layout(of_result, format, shape, dtype)
    options = _calibration.repack_options(arguments, source, stored, layout.dtype)
    _options.check_name_agrees(target, layout)
    with mapped(target, layout.nbytes) as out:
        repack(data, stored, layout, resize=resize, out=out, **options, **_options.call_options(arguments))
    facts, lines = _trtexec.packed_file_report(layout, arguments.name, target)
    if resize:
        resize_facts, words = _resizing.describe(resize, arguments.resize, [stored.shape[-2:]])
        facts, lines[0] = facts | resize_facts, lines[0] + words
    return facts, lines


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments, arguments.to)
    if arguments.to_dla and not _options.applies("dla", arguments.to.format):
        raise LayoutError(f"--to-dla does not apply to {arguments.to.format.name}. Leave it out.")
    outputs = _batch.checked_outputs(arguments, ".bin")
    return _batch.convert_files(arguments, outputs, functools.partial(_repack_file, arguments))
