"""Why a comparison failed: the buffer may be right in another layout, or with its channels reversed."""

import math
from typing import NamedTuple

import numpy as np

from .._api.ports import stored_dtype
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout, axis_letters
from .._checks import either
from .._errors import LayoutError
from .._interop.arrays import Array
from .differences import Closeness, compared_slabs
from .identify import USUAL_DTYPES, built_in_layouts
from .padding import raw_bytes


class Diagnosis(NamedTuple):
    text: str
    layout: Layout | None  # the one that the buffer is in, if that is the cause


def _misses(data: Array, layout: Layout | ImageLayout, expected: Array, closeness: Closeness, most: int) -> int:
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


def _best_layouts(
    array: Array, claimed: Layout | ImageLayout, expected: Array, closeness: Closeness, most: int
) -> tuple[int, list[Layout]]:
    """The fewest misses of any other layout, and those that have them.

    Old engines broke today's dtype rules, so such layouts are tried too, but win only by being better.
    """
    own, any_type = [[claimed.dtype]], USUAL_DTYPES if stored_dtype(array) is None else ()
    data, tried, fewest = raw_bytes(array), {claimed}, most + 1
    best: list[Layout] = []
    for dtypes, strict in ((own, True), (own, False), (any_type, True)):
        guesses = [guess for guess in built_in_layouts(claimed.shape, dtypes, strict=strict) if guess not in tried]
        tried.update(guesses)
        misses = {guess: _misses(data, guess, expected, closeness, fewest - 1) for guess in guesses}
        if (least := min(misses.values(), default=fewest)) < fewest:
            fewest, best = least, [guess for guess in guesses if misses[guess] == least]
        if not fewest:
            break
    return fewest, best


def _contrast(matching: list[Layout], claimed: Layout | ImageLayout) -> str:
    actual = matching[0]
    if actual.dtype != claimed.dtype:
        names = [f"{layout.dtype} {layout.format.name}" for layout in (actual, claimed)]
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


def diagnose(
    array: Array, claimed: Layout | ImageLayout, expected: Array, closeness: Closeness, wrong: int
) -> Diagnosis | None:
    """`wrong` is the count of values to explain.

    A few may be wrong for other reasons, such as rounding. But in a sparse tensor, nearly all are right in any layout,
    so a cause must also explain most of them.
    """
    most = min(math.prod(claimed.shape) // 100 + 2, wrong // 4)
    fewest, layouts = _best_layouts(array, claimed, expected, closeness, most)
    axis = axis_letters(claimed.format, expected.ndim).get("C") if isinstance(claimed, Layout) else 1
    if fewest and axis is not None:
        misses = _misses(raw_bytes(array), claimed, np.flip(expected, axis), closeness, fewest - 1)
        if misses < fewest:
            return Diagnosis(f"{_all_right_but(misses)} with the channels reversed, as BGR is to RGB.", None)
    return Diagnosis(f"{_all_right_but(fewest)} {_contrast(layouts, claimed)}", layouts[0]) if layouts else None
