"""`Resize`: which library's filter scales a picture, and how the picture is fitted to the target."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from ._advice import option, phrase
from ._checks import either, whole_number
from ._errors import LayoutError
from ._interop.arrays import as_array
from ._native.description import FILTERS, FITS, MOST_PIXELS, MOST_SCALED_PIXELS, Fit
from ._native.resample.call import place

_USERS = {
    "opencv-linear": "Ultralytics, YOLOX, PaddleOCR",
    "pillow-bilinear": "torchvision's presets",
    "pillow-bicubic": "timm",
    "torch-bilinear": "Hugging Face's processors, with resample 2",
    "torch-bicubic": "the same, with resample 3",
}


def _checked_filter(filter: object) -> str:
    name = filter.strip().lower() if isinstance(filter, str) else None
    if name in FILTERS:
        return name
    is_bare = name and any(known.endswith(name) for known in FILTERS)
    cause = "which each library does in its own way" if is_bare else "which is unknown"
    choices = (f'"{known}" ({_USERS[known]})' if known in _USERS else f'"{known}"' for known in FILTERS)
    raise LayoutError(
        f"filter is {filter!r}, {cause}. Pass the one that the model was trained with: {either(choices)}."
    )


def _whole_numbers(values: Any, count: int) -> tuple[int, ...] | None:
    is_ordered = isinstance(values, Iterable) and not isinstance(values, str | bytes | set | dict)
    numbers = [whole_number(value) for value in values] if is_ordered and getattr(values, "ndim", 1) != 0 else []
    whole = tuple(number for number in numbers if number is not None)
    return whole if len(whole) == len(numbers) == count else None


def _checked_fit(fit: object) -> Fit:
    if isinstance(fit, str) and fit.strip().lower() in FITS:
        return fit.strip().lower()
    numbers = _whole_numbers(fit, 4)
    if numbers is None:
        place = phrase("four whole numbers (height, width, top, left)", "WxH+LEFT+TOP")
        choices = either([*(f'"{name}"' for name in FITS), place])
        raise LayoutError(f"fit is {fit!r}. Pass {choices}.")
    if min(numbers[:2]) < 1 or max(map(abs, numbers)) > MOST_SCALED_PIXELS:
        raise LayoutError(
            f"fit is {fit!r}, as (height, width, top, left). The sizes must be at least 1, and no number beyond "
            f"{MOST_SCALED_PIXELS:,}."
        )
    return numbers


def _checked_short_side(short_side: object, fit: Fit) -> int | None:
    if short_side is None:
        return None
    number = whole_number(short_side)
    if number is None or not 1 <= number <= MOST_PIXELS:
        raise LayoutError(f"short_side is {short_side!r}. Pass a whole number of pixels from 1 to {MOST_PIXELS:,}.")
    if fit not in ("crop", "crop-floor"):
        raise LayoutError(
            f"short_side is {number}, which means nothing for the fit {fit!r}. "
            f"Pass {option(fit='crop')} or {option(fit='crop-floor')}, or leave it out."
        )
    return number


def _checked_fill(fill: Any) -> int | tuple[int, ...] | None:
    if fill is None:
        return None
    try:
        values = np.asarray(fill)
    except ValueError:
        values = np.empty(0)
    if values.dtype.kind in "iuf" and values.shape in ((), (1,), (3,), (4,)):
        levels = values.ravel().tolist()
        if all(0 <= level <= 255 and level % 1 == 0 for level in levels):
            return tuple(map(int, levels)) if len(levels) > 1 else int(levels[0])
    raise LayoutError(
        f"fill is {fill!r}. Pass a pixel value, which is a whole number from 0 to 255, or one for each channel. "
        f"For a border that is 0 after mean and std, pass {option(fill=None)}."
    )


def _checked_size(name: str, size: object) -> tuple[int, ...]:
    sides = _whole_numbers(size, 2)
    if sides is None or not 1 <= min(sides) <= max(sides) <= MOST_PIXELS:
        raise LayoutError(
            f"{name} is {size!r}. Pass (height, width), such as frame.shape[:2], each from 1 to {MOST_PIXELS:,}."
        )
    return sides


@dataclasses.dataclass(frozen=True)
class Placement:
    """The size of the scaled picture, and where its corner lies in the target. It may stick out."""

    height: int
    width: int
    top: int
    left: int
    _source: tuple[int, ...] = dataclasses.field(repr=False)

    def to_source(self, boxes: npt.ArrayLike) -> npt.NDArray[np.float32]:
        """Maps (..., 4) boxes of x0, y0, x1, y1 from the target to the source, and clips them to it."""
        try:
            corners = np.asarray(boxes if isinstance(boxes, Sequence) else as_array(boxes), np.float64)
        except (TypeError, ValueError) as error:
            raise LayoutError(f"boxes must be numbers of shape (..., 4): x0, y0, x1, y1. {error}") from None
        if corners.shape == (0,):
            corners = corners.reshape(0, 4)
        if corners.shape[-1:] != (4,):
            raise LayoutError(
                f"boxes has shape {corners.shape}. Pass (..., 4): x0, y0, x1, y1, without scores or classes."
            )
        sides = self._source[::-1] * 2
        moved = (corners - (self.left, self.top) * 2) * sides / ((self.width, self.height) * 2)
        return np.asarray(moved.clip(0, sides), np.float32)


@dataclasses.dataclass(frozen=True, init=False)
class Resize:
    """How `pack`, `repack` and `plan` bring a picture to the target's size. Immutable, hashable and picklable.

    `filter` names a library and its filter, such as "opencv-linear" or "pillow-bicubic", and gives that library's
    very bytes. `fit` is "stretch", "letterbox", "letterbox-corner", "crop", "crop-floor", "text-line", "pad" or
    (height, width, top, left). `fill` is the border's pixel value; with None, the border is 0 after `mean` and `std`.

        >>> Resize("opencv-linear", fit="letterbox", fill=114).placement((1080, 1920), (640, 640))
        Placement(height=360, width=640, top=140, left=0)
    """

    filter: str
    fit: Fit
    short_side: int | None
    fill: int | tuple[int, ...] | None

    def __init__(
        self,
        filter: str,
        *,
        fit: str | Sequence[int] = "stretch",
        short_side: int | None = None,
        fill: int | Sequence[int] | None = 0,
    ) -> None:
        name, rule = _checked_filter(filter), _checked_fit(fit)
        vars(self).update(
            filter=name, fit=rule, short_side=_checked_short_side(short_side, rule), fill=_checked_fill(fill)
        )

    def placement(self, source_size: Sequence[int], target_size: Sequence[int]) -> Placement:
        """Where a picture lands in a target. Both sizes are (height, width)."""
        source, target = _checked_size("source_size", source_size), _checked_size("target_size", target_size)
        return Placement(*place(source, target, self.fit, self.short_side), source)
