"""`preprocess`: what AIPP hands to the model."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from .._advice import phrase
from .._api.image_ports import ImagePort, has_planes, image_buffer
from .._api.image_sides import mixes, read_image
from .._api.sides import Geometry, packed_target
from .._cache import recipes, remember
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape, checked_shape, either
from .._dtypes import DType, resolve_dtype
from .._errors import BufferSizeError, LayoutError
from .._image_formats import ImageFormat
from .._interop.arrays import as_array
from .._native.description import Border, C, Mix, Pipeline, Stage
from .._native.fingerprint import fingerprint
from .._native.run.call import Call
from .._native.run.pool import DefaultFloatMode
from .._native.run.table import ELEMENTS_PER_TRIAL, build_table
from ._config import AippConfig
from ._frames import stored_frames

_DTYPES = ("float16", "int8", "uint8")
_UNCHANGED = mixes(((256, 0, 0), (0, 256, 0), (0, 0, 256)))


class _Span(NamedTuple):
    """One direction: the frame's size, and the part of it that the model sees."""

    frame: int
    crop: range


def _span(config: AippConfig, side: str, padding: int, model: int | None) -> _Span:
    def field(name: str, otherwise: int | None) -> int:
        value = getattr(config, f"{name}_{side}") or otherwise
        if value is None:
            size = phrase("size=(height, width)", "--size WxH")
            raise LayoutError(f"{name}_{side} is 0, which means the model's size. Pass {size}.")
        return int(value)

    extent = "height" if side == "h" else "width"
    if model is not None and model <= padding:
        raise LayoutError(f"The model's {extent} is {model}, which leaves no pixel inside a padding of {padding}.")
    inside = None if model is None else model - padding
    frame = field("src_image_size", inside)
    start, size = (field("load_start_pos", 0), field("crop_size", inside)) if config.crop else (0, frame)
    if start + size > frame:
        raise LayoutError(
            f"The crop leaves the frame: it takes {size} pixels from load_start_pos_{side} {start}, but the frame's "
            f"{extent} is {frame}. Set src_image_size_{side}, or move the crop."
        )
    if inside not in (None, size):
        raise LayoutError(
            f"The model's {extent} is {model}, but AIPP gives {size + padding} after crop and padding. "
            "It does not resize: change the crop, or the size."
        )
    return _Span(frame, range(start, start + size))


def _model_size(size: object, to: object) -> tuple[int | None, ...]:
    if size is None:
        return to.shape[2:] if isinstance(to, Layout) and len(to.shape) == 4 else (None, None)
    sides = checked_shape(size)
    if len(sides) != 2:
        raise LayoutError(f"size is {size!r}. Pass the model's (height, width).")
    return sides


def _swapped(config: AippConfig, format: ImageFormat) -> ImageFormat:
    """Where AIPP finds each component once the swaps are done."""
    planes = format._planes
    if config.ax_swap_switch:
        (letters, *others) = planes
        if others or not set(letters) & set("AX"):
            raise LayoutError(f"ax_swap_switch is on, but {format.name} has no A or X byte. Set it to false.")
        planes = ("X" + format._components,)
    if config.rbuv_swap_switch:
        planes = tuple(letters.translate(str.maketrans("RBUV", "BRVU")) for letters in planes)
    return dataclasses.replace(format, _planes=planes)


def _channels(config: AippConfig, format: ImageFormat) -> tuple[Mix, ...]:
    if not config.csc_switch:
        return _UNCHANGED if format._components == "YUV" else ()
    if format._components == "YUV":
        return mixes(config._matrix_rows, input_bias=config._channels("input_bias"))
    if format._components == "RGB":
        return mixes(config._matrix_rows, output_bias=config._channels("output_bias"))
    raise LayoutError(f"csc_switch is on, but {format.name} has no colour to convert. Set it to false.")


def _arithmetic(config: AippConfig, dtype: DType, shape: Shape) -> tuple[list[Stage], bytes]:
    """The stages, and their table."""
    if dtype == np.uint8:
        return [], b""
    mean, least, reciprocal = (
        np.array(config._channels(name)[: shape[C]], np.float32).astype(np.float16).astype(np.float32)
        for name in ("mean_chn", "min_chn", "var_reci_chn")
    )
    if dtype == np.int8:
        kernel, rows = "convert", [None, None, mean, None, np.ones_like(mean), None]
    else:
        kernel, rows = "half_steps", [mean, least, reciprocal, None, None, None]
    table = build_table(rows, shape[C], "uint8", dtype.name, math.prod(shape) // shape[C] >= ELEMENTS_PER_TRIAL)
    return [Stage(kernel, dtype.itemsize, ("uint8", dtype.name))], table


def _padding_value(config: AippConfig, dtype: DType) -> bytes:
    value = config.padding_value if any(config._padding) else 0
    if dtype != np.float16 and (value % 1 or not np.iinfo(dtype).min <= value <= np.iinfo(dtype).max):
        raise LayoutError(f"padding_value is {value}, which {dtype} cannot hold. Change it, or the dtype.")
    return np.array(value, np.float32).astype(dtype).tobytes()


def _target(to: object, shape: Shape, dtype: object) -> Layout:
    """A Layout has its own dtype, which wins over the default one."""
    wanted = resolve_dtype(dtype)
    stored = to.dtype if isinstance(to, Layout) else wanted
    if stored.name not in _DTYPES:
        raise LayoutError(f"dtype is {stored}, but AIPP gives {either(_DTYPES)}.")
    layout = to if isinstance(to, Layout) else Layout(to, shape, wanted)
    if layout.shape != shape or wanted not in (layout.dtype, np.dtype(np.float16)):
        raise LayoutError(f"AIPP gives {wanted} of shape {shape} here, which contradicts {layout!r}.")
    return layout


class _FramePort(ImagePort):
    def _size_error(self, size: int) -> BufferSizeError:
        batch_shape = ", ".join(map(str, self.layout.storage_shape[1:]))
        return BufferSizeError(
            f"{super()._size_error(size)} AIPP itself takes no alignment or batch: for padded frames, set "
            "src_image_size to the padded size and crop"
            + phrase(f"; pass a batch as an array of shape (N, {batch_shape}).", ".")
        )


class _Preprocessor:
    """A configuration bound to a model. It plans once for each batch size, or for each geometry of planes."""

    def __init__(self, config: AippConfig, to: object, dtype: object, size: object) -> None:
        if config.aipp_mode != "static":
            raise LayoutError(
                "aipp_mode is dynamic, so the values come at run time and not from the file. "
                + phrase('Pass them as AippConfig(aipp_mode="static", ...).', "Write them into a static aipp_op.")
            )
        top, bottom, left, right = config._padding
        height, width = _model_size(size, to)
        self._config, self._to, self._dtype = config, to, dtype
        self._spans = _span(config, "h", top + bottom, height), _span(config, "w", left + right, width)
        self._origin = 0, 0, *(span.crop.start for span in self._spans)
        self._frame = self._frames(1)
        self._frame_shape = self._frame.storage_shape[1:]
        self._batch = to.shape[0] if isinstance(to, Layout) and len(to.shape) == 4 else 1
        self._calls: dict[Any, tuple[Call, bytes]] = {}

    def _frames(self, batch: int) -> ImageLayout:
        return stored_frames(self._config, self._spans[0].frame, self._spans[1].frame, batch)

    def _bind(self, batch: int, planes: tuple[Geometry, ...] | None) -> tuple[Call, bytes]:
        config, frames = self._config, self._frames(batch)
        is_grey = config._gives_grey and isinstance(self._to, Layout) and self._to.shape[C : C + 1] == (1,)
        window = (batch, 1 if is_grey else frames.shape[C], *(len(span.crop) for span in self._spans)), (1, 1, 1, 1)
        source = read_image(frames, window, planes, _channels(config, frames.format), _swapped(config, frames.format))
        top, bottom, left, right = config._padding
        _, channels, height, width = source.shape
        layout = _target(self._to, (batch, channels, top + height + bottom, left + width + right), self._dtype)
        with DefaultFloatMode():
            stages, table = _arithmetic(config, layout.dtype, source.shape)
            border = Border(top, bottom, left, right, _padding_value(config, layout.dtype))
        if not planes:
            source = source._replace(ports=(_FramePort(frames, "buffer"),))
        return Call(Pipeline(source, stages, packed_target(layout), C, border)), table

    def run(self, buffer: Any, out: Any, threads: int | None) -> Any:
        batch, planes = self._batch, None
        if has_planes(buffer):
            batch, (buffer, planes) = 1, image_buffer(buffer, self._frame)
        elif not isinstance(buffer, list) and (buffer := as_array(buffer)).shape[1:] == self._frame_shape:
            batch = len(buffer)
        key = batch, planes
        call, table = self._calls.get(key) or remember(self._calls, key, self._bind(batch, planes), 32)
        return call.run(buffer, out, threads, table, self._origin)


def preprocess(
    buffer: Any,
    config: AippConfig,
    *,
    to: object = "nc1hwc0",
    dtype: object = "float16",
    size: tuple[int, int] | None = None,
    out: Any = None,
    threads: int | None = None,
) -> Any:
    """What AIPP hands to the model: swapped, cropped, colour-converted, normalised and padded, in one pass.

    `buffer` is one frame, a tuple of its planes, or a batch shaped as `ImageLayout.storage_shape`. `size` is the
    model's (height, width), for the sizes that `config` leaves at 0. `dtype` is float16, int8 or uint8.

        >>> config = AippConfig(aipp_mode="static", input_format="YUV420SP_U8", csc_switch=True)
        >>> preprocess(bytes(259584), config, size=(416, 416)).shape
        (1, 1, 416, 416, 16)
    """
    if not isinstance(config, AippConfig):
        raise LayoutError(f"config is a {type(config).__name__}. Pass one AippConfig, as in read_aipp(path)[0].")
    arguments = fingerprint(None, "preprocess", to, dtype, size)
    key = arguments and (arguments, config)
    preprocessor = recipes.get(key) or remember(recipes, key, _Preprocessor(config, to, dtype, size))
    return preprocessor.run(buffer, out, threads)
