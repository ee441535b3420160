"""`tensorpack identify`."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from .._catalog.image_layout import ImageLayout
from .._catalog.image_padding import fitting_alignments, fitting_pitch
from .._catalog.image_planes import pitch_option
from .._catalog.layout import Layout
from .._checks import Shape
from .._compare.identify import USUAL_DTYPES, built_in_layouts, ranked_layouts
from .._compare.padding import dirty_padding, padding_bytes, padding_unit
from .._dtypes import is_four_bit
from .._image_formats import IMAGE_ROWS
from . import _arrays, _batch, _options
from ._report import layout_facts, report, table

SUMMARY = "List the layouts that a buffer could be in, those with all-zero padding first."
EXAMPLES = """
  tensorpack identify y.output.1.3.300.300.int8.raw
  tensorpack identify buffer.bin --shape 1x64x32x60
  tensorpack identify frame.yuv --size 1920x1080
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a packed buffer; a trtexec dump's name gives --shape and --dtype")
    _options.add_shape(parser)
    parser.add_argument("--no-strict", action="store_true", help="also try types that a format does not take today")


def _image_layouts(shape: Shape, size: int, any_channels: bool) -> Iterator[ImageLayout]:
    for format in IMAGE_ROWS if len(shape) == 4 else ():
        batch, channels, height, width = shape
        if any_channels or len(format._components) == channels:
            alignments = fitting_alignments(format, height, width, batch, size)
            if not alignments and (found := fitting_pitch(format, height, width, batch, size)):
                yield ImageLayout(format, height, width, batch=batch, pitch=found[0], align_height=found[1])
            for across, down in alignments:
                yield ImageLayout(format, height, width, batch=batch, align_width=across, align_height=down)


def _has_pitch(layout: Layout | ImageLayout) -> bool:
    """Some pitch fits nearly any size, so it is weaker evidence than an alignment."""
    return isinstance(layout, ImageLayout) and (layout._pitch is not None or layout._alignment[1] > layout.shape[3])


def _flags(layout: Layout | ImageLayout) -> str:
    """What to pass to the other commands."""
    name = layout.format.name.lower()
    if isinstance(layout, Layout):
        c0 = getattr(layout.format, "_c0", None)
        return f"-f {layout.dtype}:{name}" + (f" --dla {layout._dla}" if layout._dla else f" --c0 {c0}" if c0 else "")
    down, across = layout._alignment
    if _has_pitch(layout):
        pitches = layout._pitch if isinstance(layout._pitch, tuple) else (layout._planes[0].row_bytes,)
        return f"-f {name} {pitch_option(layout.format, pitches)}" + (f" --align 1x{down}" if down > 1 else "")
    return f"-f {name}" + (f" --align {across}x{down}" if padding_bytes(layout) else "")


def _padding(layout: Layout | ImageLayout, dirty: int) -> str:
    if dirty:
        total = 2 * layout.nbytes - math.prod(layout.shape) if is_four_bit(layout.dtype) else padding_bytes(layout)
        return f"{dirty} of {total} padding {padding_unit(layout)}s are not zero"
    return f"all {padding_bytes(layout)} padding bytes are zero" if padding_bytes(layout) else "no padding to check"


def run(arguments: Namespace) -> int:
    with _batch.about(arguments.input):
        data = _arrays.map_packed(arguments.input)
        shape, dtype = _options.stored_shape_and_dtype(arguments, arguments.input)
        shape = _options.required_shape(shape)
    fitting: list[tuple[Layout | ImageLayout, int]] = []
    if dtype is None or dtype == "uint8":
        images = _image_layouts(shape, data.size, any_channels=arguments.size is not None)
        fitting += [(layout, dirty_padding(data, layout)) for layout in images]
    tensors = list(ranked_layouts(data, shape, dtype, strict=not arguments.no_strict).items())
    fitting = [*fitting, *tensors] if arguments.size else [*tensors, *fitting]
    fitting.sort(key=lambda each: (each[1] > 0, _has_pitch(each[0])))

    if fitting:
        lines = [f"{data.size} bytes of shape {shape} fit:"]
        lines += table([("", _flags(layout), _padding(layout, dirty)) for layout, dirty in fitting])
    else:
        layouts = built_in_layouts(shape, USUAL_DTYPES if dtype is None else [[dtype]], strict=not arguments.no_strict)
        nearest = sorted(layouts, key=lambda layout: abs(layout.nbytes - data.size))[:5]
        lines = [f"No built-in layout of shape {shape} has {data.size} bytes. Check the shape. The nearest:"]
        lines += table([("", _flags(layout), f"{layout.nbytes} bytes") for layout in nearest])
    report(arguments, [layout_facts(layout) | {"dirty_padding": dirty} for layout, dirty in fitting], lines)
    return 0 if fitting else 1
