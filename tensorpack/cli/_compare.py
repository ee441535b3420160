"""`tensorpack compare`."""

from argparse import ArgumentParser, Namespace

import numpy as np

from .._compare import compare
from .._dtypes import native
from .._image_formats import ImageFormat
from .._interop.arrays import Array
from ..tensorrt._exports import SIX_DIGITS, read_exported_outputs
from . import _arrays, _batch, _options, _trtexec
from ._report import layout_facts, report
from ._suffixes import suffix_of

SUMMARY = "Check a buffer against the values that it should hold. If it fails, look for the layout that it is in."
EXAMPLES = """
  tensorpack compare x.bin x.npy -f dla_hwc4
  tensorpack compare y.output.1.255.80.80.int8.raw reference.npy -f chw32 --scale 0.11 --atol 0.2

To confirm a layout on your own hardware, with trtexec 8.6 or later:
  trtexec --loadEngine=model.engine --dumpRawBindingsToFile --exportOutput=outputs.json
  tensorpack compare y.output.1.255.80.80.int8.raw outputs.json -f chw32
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a packed buffer; a trtexec dump's name gives --shape and --dtype")
    parser.add_argument("expected", metavar="EXPECTED", help="a .npy file, a picture or --exportOutput's .json")
    _options.add_layout(parser)
    parser.add_argument("--name", metavar="TENSOR", help="which tensor of the JSON (default: the dump's)")
    parser.add_argument("--scale", type=float, metavar="X", help="dequantize the buffer first")
    parser.add_argument("--zero-point", type=float, metavar="X", help="the integer that stands for 0")
    parser.add_argument("--atol", type=float, default=0.0, metavar="X", help="allow this absolute error")
    parser.add_argument("--rtol", type=float, metavar="X", help="allow this relative error (default: 0; JSON, 1e-5)")
    parser.add_argument(
        "--ignore-padding", action="store_true", help="pass with padding that is not zero, as JSON does"
    )


def _expected(arguments: Namespace, is_json: bool) -> Array:
    if is_json:
        tensors = read_exported_outputs(arguments.expected)
        return _trtexec.look_up(tensors, arguments.name, arguments.input, arguments.expected)
    with _batch.about(arguments.expected):
        array, is_picture = _arrays.load(arguments.expected)
    shape, _ = _options.stored_shape_and_dtype(arguments, arguments.input)
    is_colour = is_picture and _options.is_colour(arguments.format.format, shape)
    return np.broadcast_to(array, (1, 3, *array.shape[2:])) if is_colour else array


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    is_json, format = suffix_of(arguments.expected) == ".json", arguments.format.format
    rtol = SIX_DIGITS * is_json if arguments.rtol is None else arguments.rtol
    expected = _expected(arguments, is_json)
    with _batch.about(arguments.input):
        shape, dtype = _options.stored_shape_and_dtype(arguments, arguments.input)
        if dtype is None and not (is_json or isinstance(format, ImageFormat) or arguments.scale is not None):
            dtype = native(expected.dtype)
        layout = _options.build_layout(arguments, format, shape or expected.shape, dtype, exists=True)
        data = _arrays.map_packed(arguments.input)
        result = compare(data, layout, expected, atol=arguments.atol, rtol=rtol, **_options.conversion(arguments))

    # What a device leaves in the padding of its outputs says nothing of the layout.
    is_equal = bool(result) or (result.count == 0 and (is_json or arguments.ignore_padding))
    facts = {
        "equal": is_equal,
        "count": result.count,
        "first": result.first,
        "max_error": result.max_error if result.max_error != np.inf else "inf",  # JSON has no infinity
        "dirty_padding": result.dirty_padding,
        "layout": layout_facts(layout),
        "actual_layout": result._actual_layout and layout_facts(result._actual_layout),
        "message": str(result),
    }
    report(arguments, facts, [str(result)])
    return 0 if is_equal else 1
