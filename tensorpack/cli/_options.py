"""The flags that several commands share, and the layouts that they describe."""

from argparse import ArgumentParser, Namespace
from typing import Any, TypeVar

from .._api.size_hints import size_error
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.notation import Format
from .._catalog.rows import DLA_ROW_BYTES, NamedFormat, named_format, row_of
from .._checks import Shape, either
from .._dtypes import DType, is_four_bit
from .._errors import BufferSizeError, LayoutError
from .._image_formats import STANDARDS, ImageFormat, find_image_format
from .._interop.arrays import Array
from ..tensorrt._dumps import parse_dump_name
from ..tensorrt._strides import lenient_layout
from . import _words
from ._arrays import map_packed
from ._suffixes import suffix_of
from ._words import FormatWord

Value = TypeVar("Value")

FORMAT_HELP = "a name from `tensorpack formats`, trtexec's TYPE:FORMAT, or notation such as NCHW8c"
_CONVERSIONS = {
    "source_scale": "dequantize the input by this first",
    "source_zero_point": "the input's zero point",
    "mean": "subtract this, in the input's units (0-255 for 8-bit pixels)",
    "std": "then divide by this",
    "scale": "the quantization step of the packed integers",
    "zero_point": "the integer that stands for 0",
}


def add_shape(parser: ArgumentParser) -> None:
    parser.add_argument("--shape", type=_words.shape, help="the logical shape, without padding, as in 1x3x224x224")
    parser.add_argument("--size", type=_words.width_by_height, metavar="WxH", help="for images, in place of --shape")
    parser.add_argument("--batch", type=_words.count, metavar="N", help="how many items the buffer holds (default: 1)")
    parser.add_argument("--dtype", type=_words.dtype, metavar="TYPE", help="the packed type: fp32, fp16, int8 ...")


def add_layout(parser: ArgumentParser, *, with_format: bool = True) -> None:
    if with_format:
        parser.add_argument("-f", "--format", type=_words.format, required=True, help=FORMAT_HELP)
    add_shape(parser)
    group = parser.add_argument_group("padding and rules")
    group.add_argument("--dla", type=str.lower, choices=list(DLA_ROW_BYTES), help="DLA's limits and row alignment")
    group.add_argument("--pitch", type=_words.pitch, metavar="AXIS=BYTES", help="a stride, as in H=2048 for rows")
    group.add_argument("--c0", type=int, metavar="N", help="Ascend's block size; types of 4 bytes or more need it")
    group.add_argument("--align", type=_words.width_by_height, metavar="WxH", help="an image's padding, as in 128x16")
    group.add_argument("--standard", type=str.lower, choices=list(STANDARDS), help="of YUV (default: bt601)")
    group.add_argument("--no-strict", action="store_true", help="lift the vendor's rules and the checks for slips")


def add_conversion(parser: ArgumentParser, *names: str) -> None:
    group = parser.add_argument_group("conversion (one number, or one per channel, as in 58.4,57.1,57.4)")
    for name in names:
        group.add_argument(f"--{name.replace('_', '-')}", type=_words.numbers, metavar="X", help=_CONVERSIONS[name])
    group.add_argument("--channel-axis", type=int, metavar="AXIS", help="the axis of per-channel values")
    group.add_argument("--calib", metavar="CACHE", help="take the scale from a TensorRT calibration cache")
    parser.add_argument("--name", metavar="TENSOR", help="the tensor's name in the engine")
    parser.add_argument("--threads", type=int, metavar="N", help="default: by size")


def conversion(arguments: Namespace) -> dict[str, Any]:
    """The conversion options that were given, as keyword arguments."""
    return {name: value for name in _CONVERSIONS if (value := getattr(arguments, name, None)) is not None}


def call_options(arguments: Namespace) -> dict[str, Any]:
    return {"channel_axis": arguments.channel_axis, "threads": arguments.threads, "strict": not arguments.no_strict}


def agreed(what: str, sources: dict[str, Value | None]) -> Value | None:
    """The value that every source which has one gives."""
    given = [(source, value) for source, value in sources.items() if value is not None]
    for source, value in given[1:]:
        if value != given[0][1]:
            raise LayoutError(f"{given[0][0]} gives the {what} {given[0][1]}, but {source} gives {value}. Drop one.")
    return given[0][1] if given else None


def applies(flag: str, format: Format | ImageFormat) -> bool:
    if isinstance(format, ImageFormat):
        return flag in ("align", "standard", "pitch")
    row = row_of(format)
    return {"dla": row.dla is not None, "c0": "{c0}" in row.order, "pitch": True}.get(flag, False)


def check_flags_apply(arguments: Namespace, *others: FormatWord) -> None:
    """A flag that changed nothing would leave the user believing in padding that is not there."""
    for flag in ("dla", "c0", "align", "standard", "pitch"):
        formats = [word.format for word in (arguments.format, *(others if flag != "pitch" else ()))]
        if getattr(arguments, flag) is not None and not any(applies(flag, format) for format in formats):
            advice = "Give a row's bytes instead, as in --pitch H=2048" if flag == "align" else "Leave it out"
            raise LayoutError(f"--{flag} does not apply to {' or '.join(each.name for each in formats)}. {advice}.")


def _byte_order(format: ImageFormat) -> object:
    """Files of RGBX are commonly named .rgba."""
    return [letters.replace("X", "A") for letters in format._planes], format._chroma, format._ten_bits_at


def check_name_agrees(path: str, layout: Layout | ImageLayout) -> None:
    """The name of a raw file is all that says what is in it."""
    dump, named = parse_dump_name(path), find_image_format(suffix_of(path)[1:])
    if dump and (dump.shape, dump.dtype) != (layout.shape, layout.dtype):
        promise = f"{dump.dtype} {dump.shape}"
    elif named and isinstance(layout, ImageLayout) and _byte_order(named) != _byte_order(layout.format):
        promise = named.name
    else:
        return
    raise LayoutError(
        f"The output {path} would hold {layout._describe()}, but its name says {promise}. End it in .bin."
    )


def with_batch(shape: Shape, batch: int | None) -> Shape:
    """`shape` is that of one item, or of the whole batch."""
    if batch is None:
        return shape
    if len(shape) not in (3, 4) or (1, *shape)[-4] not in (1, batch):
        raise LayoutError(f"--batch counts items of shape (C, H, W), but the shape is {shape}. Leave --batch out.")
    return batch, *shape[-3:]


def shape_from_flags(arguments: Namespace, format: Format | ImageFormat | None = None) -> Shape | None:
    channels = len(format._components) if isinstance(format, ImageFormat) else 3
    of_images = arguments.size and (arguments.batch or 1, channels, *arguments.size)
    shape = None if arguments.shape is None else with_batch(arguments.shape, arguments.batch)
    return agreed("shape", {"--shape": shape, "--size": of_images})


def is_colour(format: Format | ImageFormat, shape: Shape | None) -> bool:
    """Whether a grey picture must become RGB to fit."""
    return format._components != "Y" if isinstance(format, ImageFormat) else (shape or ())[-3:-2] == (3,)


def _image_pitch(pitch: dict[str, int], format: ImageFormat) -> int | list[int]:
    planes = [letters[0] for letters in format._planes]
    if set(pitch) == {"H"}:
        return pitch["H"]
    if len(planes) > 1 and set(pitch) == set(planes):
        return [pitch[plane] for plane in planes]
    each = f", or one for each plane, as in --pitch {','.join(f'{plane}=2048' for plane in planes)}" * (len(planes) > 1)
    raise LayoutError(
        f"An image has a pitch for H only: the bytes in a row{each}. To pad its height, pass --align 1xROWS."
    )


def _image_layout(arguments: Namespace, format: ImageFormat, shape: Shape, dtype: DType | None) -> ImageLayout:
    channels = len(format._components)
    if dtype is not None and dtype not in ("uint8", f"uint{8 * format._sample_bytes}"):
        raise LayoutError(f"{format.name} holds uint8, but the type is {dtype}. Pick uint8, or a tensor format.")
    if len(shape) not in (3, 4) or shape[-3] != channels:
        is_array = arguments.command == "pack" and arguments.shape is None and shape[-1:] == (channels,)
        advice = f" If the channels come last, pass --axes {'NHWC'[-len(shape) :]}." if is_array else ""
        raise LayoutError(f"{format.name} has the logical shape Nx{channels}xHxW, but got {shape}.{advice}")
    down, across = arguments.align or (1, 1)
    pitch = None if arguments.pitch is None else _image_pitch(arguments.pitch, format)
    batch, standard = (1, *shape)[-4], arguments.standard or "bt601"
    return ImageLayout(
        format, *shape[-2:], batch=batch, align_height=down, align_width=across, pitch=pitch, standard=standard
    )


def build_layout(
    arguments: Namespace, format: Format | ImageFormat, shape: Shape, dtype: DType | None, *, exists: bool = False
) -> Layout | ImageLayout:
    """A buffer that `exists` is read whatever the vendor's rules say of it."""
    if isinstance(format, ImageFormat):
        return _image_layout(arguments, format, shape, dtype)
    if dtype is None:
        usual = either(row_of(format).dtypes or ("float16", "int8", "float32"))
        raise LayoutError(f"The packed type is not known. Pass --dtype, such as {usual}.")
    if exists and row_of(format).is_matrix_of_words and not (is_four_bit(dtype) or arguments.no_strict):
        raise LayoutError(
            f"{format.name} holds 4-bit codes, but the type is {dtype}. Give the codes' type, as in "
            f"-f uint4:{format.name.lower()}, and the weight's own shape: (N outputs, K inputs)."
        )
    if arguments.c0 is None and isinstance(format, NamedFormat) and format._lacks_c0(dtype):
        raise LayoutError(
            f"{format.name} of {dtype} has two block sizes. "
            f"Pass --c0 {32 // dtype.itemsize} for Atlas A2 and A3, or --c0 16 for other chips."
        )
    if arguments.c0 is not None and applies("c0", format):
        from .. import ascend

        format = ascend.format(named_format(format.name), arguments.c0)
    dla = arguments.dla if applies("dla", format) else None
    if exists:
        return lenient_layout(format, shape, dtype, dla, arguments.pitch)
    return Layout(format, shape, dtype, dla=dla, pitch=arguments.pitch, strict=not arguments.no_strict)


def dtype_from_flags(arguments: Namespace) -> DType | None:
    in_format = arguments.format.dtype if "format" in arguments else None
    return agreed("type", {"--dtype": arguments.dtype, "the format": in_format})


def stored_shape_and_dtype(arguments: Namespace, path: str) -> tuple[Shape | None, DType | None]:
    """From the flags, or else from the name of a trtexec dump."""
    dump = parse_dump_name(path)
    shape = shape_from_flags(arguments, arguments.format.format if "format" in arguments else None)
    dtype = dtype_from_flags(arguments)
    if dump is None:
        return shape, dtype
    return with_batch(dump.shape, arguments.batch) if shape is None else shape, dump.dtype if dtype is None else dtype


def required_shape(shape: Shape | None) -> Shape:
    if shape is None:
        raise LayoutError(
            "The shape is not known: only a trtexec dump has it in its name, as in y.output.1.3.8.8.fp16.raw. "
            "Pass --shape and --dtype, or --size for an image format."
        )
    return shape


def open_packed(arguments: Namespace, path: str) -> tuple[Array, Layout | ImageLayout]:
    shape, dtype = stored_shape_and_dtype(arguments, path)
    layout = build_layout(arguments, arguments.format.format, required_shape(shape), dtype, exists=True)
    data = map_packed(path)
    if data.size != layout.nbytes:  # refused here, before a mistyped shape can claim any disk space
        raise BufferSizeError(f"{size_error(layout, data.size)} `tensorpack identify` lists the layouts that fit.")
    return data, layout
