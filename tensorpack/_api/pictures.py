"""What `resize` takes for pictures: which axes of a layout or an array are which, and the boxes of `crops`."""

from typing import Any, NamedTuple

import numpy as np

from .._advice import option
from .._catalog.notation import Format
from .._catalog.rows import LINEAR
from .._checks import Shape, whole_number
from .._errors import LayoutError
from .._interop.arrays import Array, as_array
from .axes import checked_axes, logical_letters

CHANNELS = (1, 3, 4)


class PictureAxes(NamedTuple):
    """Of a logical shape, whose last two are H and W."""

    items: tuple[int, ...]  # those that count pictures
    channel: int | None


def picture_axes(format: Format, shape: Shape, role: str, channel_axis: object = None) -> PictureAxes:
    rank, own = len(shape), format._axes
    channel = rank - len(own) + own.index("C") if "C" in own else rank - 3 if rank > 2 else None
    if rank > 4 and not own:  # a clip may be N, C, D, H, W or have its channels before H
        likely = [axis for axis in (rank - 3, rank - 4) if shape[axis] in CHANNELS[1:]]
        if (named := whole_number(channel_axis)) is not None and named % rank < rank - 2:
            likely = [named % rank]
        if len(likely) > 1:
            raise LayoutError(f"Either of two axes of {shape} could be the channels. Pass {option('channel_axis')}.")
        channel = likely[0] if likely else rank - 4 if shape[-3] != 1 else channel
    if rank < 2 or (channel is not None and (channel >= rank - 2 or shape[channel] not in CHANNELS)):
        raise LayoutError(
            f"The {role} has the logical shape {shape}, but resizing needs (N, C, H, W) with 1, 3 or 4 channels. "
            'That order holds for a format with its channels last, such as "hwc", too.'
        )
    return PictureAxes(tuple(axis for axis in range(rank - 2) if axis != channel), channel)


def check_pixel_type(dtype: np.dtype[Any]) -> None:
    if dtype != np.uint8:
        raise LayoutError(
            f"The source is {dtype}, but resizing takes uint8 pixels, from 0 to 255. Pass the picture as it was "
            f"decoded, and normalise with {option('mean')} and {option('std')}."
        )


def is_list(value: object) -> bool:
    """Of pictures. One of numbers, or of lists, is not."""
    return isinstance(value, list | tuple) and not (value and isinstance(value[0], list | tuple | int | float))


class ArrayReader:
    """Views arrays of any size as pictures of C, H and W."""

    def __init__(self, axes: object, format: Format, channels: int, channel_from_end: int) -> None:
        self._named, self._channels, self._channel_from_end = checked_axes(axes), channels, channel_from_end
        if named := self._named:
            letters = logical_letters(named, LINEAR if "H" in named and "W" in named else format)
            if len(named) < 2 or "C" in letters[-2:]:
                raise LayoutError(f'axes is {named!r}, but a picture has H and W. Pass them too, as in "HWC".')
            letters = letters[:-2].replace("C", "") + "C" * ("C" in named) + letters[-2:]
            self._order = tuple(map(named.index, letters))

    def pictures(self, x: Any) -> list[Array]:
        if type(x) is not np.ndarray and is_list(x):
            return [picture for each in x for picture in self._views(as_array(each))]
        return self._views(as_array(x))

    def _views(self, array: Array) -> list[Array]:
        check_pixel_type(array.dtype)
        named, view = self._named, array
        if array.ndim < 2 or (named and len(named) != array.ndim):
            fix = f"axes is {named!r}. Pass one letter per axis" if named else "a picture has H and W"
            raise LayoutError(f"The array has shape {array.shape}, but {fix}.")
        if named:
            view = array.transpose(self._order)
        elif array.ndim >= self._channel_from_end > 3:
            view = np.moveaxis(array, -self._channel_from_end, -3)
        if view.ndim == 2 or (named and "C" not in named):
            view = view[..., None, :, :]
        if view.shape[-3] != self._channels:
            raise self._channels_error(array.shape, view.shape[-3])
        return [view] if view.ndim == 3 else [view[index] for index in np.ndindex(view.shape[:-3])]

    def _channels_error(self, shape: Shape, channels: int) -> LayoutError:
        fix = "Give both the same number"
        if not self._named and len(shape) in (3, 4) and shape[-1] in CHANNELS:
            fix = f"If its channels come last, pass {option(axes='NHWC'[-len(shape) :])}"
        elif (channels, self._channels) == (4, 3):
            fix = "To leave out alpha, pass the first three channels"
        return LayoutError(
            f"The array of shape {shape} has {channels} channel{'s' * (channels != 1)}, but the target has "
            f"{self._channels}. {fix}."
        )


def checked_crops(crops: Any, pictures: int) -> Array:
    """As int64 of (n, 4). The call itself clips them, and refuses an empty one."""
    if pictures != 1:
        raise LayoutError(f"crops are boxes on one picture, but the source has {pictures}. Make a call for each.")
    try:
        boxes = np.asarray(crops) if isinstance(crops, list | tuple) else as_array(crops)
    except ValueError as error:
        raise LayoutError(f"crops must be (n, 4) whole numbers: x0, y0, x1, y1. {error}") from None
    if boxes.shape in ((0,), (0, 4)):
        return np.empty((0, 4), np.int64)
    if boxes.ndim != 2 or boxes.shape[1] != 4:
        fix = "For one box, pass [box]" if boxes.shape == (4,) else "Leave out any scores and classes"
        raise LayoutError(f"crops has shape {boxes.shape}, but must be (n, 4): x0, y0, x1, y1. {fix}.")
    if boxes.dtype.kind not in "iu":
        raise LayoutError(
            f"crops is {boxes.dtype}, but boxes are whole numbers of pixels, and how floats are rounded changes the "
            "result. Round them as the model's training did, such as with boxes.astype(int)."
        )
    if boxes.dtype.type is np.uint64:
        boxes = boxes.clip(0, np.uint64(1 << 62))
    return np.require(boxes, np.int64, ["C", "A"])
