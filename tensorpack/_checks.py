"""Small checks and wordings that several validators share."""

import operator
from collections.abc import Iterable
from typing import Any, TypeAlias

from ._errors import LayoutError

Shape: TypeAlias = tuple[int, ...]

# Sizes stay far enough below 2**63 that offsets in nibbles and sums of two sizes fit as well.
MAX_BYTES = 1 << 60
MAX_RANK = 32


def whole_number(value: Any) -> int | None:
    """`value` as an int, or None if it is no integer. A bool is none."""
    try:
        return None if isinstance(value, bool) else operator.index(value)
    except TypeError:
        return None


def round_up(number: int, multiple: int) -> int:
    return number + -number % multiple


def fits_with_leading_ones(shape: Shape, full: Shape) -> bool:
    return (1,) * (len(full) - len(shape)) + shape == full


def without_ones(shape: Iterable[int]) -> Shape:
    return tuple(size for size in shape if size != 1)


def is_strict(strict: object) -> bool:
    try:
        return bool(strict)
    except ValueError:
        raise LayoutError(f"strict is {strict!r}. Pass True or False.") from None


def checked_shape(shape: Any) -> Shape:
    if type(shape) is tuple and len(shape) <= MAX_RANK and {*map(type, shape)} == {int} and min(shape) >= 0:
        return shape
    try:
        sizes = [whole_number(size) for size in shape]
    except TypeError:
        sizes = [whole_number(shape)]
    checked = tuple(size for size in sizes if size is not None)
    if len(checked) < len(sizes) or isinstance(shape, str | bytes | set | dict):
        raise LayoutError(f"A shape is a sequence of whole numbers, such as (1, 3, 224, 224), but got {shape!r}.")
    if any(size < 0 for size in checked):
        raise LayoutError(
            f"Shape {checked} has a negative size. -1 marks a dynamic axis: pass the size that this tensor has, "
            "as context.get_tensor_shape gives it once the input shapes are set."
        )
    if len(checked) > MAX_RANK:
        raise LayoutError(f"A shape has at most {MAX_RANK} axes, but got {len(checked)}. Merge the leading ones.")
    return checked


def nearest(word: str, known: Iterable[str], most: int, cutoff: float) -> list[str]:
    import difflib  # only errors need it

    return difflib.get_close_matches(word, list(known), most, cutoff)


def either(words: Iterable[str]) -> str:
    """As in "a, b or c"."""
    *first, last = words
    return f"{', '.join(first)} or {last}" if first else last
