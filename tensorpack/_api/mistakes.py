"""Calls that could run, but are almost surely not what was meant. Each refusal says how to insist."""

import math
from collections.abc import Sequence

import numpy as np

from .._advice import option, phrase
from .._catalog.notation import Format
from .._catalog.rows import LINEAR
from .._checks import Shape
from .._dtypes import DType, integer_limits, name_of
from .._errors import LayoutError
from .conversion import Conversion, Floats

_SMALLEST_PICTURE = 16
_FEWEST_UNSATURATED = 64  # of uint8's 256 values
_FLOAT_LIMITS = {"float16": (-65504, 65504), "float8_e4m3fn": (-448, 448), "float4_e2m1fn": (-6, 6)}


def check_not_channels_last(shape: Shape, dtype: DType, format: Format) -> None:
    """For an array that comes with neither `axes` nor a `Layout`."""
    if len(shape) < 3 or shape[-1] not in (3, 4) or min(shape[-3:-1]) < _SMALLEST_PICTURE:
        return
    if dtype.type is np.uint8 and format != LINEAR:
        letters = ("NDHWC" if "D" in format._axes else "NHWC")[-len(shape) :]
        raise LayoutError(
            f"The uint8 array of shape {shape} looks like a picture with its channels last, but {format.name} would "
            f"take its last {len(format._axes)} axes as {', '.join(format._axes)}. Pass {option(axes=letters)}. "
            "If the array is in that order already, pass "
            + phrase("a Layout in place of the format.", "that shape as --shape.")
        )


def check_pixel_options(conversion: Conversion, values: Sequence[Floats | None]) -> None:
    """`values` are the checked options, in the order of `Options`."""
    if conversion.source.type is not np.uint8 or values[1] is not None:
        return
    means, stds, scales, zero_points = (None if value is None else value.ravel().tolist() for value in values[2:])
    if stds and max(map(abs, stds)) < 1:
        raise LayoutError(
            "Every std is below 1, as for pixels from 0 to 1, but uint8 pixels run from 0 to 255. "
            f"Multiply mean and std by 255, or pass {option(strict=False)} if they are meant as they stand."
        )
    if limits := integer_limits(conversion.target):
        least, most = limits[0] - 0.5, limits[1] + 0.5
    else:
        least, most = _FLOAT_LIMITS.get(name_of(conversion.target), (0, 0))
    if not most:
        return
    columns = means or [0], stds or [1], scales or [1], zero_points or [0]
    channels = max(map(len, columns))
    for mean, std, scale, zero_point in zip(*(each * (channels // len(each)) for each in columns), strict=True):
        # The pixel values that land on the two limits.
        low, high = mean + (least - zero_point) * std * scale, mean + (most - zero_point) * std * scale
        if std < 0:
            low, high = high, low
        kept = max(math.floor(min(high, 255)) - math.ceil(max(low, 0)) + 1, 0)
        if kept < _FEWEST_UNSATURATED:
            fix = f"If scale is for pixels from 0 to 1, pass {option(std=255)} too"
            if means or stds:
                fix = "If they are for pixels from 0 to 1, multiply mean and std (1 if left out) by 255"
            raise LayoutError(
                f"With these options, {256 - kept} of the 256 values of uint8 saturate in {conversion.target}: they "
                f"apply to pixels from 0 to 255. {fix}, or pass {option(strict=False)} if they are meant as they "
                "stand."
            )
