"""Why a comparison failed: the buffer may be right in another layout, or with its channels reversed."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._api.arguments import AnyLayout
from .._api.ports import stored_dtype
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import either
from .._errors import LayoutError
from .._image_formats import IMAGE_ROWS, STANDARDS
from .._interop.arrays import Array
from .differences import Closeness, compared_slabs
from .identify import USUAL_DTYPES, built_in_layouts
from .padding import raw_bytes


class Diagnosis(NamedTuple):
    text: str
    layout: AnyLayout | None  # the one that the buffer is in, if that is the cause


def _misses(data: Array, layout: AnyLayout, expected: Array, closeness: Closeness, most: int) -> int:
    """How many values are wrong in this layout. Counting stops once that is over `most`."""
    if layout.nbytes != data.size:
        return most + 1
    count = 0
    try:
        for slab in compared_slabs(data, layout, expected, closeness):
            if (count := count + int(np.count_nonzero(slab.wrong))) > most:
                break
    except LayoutError:  # a guess whose type cannot take the scale, or the expected values
        return most + 1
    return count


def _other_images(claimed: ImageLayout) -> Iterator[ImageLayout]:
    """With another format, or another colour standard."""
    options = claimed._options()
    pairs = [(claimed.format, name) for name in STANDARDS] + [(row, claimed._standard) for row in IMAGE_ROWS]
    for format, standard in pairs:
        options["standard"] = standard
        with contextlib.suppress(LayoutError):  # a pitch that this format cannot have
            if (guess := ImageLayout(format, *claimed.shape[2:], **options)).shape == claimed.shape:
                yield guess


def _guesses(array: Array, claimed: AnyLayout) -> Iterator[Sequence[AnyLayout]]:
    """In groups, likeliest first. Old engines broke today's dtype rules, so such layouts are tried too."""
    if isinstance(claimed, ImageLayout):
        yield list(_other_images(claimed))
    yield built_in_layouts(claimed.shape, [[claimed.dtype]])
    yield built_in_layouts(claimed.shape, [[claimed.dtype]], strict=False)
    if stored_dtype(array) is None:
        yield built_in_layouts(claimed.shape, USUAL_DTYPES)


def _best_layouts(
    array: Array, claimed: AnyLayout, expected: Array, closeness: Closeness, most: int
) -> tuple[int, list[AnyLayout]]:
    """The fewest misses of any other layout, and those that have them. A later group wins only by being better."""
    data, tried, fewest = raw_bytes(array), {claimed}, most + 1
    best: list[AnyLayout] = []
    for group in _guesses(array, claimed):
        guesses = [guess for guess in dict.fromkeys(group) if guess not in tried]
        tried.update(guesses)
        misses = {guess: _misses(data, guess, expected, closeness, fewest - 1) for guess in guesses}
        if (least := min(misses.values(), default=fewest)) < fewest:
            fewest, best = least, [guess for guess in guesses if misses[guess] == least]
        if not fewest:
            break
    return fewest, best


def _contrast(matching: list[AnyLayout], claimed: AnyLayout) -> str:
    actual = matching[0]
    if actual.dtype != claimed.dtype:
        names = [f"{layout.dtype} {layout.format.name}" for layout in (actual, claimed)]
    elif isinstance(actual, ImageLayout):
        names = [actual.format.name, claimed.format.name]
        if isinstance(claimed, ImageLayout) and actual.format == claimed.format:
            names = [actual._standard, claimed._standard]
    elif actual.format.name == claimed.format.name:
        names = [repr(actual), repr(claimed)]
    else:
        chip, c0 = actual._dla and f" for {actual._dla.title()}", getattr(actual.format, "_c0", None)
        names = [actual.format.name + (chip or (f" with C0 = {c0}" if c0 else "")), claimed.format.name]
    named = actual.format.name, claimed.format.name
    twins = dict.fromkeys(other.format.name for other in matching if other.format.name not in named)
    also = f" At this shape, it could also be {either(twins)}." if twins else ""
    return f"in another layout: this buffer is {names[0]}, not {names[1]}.{also}"


def _all_right_but(misses: int) -> str:
    return f"All values but {misses} are right" if misses else "Every value is right"


def diagnose(array: Array, claimed: AnyLayout, expected: Array, closeness: Closeness, wrong: int) -> Diagnosis | None:
    """`wrong` is the count of values to explain.

    A few may be wrong for other reasons, such as rounding. But in a sparse tensor, nearly all are right in any layout,
    so a cause must also explain most of them.
    """
    most = min(math.prod(claimed.shape) // 100 + 2, wrong // 4)
    fewest, layouts = _best_layouts(array, claimed, expected, closeness, most)
    axis = claimed._skeleton.letters.get("C") if isinstance(claimed, Layout) else 1
    if fewest and axis is not None:
        misses = _misses(raw_bytes(array), claimed, np.flip(expected, axis), closeness, fewest - 1)
        if misses < fewest:
            return Diagnosis(f"{_all_right_but(misses)} with the channels reversed, as BGR is to RGB.", None)
    return Diagnosis(f"{_all_right_but(fewest)} {_contrast(layouts, claimed)}", layouts[0]) if layouts else None
