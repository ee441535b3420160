"""Validates the conversion options against the two types."""

from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

import numpy as np
import numpy.typing as npt

from .._advice import option, phrase
from .._checks import Shape, either
from .._dtypes import CONVERTIBLE, DType, integer_limits, is_quantized, name_of
from .._errors import LayoutError
from .._interop.arrays import Array, as_array
from .blocks import Blocks

Floats: TypeAlias = npt.NDArray[np.float32]


class Options(NamedTuple):
    """In the order in which they apply. `unpack`'s scale and zero point are the source's."""

    source_zero_point: object = None
    source_scale: object = None
    mean: object = None
    std: object = None
    scale: object = None
    zero_point: object = None


class Conversion(NamedTuple):
    verb: str
    source: DType
    target: DType
    shape: Shape
    channel_axis: int | None

    def word(self, field: str) -> str:
        """The option as the caller wrote it."""
        return field.removeprefix("source_") if self.verb == "unpack" else field


def check_types(verb: str, source: DType, target: DType, has_options: bool) -> None:
    """What holds whichever options there are."""
    if source == target and not has_options:
        return
    for dtype in (source, target):
        if name_of(dtype) not in CONVERTIBLE:
            raise LayoutError(f"{dtype} can be moved, but not converted. Conversions take {either(CONVERTIBLE)}.")
    from_floats = integer_limits(source) is None and source != np.bool_
    if verb == "unpack" and (has_options or from_floats) and integer_limits(target):
        raise LayoutError(
            f"unpack gives floats {'with a scale' if has_options else f'from {source}'}, but dtype is {target}. "
            'Pass dtype="float32", or quantize with repack(buffer, layout, "linear", dtype=..., scale=...).'
        )
    if from_floats and integer_limits(target) and not has_options:
        raise _needs_scale(f"from {source}", source, target)


def _needs_scale(cause: str, source: DType, target: DType) -> LayoutError:
    rounding = f"or {option(scale=1)} to just round"
    if source.itemsize > 4 or (source.itemsize == 4 and integer_limits(source)):
        rounding = (
            f"which computes in float32, with fewer digits than {source}. To just round, do it in NumPy first: "
            f'np.rint(x).astype("{target}")'
        )
    return LayoutError(
        f"The {target} result {cause} needs scale, the size of one integer step. Pass {option('scale')}, {rounding}."
    )


def _check_presence(conversion: Conversion, given: Mapping[str, object]) -> None:
    verb, source, target, _, _ = conversion
    for prefix, dtype in (("source_", source), ("", target)):
        scale, zero_point = conversion.word(f"{prefix}scale"), conversion.word(f"{prefix}zero_point")
        if f"{prefix}zero_point" in given and f"{prefix}scale" not in given:
            raise LayoutError(f"{zero_point} needs its scale. Pass {option(scale)} too.")
        if f"{prefix}scale" in given and not is_quantized(dtype):
            fix = "Leave it out" if prefix else f"To multiply by 1/255, pass {option(std=255)} instead"
            raise LayoutError(
                f"{scale} is the quantization step of packed integer, FP8 or FP4 data, but that side is {dtype}. {fix}."
            )
    if integer_limits(target) and "scale" not in given:
        raise _needs_scale(f"with {either(given)}", source, target)
    holds_steps = name_of(source) in ("int8", "int4", "uint4", "float8_e4m3fn", "float4_e2m1fn")
    if verb == "repack" and holds_steps and "scale" in given and "source_scale" not in given:
        raise LayoutError(
            f"Requantizing {source} needs the scale that it was quantized with. "
            f"Pass {option('source_scale')}, or {option(source_scale=1)} if it holds plain numbers."
        )


def plain_numbers(value: object) -> Array:
    return np.asarray(value) if isinstance(value, int | float | list | tuple | range | str) else as_array(value)


def as_plain(value: object) -> object:
    """As an array if it can be one. If not, checking it will say why."""
    try:
        return None if value is None else plain_numbers(value)
    except ValueError:
        return value


def _numbers(name: str, value: object, conversion: Conversion) -> Array:
    if isinstance(value, Blocks):
        raise LayoutError(f"{name} must be a number, or one number per channel. Only a scale can be BlockScales.")
    try:
        numbers = plain_numbers(value)
    except LayoutError as error:
        raise LayoutError(f"{name} must be a number, or one number per channel. {error}") from None
    except ValueError:
        numbers = np.empty(0, object)
    if name_of(numbers.dtype) not in (*CONVERTIBLE[1:], np.dtype(np.longdouble).name):
        raise LayoutError(f"{name} is {value!r}. Pass a number, or one number per channel.")
    if numbers.ndim > 1:
        blocks = phrase("; for one per block, BlockScales(values, block)") if name.endswith("scale") else ""
        raise LayoutError(
            f"{name} has shape {numbers.shape}. Pass a number, or a flat sequence with one per channel{blocks}."
        )
    if numbers.ndim and conversion.channel_axis is None:
        raise LayoutError(
            f"{name} has a value per channel, but it is not clear which axis of {conversion.shape} those run along. "
            f"Pass {option('channel_axis')}; weights are usually scaled along axis 0."
        )
    if numbers.ndim and len(numbers) != (channels := conversion.shape[conversion.channel_axis or 0]):
        raise LayoutError(
            f"{name} has {len(numbers)} values, but there are {channels} channels: axis {conversion.channel_axis} of "
            f"{conversion.shape}, counted after any region. Pass one value or {channels}, or set "
            f"{phrase('axes or channel_axis', '--channel-axis', pack='--axes or --channel-axis')}."
        )
    return numbers


def _checked_values(field: str, value: object, conversion: Conversion) -> Floats:
    name = conversion.word(field)
    numbers = _numbers(name, value, conversion)
    with np.errstate(all="ignore"):
        floats = numbers.astype(np.float32)

    def require(holds: npt.ArrayLike, rule: str) -> None:
        if not np.all(holds):
            at = int(np.argmin(holds))
            raise LayoutError(f"{name}{f'[{at}]' if numbers.ndim else ''} is {numbers.flat[at]}, but must be {rule}.")

    require(np.isfinite(floats), "finite as a float32")
    if field == "std":
        require(floats != 0, "other than zero as a float32, since it divides")
    elif field.endswith("scale"):
        require(floats > 0, "positive as a float32")
    elif field.endswith("zero_point"):
        dtype = conversion.source if field.startswith("source") else conversion.target
        least, most = integer_limits(dtype) or (0, 0)
        exact = numbers.ravel().tolist()
        rule = (
            f"a whole number from {least} to {most} for {dtype}" if most else f"0: only integers have one, not {dtype}"
        )
        require([number % 1 == 0 and least <= number <= most for number in exact], rule)
        floats += 0  # a whole number has no negative zero
    return floats


def checked_options(conversion: Conversion, options: Options) -> list[Floats | None]:
    """None for an option that is missing, and for block scales, which have tables of their own."""
    given = {field: value for field, value in options._asdict().items() if value is not None}
    _check_presence(conversion, given)
    plain = {name: value for name, value in given.items() if not isinstance(value, Blocks) or "scale" not in name}
    return [_checked_values(name, plain[name], conversion) if name in plain else None for name in options._fields]


def with_zero_points_in_blocks(options: Options) -> Options:
    """A zero point beside block scales is that of every block."""
    for prefix in ("source_", ""):
        blocks, zero_point = getattr(options, f"{prefix}scale"), getattr(options, f"{prefix}zero_point")
        if isinstance(blocks, Blocks) and zero_point is not None:
            if blocks.zero_point is not None:
                raise LayoutError("There is a zero point in the BlockScales, and another beside them. Leave one out.")
            blocks = Blocks(blocks.values, blocks.block, global_scale=blocks.global_scale, zero_point=zero_point)
            options = options._replace(**{f"{prefix}scale": blocks, f"{prefix}zero_point": None})
    return options


def required_range(source: DType, target: DType) -> tuple[int, int] | None:
    """The values that an exact conversion between integers allows, if the source can hold others."""
    have, room = integer_limits(source), integer_limits(target)
    if have is None or room is None or (room[0] <= have[0] and have[1] <= room[1]):
        return None
    return max(have[0], room[0]), min(have[1], room[1])
