"""`Resizer`: a validated target for pictures of any size. Like a `Recipe`, it binds option values."""

import math
from typing import Any

import numpy as np

from .._advice import option, phrase
from .._cache import remember
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._dtypes import is_four_bit
from .._errors import LayoutError
from .._native.description import C, H, N, Pipeline, Plane, Resample, Target, W
from .._native.resample.call import ResamplingCall
from .._native.run.call import Call
from .._native.run.pool import DefaultFloatMode
from .._resize import Resize
from .arguments import LAYOUTS, AnyLayout, format_of, target_layout, target_of
from .axes import find_channel_axis
from .blocks import Blocks
from .conversion import Options, plain_numbers, required_range
from .pictures import ArrayReader, PictureAxes, checked_crops, picture_axes
from .recipe import Recipe
from .sides import contiguous, packed_target, plain_source

_PIXELS = np.dtype(np.uint8)
_MOST_VARIANTS = 16


def _item_levels(layout: Layout, items: tuple[int, ...]) -> list[tuple[int, int, int, int]]:
    """The levels of the axes that count pictures, as those of one axis N."""
    levels: list[tuple[int, int, int, int]] = []
    below, is_padded = 1, False
    for axis in reversed(items):
        own = [level for level in layout._levels if level.axis == axis and level.extent != 1]
        if own and is_padded:
            raise LayoutError(
                f"{layout._describe()} counts pictures along several axes, and pads one that is not the first. "
                'Resize into "linear", and repack that.'
            )
        levels[:0] = [(N, level.block * max(below, 1), level.extent, level.stride) for level in own]
        below *= layout.shape[axis]
        is_padded = is_padded or math.prod(level.extent for level in own) != layout.shape[axis]
    return levels


def item_bytes(layout: AnyLayout, items: tuple[int, ...]) -> int:
    """The size of a batch item, if each has whole bytes to itself and the next one follows. Otherwise 0."""
    if isinstance(layout, ImageLayout):
        return layout.nbytes // layout.shape[N]
    stepping = [level for level in layout._levels if level.extent > 1]
    if any(level.axis in items for level in stepping[1:]):
        return 0
    if not stepping or stepping[0].axis not in items:
        return layout.nbytes
    size, odd = divmod(stepping[0].stride, 2 if is_four_bit(layout.dtype) else 1)
    return 0 if odd else size


def _as_pictures(layout: AnyLayout, axes: PictureAxes, places: dict[int | None, int]) -> Target:
    """The target with just the axes N, C, H and W."""
    target = target_of(layout)
    if isinstance(layout, ImageLayout):
        return target
    others = [(places[level.axis], *level[1:]) for level in layout._levels if level.axis not in axes.items]
    return target._replace(planes=(Plane([*_item_levels(layout, axes.items), *others]),))


def _checked_resize(resize: object) -> Resize:
    if isinstance(resize, Resize):
        return resize
    if resize is None:
        raise LayoutError('crops needs a filter to scale them with. Pass one, as in resize=Resize("opencv-linear").')
    raise LayoutError(
        f'resize is {resize!r}. Pass a Resize, such as Resize("opencv-linear"); the size is that of the target.'
    )


def _fill_bytes(resize: Resize, channels: int) -> bytes:
    if not isinstance(resize.fill, tuple):
        return bytes([resize.fill or 0] * channels)
    if len(resize.fill) != channels:
        raise LayoutError(f"fill has {len(resize.fill)} values, but there are {channels} channels. Pass one for each.")
    return bytes(resize.fill)


class Resizer:
    """Everything about a call that resizes but its pictures, their boxes and the values of the options."""

    def __init__(
        self, verb: str, to: object, resize: object, axes: object, dtype: object, channel_axis: object, dla: object,
        strict: bool, has_options: bool,
    ) -> None:  # fmt: skip
        resize = _checked_resize(resize)
        if not isinstance(to, LAYOUTS):
            raise LayoutError(
                f"The format {to!r} has no size to resize to. Pass "
                + phrase(f"a Layout, such as Layout({to!r}, (1, 3, height, width), dtype).", "--resize WxH.")
            )
        layout = target_layout(to, to.shape, _PIXELS, dtype, dla, strict, has_options)
        format, rank = format_of(layout), len(layout.shape)
        items, channel = found = picture_axes(format, layout.shape, "target", channel_axis)
        self.channels = 1 if channel is None else layout.shape[channel]
        self.arrays = ArrayReader(axes, format, self.channels, 3 if channel is None else rank - channel)
        shape = math.prod(layout.shape[axis] for axis in items), self.channels, *layout.shape[-2:]
        places = {axis: N for axis in items if layout.shape[axis] == shape[N]} | {channel: C, rank - 2: H, rank - 1: W}
        self._axis = C if channel_axis is None else places.get(find_channel_axis(channel_axis, rank, None, []))

        # The pictures, were they resized already. Their conversion is then the ordinary one.
        resized = plain_source(contiguous(shape, _PIXELS), range(4), shape)
        self._recipe = Recipe(verb, resized, _as_pictures(layout, found, places), self._axis, has_options, strict)
        self._resample = Resample(resize.filter, resize.fit, resize.short_side, _fill_bytes(resize, self.channels))
        self._item_bytes = item_bytes(layout, items)
        self._dtype = np.dtype(np.int8) if is_four_bit(layout.dtype) else layout.dtype  # before halves are joined
        self._converts_fill = has_options and resize.fill is None
        self._calls: dict[Any, ResamplingCall] = {}
        self._fills: dict[Any, bytes] = {}
        self._unconverted = None
        if not has_options and required_range(_PIXELS, layout.dtype):  # all must be seen to fit before any is written
            pixels = Layout("linear", shape, _PIXELS)
            pipeline = Pipeline(resized, [], packed_target(pixels), resample=self._resample)
            self._unconverted = ResamplingCall(pipeline, item_bytes(pixels, (N,)))

    def bind(self, options: tuple[object, ...]) -> tuple[ResamplingCall, Call, bytes, bytes | None]:
        """The call, the ordinary one that it extends, their table, and the border if no pixel converts to that."""
        if isinstance(options[1], Blocks):
            raise LayoutError("source_scale has blocks, but resizing mixes their pixels. Pass one value per channel.")
        call, table = self._recipe.fixed or self._recipe.bind(options)
        resampling = self._unconverted or self._calls.get(call)
        if resampling is None:
            resampling = ResamplingCall(call.pipeline._replace(resample=self._resample), self._item_bytes)
            remember(self._calls, call, resampling, _MOST_VARIANTS)
        if not self._converts_fill:
            return resampling, call, table, None
        fill = self._fills.get(table) or remember(self._fills, table, self._zero(Options(*options)), _MOST_VARIANTS)
        return resampling, call, table, fill

    def _zero(self, options: Options) -> bytes:
        """What stands for 0 in each channel of the target."""
        given: object = options.zero_point
        if isinstance(options.scale, Blocks) and given is None:
            given = options.scale.zero_point
        zero_point = plain_numbers(0 if given is None else given)
        if zero_point.ndim and (self._axis != C or isinstance(options.scale, Blocks)):
            raise LayoutError(
                f"With {option(fill=None)} the border is the zero point, so there must be one, or one for each channel."
            )
        with DefaultFloatMode():
            return np.broadcast_to(zero_point.astype(np.float32).astype(self._dtype), self.channels).tobytes()

    def run(self, pictures: list[Any], crops: object, options: tuple[object, ...], out: object, threads: object) -> Any:
        resampling, call, table, fill = self.bind(options)
        boxes = None if crops is None else checked_crops(crops, len(pictures))
        if self._unconverted:
            return call.run(resampling.run(pictures, boxes, None, threads, table, None), out, threads, table, None)
        return resampling.run(pictures, boxes, out, threads, table, fill)
