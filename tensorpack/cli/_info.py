"""`tensorpack info`."""

from argparse import ArgumentParser, Namespace

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._compare.padding import padding_bytes
from .._dtypes import is_four_bit
from .._errors import LayoutError
from . import _options, _words
from ._output import replacing
from ._report import layout_facts, report, table

SUMMARY = "Show a layout's size, strides and padding."
EXAMPLES = """
  tensorpack info dla_linear --shape 1x64x32x60 --dtype int8
  tensorpack info fp16:chw16 --shape 1,3,672,672 --svg chw16.svg
  tensorpack info nv12 --size 1920x1080 --align 128x16
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("format", type=_words.format, metavar="FORMAT", help=_options.FORMAT_HELP)
    _options.add_layout(parser, with_format=False)
    parser.add_argument("--svg", nargs="?", const="-", metavar="FILE", help="draw the memory map; alone, print it")


def _strides(layout: Layout) -> dict[str, float]:
    per_byte = 2 if is_four_bit(layout.dtype) else 1
    sizes = (stride / per_byte if stride % per_byte else stride // per_byte for *_, stride in layout._levels)
    return dict(zip(layout._level_names(), sizes, strict=True))


def _save_drawing(layout: Layout | ImageLayout, path: str) -> None:
    if isinstance(layout, ImageLayout):
        raise LayoutError(f"--svg draws tensor formats, but {layout.format.name} is an image format. Leave it out.")
    if path == "-":
        print(layout._repr_svg_().encode("ascii", "xmlcharrefreplace").decode(), end="")
        return
    with replacing(path, "an SVG drawing") as file:
        file.write(layout._repr_svg_().encode())


def run(arguments: Namespace) -> int:
    _options.check_flags_apply(arguments)
    format = arguments.format.format
    shape = _options.shape_from_flags(arguments, format)
    if shape is None:
        raise LayoutError("Pass --shape, as in 1x3x224x224, or --size for an image format.")
    layout = _options.build_layout(arguments, format, shape, _options.dtype_from_flags(arguments))
    if arguments.svg is not None:
        _save_drawing(layout, arguments.svg)
    if arguments.svg == "-":
        return 0

    padding = padding_bytes(layout)
    overhead = padding / (layout.nbytes - padding) if layout.nbytes > padding else 0.0
    facts = layout_facts(layout) | {"storage_shape": layout.storage_shape, "padding": padding, "overhead": overhead}
    rows = [
        ("size", f"{layout.nbytes} bytes"),
        ("padding", f"{padding} bytes, {overhead:.1%} on top of the data"),
        ("stored as", str(layout.storage_shape)),
    ]
    if isinstance(layout, Layout):
        facts["strides"] = strides = _strides(layout)
        rows.append(("byte strides", "  ".join(f"[{name}] {size}" for name, size in strides.items())))
    else:
        facts["planes"] = [plane._asdict() for plane in layout._planes]
        for letters, offset, count, row_bytes in layout._planes:
            rows.append((f"plane {letters}", f"at byte {offset}, {count} rows of {row_bytes} bytes"))
    report(arguments, facts, [layout._describe(), *table(rows)])
    return 0
