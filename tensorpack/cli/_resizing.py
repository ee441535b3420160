"""`--resize` and the flags that go with it, for `pack` and `repack`."""

from argparse import ArgumentParser, Namespace
from typing import Any

from .._checks import Shape
from .._errors import LayoutError
from .._native.description import FILTERS, FITS
from .._resize import Resize
from . import _words

DEFAULT_FILTER, DEFAULT_FIT = "pillow-bilinear", "stretch"


def add_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("resizing (use the filter and the fit that the model was trained with)")
    group.add_argument("--resize", type=_words.width_by_height, metavar="WxH", help="the size of the result")
    group.add_argument("--filter", type=str.lower, help=f"{', '.join(FILTERS)} (default: {DEFAULT_FILTER})")
    group.add_argument("--fit", type=_words.fit, help=f"{', '.join(FITS)} or WxH+LEFT+TOP (default: {DEFAULT_FIT})")
    group.add_argument("--short-side", type=int, metavar="N", help="for a crop: scale the short side to this first")
    group.add_argument(
        "--fill", type=_words.fill, metavar="X", help="the border's pixel value, or none: 0 after --mean and --std"
    )


def from_flags(arguments: Namespace) -> Resize | None:
    options = {name: getattr(arguments, name) for name in ("filter", "fit", "short_side", "fill")}
    given = {name: value for name, value in options.items() if value is not None}
    if arguments.resize is None:
        if given:
            flag = next(iter(given)).replace("_", "-")
            raise LayoutError(f"--{flag} goes with --resize. Pass the size of the result, as in --resize 640x640.")
        return None
    if given.get("fill") == "none":
        given["fill"] = None
    return Resize(given.pop("filter", DEFAULT_FILTER), **given)


def resized_shape(arguments: Namespace, shape: Shape) -> Shape:
    return (*shape[:-2], *arguments.resize) if arguments.resize else shape


def describe(resize: Resize, size: Shape, source_sizes: list[Shape]) -> tuple[dict[str, Any], str]:
    """For the report. The placements say where each picture lies in the result, to map boxes back."""
    places = [resize.placement(source, size) for source in source_sizes]
    facts = {name: getattr(resize, name) for name in ("filter", "fit", "short_side", "fill")}
    facts["placements"] = [{name: getattr(at, name) for name in ("height", "width", "top", "left")} for at in places]
    fit = resize.fit if isinstance(resize.fit, str) else "{1}x{0}{3:+}{2:+}".format(*resize.fit)
    short_side = f", short side {resize.short_side}" if resize.short_side else ""
    return {"resize": facts}, f", resized with filter {resize.filter} and fit {fit}{short_side}"
