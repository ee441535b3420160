"""Enforces a catalog row's rules on a shape and a dtype."""

import math

from .._advice import option, phrase
from .._checks import Shape, either
from .._dtypes import DType, name_of
from .._errors import LayoutError
from .notation import channels_last, parse_order
from .rows import DLA_ROW_BYTES, ROWS, Row

_DLA_MOST_EXTENT = 8192
_DLA_MOST_BATCH = 4096


def checked_dla(dla: object) -> str | None:
    if dla is None:
        return None
    if isinstance(dla, str) and dla.lower() in DLA_ROW_BYTES:
        return dla.lower()
    raise LayoutError(f"dla is {dla!r}. Pass {either([*map(repr, DLA_ROW_BYTES), 'None'])}.")


def limits_extents(row: Row, dla: str | None) -> bool:
    """Whether the checks below look at more of a shape than its rank."""
    return bool(row.channels or row.is_matrix_of_words or dla or (row.dla and row.dla.always))


def check_structure(row: Row, shape: Shape, dtype: DType) -> None:
    """The rules without which the format has no meaning."""
    rank = len(row.axes)
    if len(shape) < rank or (len(shape) > rank and not row.leading_axes):
        fix = "Add axes of length 1" if len(shape) < rank else "Pass the logical shape, without blocks"
        raise LayoutError(
            f"{row.name} needs {'at least' if row.leading_axes else 'exactly'} {rank} axes ({', '.join(row.axes)}), "
            f"but the shape {shape} has {len(shape)}. {fix}, or pick another format."
        )
    if row.channels and (channels := shape[row.axes.index("C") - rank]) not in row.channels:
        fix = f"; for an array with its channels last, pass {option(axes=channels_last(len(shape)))}"
        raise LayoutError(
            f"{row.name} holds {either(map(str, row.channels))} channels, but the shape {shape} has C = {channels}. "
            f"Shapes are in the order (N, C, H, W){phrase(fix, pack=fix)}."
        )
    for letter, size in zip(row.axes, shape[-rank:], strict=True) if row.is_matrix_of_words else ():
        if size % (multiple := math.prod(term.size or 1 for term in parse_order(row.order) if term.letter == letter)):
            raise LayoutError(
                f"{row.name} has no padding, so {letter} must be a multiple of {multiple}, but the shape {shape} has "
                f"{size}. A weight's shape is (N outputs, K inputs), whatever the shape of the packed tensor."
            )


def check_dtype(row: Row, dtype: DType, dla: str | None, holder: str = "dtype", fix: str = "Pass {option}") -> None:
    on_dla = row.dla.dtypes if dla and row.dla else ()
    allowed = on_dla or row.dtypes
    if allowed and name_of(dtype) not in allowed:
        advice = fix.format(dtype=allowed[0], option=option(dtype=allowed[0]))
        raise LayoutError(
            f"{row.name} stores {either(allowed)}{' on DLA' if on_dla else ''}, but the "
            f"{holder} is {dtype}. {advice}, or {option(strict=False)}."
        )


def check_dla_limits(row: Row, shape: Shape, dla: str | None) -> None:
    if not (dla or (row.dla and row.dla.always)):
        return
    if row.dla is None:
        taken = either(other.name for other in ROWS if other.dla)
        raise LayoutError(
            f"DLA takes {taken}, but the format is {row.name}. Leave dla out, or pass {option(strict=False)}."
        )
    limits = (_DLA_MOST_EXTENT, _DLA_MOST_EXTENT, row.dla.most_channels)
    for letter, size, most in zip("WHC", reversed(shape), limits, strict=False):
        if not 1 <= size <= most:
            raise LayoutError(
                f"On DLA, {row.name} needs {letter} from 1 to {most}, but the shape {shape} has {size}. "
                f"Change the shape, or pass {option(strict=False)}."
            )
    if (batch := math.prod(shape[:-3])) > _DLA_MOST_BATCH:
        raise LayoutError(
            f"On DLA, the axes before C hold at most {_DLA_MOST_BATCH} items, but the shape {shape} has {batch}. "
            f"Split the batch, or pass {option(strict=False)}."
        )
