"""Moves short rows of narrow pixels by way of scratch, where they join up into long ones.

The pixels keep their unused channels there, so a row crosses as one run instead of being shuffled by itself.
"""

from .kernels import LANE, move_steps
from .program import Step
from .scratch import Scratch
from .simplify import Space
from .views import View


def _channels_in_pixels(view: View, shape: tuple[int, ...]) -> tuple[int, int] | None:
    """The channels' axis and how many would fit a pixel, if the pixels are narrow and have room to spare."""
    if not all(axis.is_plain for axis in view.axes):
        return None
    by_stride = sorted((abs(axis.stride()), position) for position, axis in enumerate(view.axes))
    if len(by_stride) < 3 or view.axes[by_stride[0][1]].stride() != view.itemsize:
        return None
    (_, channels), (pixel, _), *_ = by_stride
    slots, rest = divmod(pixel, view.itemsize)
    return (channels, slots) if pixel <= LANE and not rest and shape[channels] < slots else None


def _with(shape: tuple[int, ...], position: int, extent: int) -> tuple[int, ...]:
    return (*shape[:position], extent, *shape[position + 1 :])


def _copy_pixels(shape: tuple[int, ...], channels: int, slots: int, target: View, source: View) -> list[Step]:
    """Takes each pixel as one element, so that the padding behind a row goes with that row."""
    views = (
        view._replace(itemsize=slots * view.itemsize).with_axis(channels, view.axes[channels]._replace(padding=0))
        for view in (target, source)
    )
    return move_steps(_with(shape, channels, 1), *views)


def from_pixel_rows(space: Space, scratch: Scratch) -> list[Step]:
    target, source, _ = space.views
    if not (found := _channels_in_pixels(source, space.shape)):
        return []
    channels, slots = found
    joined = scratch.dense(_with(space.shape, channels, slots), source.axes, source.itemsize)
    copies = _copy_pixels(space.shape, channels, slots, joined, source)
    if any(step.kernel != "copy" for step in copies):
        return []
    # The source may end with the last channel of a row's last pixel.
    unused = (slots - space.shape[channels]) * source.itemsize
    return [step._replace(element=step.element - unused) for step in copies] + move_steps(space.shape, target, joined)


def to_pixel_rows(space: Space, scratch: Scratch) -> list[Step]:
    target, source, _ = space.views
    if not (found := _channels_in_pixels(target, space.shape)):
        return []
    channels, slots = found
    padding = target.axes[channels].padding
    if space.shape[channels] + padding != slots:  # the rest of a pixel is not ours to write
        return []
    joined = scratch.dense(_with(space.shape, channels, slots), target.axes, target.itemsize)
    padded = joined.with_axis(channels, joined.axes[channels]._replace(padding=padding))
    return move_steps(space.shape, padded, source) + _copy_pixels(space.shape, channels, slots, target, joined)
