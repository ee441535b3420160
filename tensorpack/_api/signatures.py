"""The verbs' keyword arguments for a type checker, so that each overload need not list them again."""

from collections.abc import Sequence
from typing import TypeAlias, TypedDict, TypeVar

import numpy.typing as npt

from .._resize import Resize
from .blocks import Blocks

Out = TypeVar("Out")

# A scalar, or one value per channel.
Values: TypeAlias = float | Sequence[float] | npt.ArrayLike | None
Scale: TypeAlias = Values | Blocks
# (n, 4) whole numbers: x0, y0, x1, y1.
Boxes: TypeAlias = Sequence[Sequence[int]] | npt.ArrayLike | None


class _Keywords(TypedDict, total=False):
    dtype: object
    scale: Scale
    zero_point: Values
    channel_axis: int | None
    threads: int | None
    dla: str | None
    strict: bool


class PackKeywords(_Keywords, total=False):
    axes: str | None
    resize: Resize | None
    crops: Boxes
    mean: Values
    std: Values


class UnpackKeywords(_Keywords, total=False):
    axes: str | None
    region: object


class RepackKeywords(_Keywords, total=False):
    region: object
    resize: Resize | None
    crops: Boxes
    source_scale: Scale
    source_zero_point: Values
    mean: Values
    std: Values
