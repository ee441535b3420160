"""The options that speak of axes: `axes`, `region` and `channel_axis`."""

import functools
from collections.abc import Iterable
from typing import Any, NoReturn

from .._catalog.notation import VENDOR_ORDER, Format
from .._catalog.rows import LINEAR, row_of
from .._checks import Shape, whole_number
from .._errors import LayoutError
from .._native.region import locate
from .sides import Window


def checked_axes(axes: object) -> str | None:
    if axes is None:
        return None
    if not (isinstance(axes, str) and axes.isascii() and axes.isalpha()) or len(set(axes.upper())) < len(axes):
        raise LayoutError(f'axes is {axes!r}. Pass one distinct letter per axis of the array, such as "HWC".')
    return axes.upper()


def logical_letters(axes: str, format: Format) -> str:
    """The letters of `axes` in logical order: the format's own last, and any others before them."""
    own = format._axes
    if unknown := [letter for letter in axes if letter not in own + VENDOR_ORDER]:
        known = ", ".join(dict.fromkeys(own + VENDOR_ORDER))
        raise LayoutError(f"axes is {axes!r}, but {format.name} has no axis {unknown[0]}. Use {known}.")
    letters = "".join(letter for letter in VENDOR_ORDER if letter in axes and letter not in own)
    letters += "".join(letter for letter in own if letter in axes)
    if not (letters.endswith(own) or own.endswith(letters)):
        missing = ", ".join(letter for letter in own if letter not in axes)
        raise LayoutError(f"axes is {axes!r}, which lacks {missing} of {format.name}'s {own}. Add it to the array.")
    return letters


def _overrun(part: slice, axis: int, shape: Shape) -> LayoutError:
    text = ":".join("" if end is None else str(end) for end in (part.start, part.stop))
    return LayoutError(
        f"region's slices start at the first axis of the logical shape {shape}, so {text} runs past the end of axis "
        f"{axis}, of length {shape[axis]}. For the last axes, such as H and W, put ... first, "
        "as in np.s_[..., :2, :4]. If the first axes are meant, put ... last."
    )


def checked_region(region: object, shape: Shape) -> tuple[Window, Shape]:
    """The window, and its origin."""
    return locate(region, shape) or _refuse_region(region, shape)


def _refuse_region(region: object, shape: Shape) -> NoReturn:
    parts: list[Any] = list(region) if isinstance(region, tuple | list) else [region]
    dots = [position for position, part in enumerate(parts) if part is Ellipsis]
    if dots:
        del parts[dots[0]]
    if len(parts) > len(shape):
        raise LayoutError(f"region has {len(parts)} slices, but the shape {shape} has {len(shape)} axes.")
    for part in parts:
        if not isinstance(part, slice):
            index = whole_number(part)
            fix = "Write it with np.s_" if index is None else f"For one item, write {index}:{index + 1 or ''}"
            raise LayoutError(f"region holds {part!r}, but it takes one slice per axis, as in np.s_[:, :3]. {fix}.")
        try:
            part.indices(0)
        except (TypeError, ValueError) as error:
            raise LayoutError(f"region holds {part!r}: {error}.") from None
    axis = next(axis for axis, part in enumerate(parts) if locate([*[slice(None)] * axis, part], shape) is None)
    raise _overrun(parts[axis], axis, shape)


def find_channel_axis(channel_axis: object, rank: int, letters: str | None, formats: Iterable[Format]) -> int | None:
    """The axis that per-channel values run along, or None if only the caller can say."""
    if channel_axis is not None:
        axis = whole_number(channel_axis)
        if axis is None or not -rank <= axis < rank:
            raise LayoutError(f"channel_axis is {channel_axis!r}. Pass an index into the {rank} logical axes.")
        return axis % rank
    return _usual_channel_axis(rank, letters, *formats)


@functools.lru_cache(maxsize=256)
def _usual_channel_axis(rank: int, letters: str | None, *formats: Format) -> int | None:
    rows = [row_of(format) for format in formats if format != LINEAR]
    if not all(row.channel_letter for row in rows):
        return None
    if letters and "C" in letters:
        return rank - len(letters) + letters.index("C")
    if not rows:
        return rank - 3 if rank in (3, 4) and not letters else None
    found = {rank - len(row.axes) + row.axes.index("C") if "C" in row.axes else None for row in rows}
    return found.pop() if len(found) == 1 else None
