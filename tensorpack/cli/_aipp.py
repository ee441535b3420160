"""`tensorpack aipp`."""

import dataclasses
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from .._api import pack
from .._catalog.image_layout import ImageLayout
from .._errors import LayoutError
from .._image_formats import STANDARDS
from .._interop.arrays import Array
from ..tensorrt._files import map_bytes
from . import _arrays, _batch, _words
from ._output import replacing
from ._report import report, table
from ._suffixes import PICTURE_SUFFIXES, suffix_of

if TYPE_CHECKING:
    from ..ascend import AippConfig

SUMMARY = "Explain an AIPP configuration, and write what the model would see of a frame."
EXAMPLES = """
  tensorpack aipp insert_op.cfg
  tensorpack aipp insert_op.cfg frame.yuv -o seen.npy
  tensorpack aipp insert_op.cfg photo.png --size 224x224 -o seen.png
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG", help="the file for atc's --insert_op_conf")
    parser.add_argument("frame", nargs="?", metavar="FRAME", help="raw bytes in its input_format, or a picture")
    parser.add_argument("-o", "--output", metavar="OUT", help=".npy (NCHW), a picture, or any other name for NC1HWC0")
    parser.add_argument("--block", type=int, metavar="N", help="which aipp_op, from 0, where there are several")
    parser.add_argument("--size", type=_words.width_by_height, metavar="WxH", help="the model's, for sizes left at 0")
    parser.add_argument("--dtype", type=_words.dtype, default="fp16", metavar="TYPE", help="fp16, int8 or uint8")
    parser.add_argument(
        "--standard", type=str.lower, choices=list(STANDARDS), help="for a picture as YUV (default: the matrix's)"
    )


def _size(width: int, height: int) -> str:
    if not (width or height):
        return "the model's size"
    return " x ".join(str(side or f"the model's {name}") for side, name in ((width, "width"), (height, "height")))


def _numbers(values: tuple[Any, ...]) -> str:
    return f"({', '.join(f'{value:g}' for value in values)})"


def _colour_step(config: "AippConfig") -> str:
    rows = config._matrix_rows
    bias = config._channels("input_bias" if config._format.is_yuv else "output_bias")
    if config._gives_grey:
        return f"to grey by {_numbers(rows[0])} / 256, bias {_numbers(bias)}"
    for name, standard in STANDARDS.items():
        if config._format.is_yuv:
            known = {standard.to_rgb: "YUV to RGB", standard.to_rgb[::-1]: "YUV to BGR"}
        else:
            known = {standard.to_yuv: "RGB to YUV"}
        for matrix, meaning in known.items():
            if rows == matrix:
                return f"{meaning} by {name}'s matrix, bias {_numbers(bias)}"
    return f"the matrix {' '.join(map(_numbers, rows))} / 256, bias {_numbers(bias)}"


def _steps(config: "AippConfig") -> Iterator[tuple[str, str]]:
    """What the block does to a frame, in AIPP's order."""
    if config.aipp_mode == "dynamic":
        yield "input", f"up to {config.max_src_image_size} bytes; the program sets every step at run time"
        return
    width, height = config.src_image_size_w, config.src_image_size_h
    nbytes = f", {ImageLayout(config.input_format, height, width).nbytes} bytes" if width and height else ""
    yield "input", f"{config.input_format}, {_size(width, height)}{nbytes}"
    if config.ax_swap_switch:
        yield "swap", "each pixel's first byte moves to its end"
    if config.rbuv_swap_switch:
        yield "swap", "U and V of the input" if config._format.is_yuv else "R and B of the input"
    if config.crop:
        corner = f"x = {config.load_start_pos_w}, y = {config.load_start_pos_h}"
        yield "crop", f"{_size(config.crop_size_w, config.crop_size_h)} from {corner}"
    yield "colour", _colour_step(config) if config.csc_switch else "not converted"
    mean, least, factor = (_numbers(config._channels(f"{name}_chn")) for name in ("mean", "min", "var_reci"))
    yield "to float16", f"(pixel - {mean} - {least}) * {factor}"
    yield "to int8", f"pixel - {mean}, saturated"
    if config.padding:
        sides = "top {}, bottom {}, left {}, right {}".format(*config._padding)
        yield "pad", f"{sides}, with {config.padding_value:g}"


def _frame(arguments: Namespace, config: "AippConfig") -> tuple[Array, "AippConfig"]:
    """The frame's bytes, and the block with the size that a picture brings with it."""
    from ..ascend._frames import frame_layout

    if suffix_of(arguments.frame) not in PICTURE_SUFFIXES or config.aipp_mode != "static":
        return map_bytes(arguments.frame), config
    picture = _arrays.load(arguments.frame).array
    if picture.dtype != np.uint8:
        raise LayoutError(f"AIPP takes 8-bit samples, but the picture's are {picture.dtype}. Save it with 8 bits.")
    height, width = picture.shape[2:]
    if (config.src_image_size_w or width, config.src_image_size_h or height) != (width, height):
        wanted = _size(config.src_image_size_w, config.src_image_size_h)
        raise LayoutError(f"The picture is {width} x {height}, but the block takes {wanted}. Resize it first.")
    layout = frame_layout(config, height, width, standard=arguments.standard)
    if picture.shape[1] > layout.shape[1]:
        raise LayoutError(f"{config.input_format} is grey, but the picture is in colour. Convert it first.")
    sized = dataclasses.replace(config, src_image_size_w=width, src_image_size_h=height)
    return pack(np.broadcast_to(picture, layout.shape), layout), sized


def _write_what_the_model_sees(arguments: Namespace, config: "AippConfig") -> tuple[dict[str, Any], str]:
    """The facts of the file, and what a picture did to the values."""
    from ..ascend import preprocess

    suffix, changes = suffix_of(arguments.output), ""
    is_plain = suffix == ".npy" or suffix in PICTURE_SUFFIXES
    with _batch.about(arguments.frame):
        frame, config = _frame(arguments, config)
        seen = preprocess(
            frame, config, to="linear" if is_plain else "nc1hwc0", dtype=arguments.dtype, size=arguments.size
        )
    if suffix in PICTURE_SUFFIXES:
        changes = _arrays.save_picture(arguments.output, seen[:, :1] if config._gives_grey else seen)
    elif is_plain:
        with _arrays.new_npy(arguments.output, seen.shape, seen.dtype) as out:
            out[...] = seen
    else:
        with replacing(arguments.output) as file:
            file.write(seen.data)
    return {"path": arguments.output, "shape": seen.shape, "dtype": str(seen.dtype)}, changes


def _chosen_blocks(arguments: Namespace) -> dict[int, "AippConfig"]:
    from ..ascend import read_aipp

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the report has them, under their blocks
        blocks = dict(enumerate(read_aipp(arguments.config)))
    if arguments.block in blocks:
        return {arguments.block: blocks[arguments.block]}
    if arguments.block is not None or (arguments.frame and len(blocks) > 1):
        raise LayoutError(f"{arguments.config} has {len(blocks)} aipp_op. Pass --block from 0 to {len(blocks) - 1}.")
    return blocks


def run(arguments: Namespace) -> int:
    from ..ascend._mistakes import likely_mistakes

    if (arguments.frame is None) != (arguments.output is None):
        raise LayoutError("FRAME and -o go together, as in: tensorpack aipp insert_op.cfg frame.yuv -o seen.npy")
    blocks, facts, lines, written = _chosen_blocks(arguments), [], [], None
    for number, config in blocks.items():
        steps, mistakes = list(_steps(config)), likely_mistakes(config)
        facts.append({"block": number, "fields": dataclasses.asdict(config), "steps": steps, "warnings": mistakes})
        lines.append(
            f"aipp_op {number}: {config.aipp_mode}, for input {config.related_input_name or config.related_input_rank}"
        )
        lines += table([("", *step) for step in (*steps, *(("warning", mistake) for mistake in mistakes))])
    if arguments.frame is not None:
        _batch.check_spares_inputs([arguments.config, arguments.frame], [arguments.output])
        written, changes = _write_what_the_model_sees(arguments, *blocks.values())
        lines.append("{path}: {dtype} {shape}".format(**written) + changes)
    report(arguments, {"blocks": facts, "output": written}, lines)
    return 0
