"""`tensorpack pack`."""

import functools
import math
from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from .._api import pack
from .._api.resizer import item_bytes
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape
from .._dtypes import native
from .._errors import LayoutError
from .._image_formats import ImageFormat
from .._interop.arrays import Array
from . import _batch, _inputs, _options, _resizing, _trtexec
from ._inputs import Input, Run
from ._output import mapped
from ._report import report

SUMMARY = "Pack .npy files or pictures into a format, and print the trtexec flags that load the result."
EXAMPLES = """
  tensorpack pack x.npy -f chw16 --dtype fp16 --name images -o x.bin
  tensorpack pack cat.jpg -f int8:dla_hwc4 --resize 640x640 --filter opencv-linear --fit letterbox --fill 114 \\
      --std 255 --scale 0.0079 -o cat.bin
  tensorpack pack photos/*.jpg --batch 8 -f fp32:chw --resize 224x224 --fit crop --short-side 256 -o batch.bin
  tensorpack pack frames/*.npy --axes HWC -f int8:chw32 --calib model.cache --name images -o packed/
  tensorpack pack cat.png -f nv12 --align 128x16 -o cat.yuv
"""


def add_arguments(parser: ArgumentParser) -> None:
    _batch.add_files(parser, ".npy files or pictures")
    _options.add_layout(parser)
    parser.add_argument("--axes", help="the order of a .npy file's axes, such as HWC (default: logical order)")
    parser.add_argument("--bgr", action="store_true", help="reverse the channels; pictures are read as RGB")
    _resizing.add_arguments(parser)
    _options.add_conversion(parser, "mean", "std", "scale", "zero_point")


def _layout(arguments: Namespace, run: Run, shape: Shape, first: Input) -> Layout | ImageLayout:
    format, dtype = arguments.format.format, _options.dtype_from_flags(arguments)
    if dtype is None and not isinstance(format, ImageFormat):
        if run.options:
            raise LayoutError("With --mean, --std or a scale, the packed type must be given. Pass --dtype.")
        dtype = native(first.array.dtype)
    return _options.build_layout(arguments, format, shape, dtype)


def _start(arguments: Namespace, run: Run, source: str, target: str) -> tuple[Input, Layout | ImageLayout]:
    """The first input of a file, which settles whatever the flags leave open of its layout."""
    shape = _options.shape_from_flags(arguments, arguments.format.format)
    first = _inputs.read(arguments, run, source, shape)
    if shape and arguments.resize:
        _options.agreed("height and width", {"The shape": shape[-2:], "--resize": arguments.resize})
    shape = shape or _options.with_batch(_resizing.resized_shape(arguments, first.array.shape), arguments.batch)
    layout = _layout(arguments, run, shape, first)
    _options.check_name_agrees(target, layout)
    return first, layout


def _pack(arguments: Namespace, run: Run, inputs: list[Input], layout: Layout | ImageLayout, out: Array) -> None:
    for each in inputs:
        if each.is_picture and each.array.dtype == np.uint16 and not arguments.no_strict:
            _inputs.check_options_suit_depth(each.array, run.options, layout.dtype)
    array, letters, *_ = inputs[0]
    options = run.options | _options.call_options(arguments)
    options["resize"] = run.resize if array.dtype == np.uint8 else None
    if len(inputs) > 1 or (arguments.batch and _count(inputs[0]) < layout.shape[0]):
        pack(
            [each.array.reshape((1, 1, 1, *each.array.shape)[-3:]) for each in inputs],
            layout,
            axes="CHW",
            out=out,
            **options,
        )
        return
    if array.ndim == len(layout.shape) + 1 and len(array) == 1:
        array, letters = array[0], letters and letters[1:]
    pack(array, layout, axes=letters, out=out, **options)


def _count(each: Input) -> int:
    """How many items of a batch it is."""
    return math.prod(each.array.shape[:-3])


def _report(
    arguments: Namespace, run: Run, first: Input, sizes: list[Shape], layout: Layout | ImageLayout, target: str
) -> tuple[dict[str, Any], list[str]]:
    facts, lines = _trtexec.packed_file_report(layout, arguments.name, target)
    if first.is_picture and first.array.dtype != np.uint8:
        lines[0] += f", from {first.array.dtype} samples"
    if run.resize:
        resize_facts, words = _resizing.describe(run.resize, arguments.resize, sizes)
        facts, lines[0] = facts | resize_facts, lines[0] + words
    if arguments.batch and (spare := layout.shape[0] - len(sizes) * _count(first)):
        lines[0] += f"; the last {f'{spare} items are' if spare > 1 else 'item is'} all zeros"
    return facts, lines


def _pack_file(arguments: Namespace, run: Run, source: str, target: str) -> tuple[dict[str, Any], list[str]]:
    first, layout = _start(arguments, run, source, target)
    if arguments.batch and _count(first) < arguments.batch and (_count(first) > 1 or target != arguments.output):
        fix = f"Pass --batch {_count(first)}" if _count(first) > 1 else "To gather the inputs, pass -o batch.bin"
        raise LayoutError(f"--batch is {arguments.batch}, but the input holds {_count(first)}. {fix}.")
    with mapped(target, layout.nbytes) as out:
        _pack(arguments, run, [first], layout, out)
    return _report(arguments, run, first, [first.size], layout, target)


def _check_joins(each: Input, first: Input) -> None:
    if _count(each) > 1 or each.array.ndim not in (3, 4):
        raise LayoutError(f"An item of a batch is (C, H, W), but the array is {each.array.shape}. Pack it on its own.")
    if native(each.array.dtype) != native(first.array.dtype):
        raise LayoutError(f"It holds {each.array.dtype}, but the first input {first.array.dtype}. Save them alike.")


def _pack_batch(arguments: Namespace, run: Run) -> int:
    """Where the format allows, each input is packed as it is read, since decoded photos may not all fit in memory."""
    sources, target = arguments.inputs, arguments.output
    if len(sources) > arguments.batch:
        raise LayoutError(
            f"There are {len(sources)} inputs, but --batch is {arguments.batch}. Pass --batch {len(sources)}."
        )
    with _batch.about(sources[0]):
        first, layout = _start(arguments, run, sources[0], target)
    item = _layout(arguments, run, (1, *layout.shape[1:]), first)
    lie_apart = item_bytes(layout, (0,)) == item.nbytes == layout.nbytes / arguments.batch
    lie_apart &= arguments.channel_axis not in (0, -4)  # values along the batch need all of it
    sizes, waiting = [], []
    with mapped(target, layout.nbytes) as out:  # it starts as zeros
        for number, source in enumerate(sources):
            with _batch.about(source):
                each = _inputs.read(arguments, run, source, layout.shape) if number else first
                _check_joins(each, first)
                sizes.append(each.size)
                if lie_apart:
                    _pack(arguments, run, [each], item, out.reshape(arguments.batch, -1)[number])
                else:
                    waiting.append(each)
        if waiting:
            _pack(arguments, run, waiting, layout, out)
    facts, lines = _report(arguments, run, first, sizes, layout, target)
    report(arguments, [{"inputs": sources, "output": target, **facts}], lines)
    return 0


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    if arguments.batch and len(arguments.inputs) > 1 and _batch.is_a_file(arguments.output):
        _batch.check_inputs(arguments, [arguments.output])
        return _pack_batch(arguments, _inputs.survey(arguments))
    outputs = _batch.checked_outputs(arguments, ".bin")
    return _batch.convert_files(arguments, outputs, functools.partial(_pack_file, arguments, _inputs.survey(arguments)))
