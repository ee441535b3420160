"""What the arguments of each verb mean: from them to a `Recipe`. This runs only when the cache misses."""

from typing import Any, TypeAlias

from .._advice import option
from .._catalog import rules
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._catalog.notation import Format, channels_last
from .._catalog.rows import resolve_format, row_of
from .._checks import Shape, checked_shape, fits_with_leading_ones, is_strict
from .._dtypes import DType, check_storable, native, resolve_dtype
from .._errors import LayoutError
from .._interop.arrays import Array
from .._native.description import C, Source, Target
from .axes import checked_axes, find_channel_axis, logical_letters
from .image_sides import gives_luma, image_source, image_target, luma_source, shares_components, without_mixes
from .mistakes import check_not_channels_last
from .ports import check_distinct_elements, stored_dtype
from .recipe import Recipe
from .sides import Geometry, Window, contiguous, packed_source, packed_target, plain_source, plain_target

AnyLayout: TypeAlias = Layout | ImageLayout
Planes: TypeAlias = tuple[Geometry, ...] | None

LAYOUTS = (Layout, ImageLayout)
_IMAGE_AXES = Format("NCHW")


def format_of(spec: object) -> Format:
    """What names the axes."""
    if isinstance(spec, ImageLayout):
        return _IMAGE_AXES
    return spec.format if isinstance(spec, Layout) else resolve_format(spec)


def source_of(layout: AnyLayout, window: Window | None, planes: Planes, to: object = None) -> Source:
    """The target, `to`, matters only if it is a grey image."""
    if not isinstance(layout, ImageLayout):
        return packed_source(layout, window)
    is_luma = isinstance(to, ImageLayout) and gives_luma(layout.format, to.format, window)
    return (luma_source if is_luma else image_source)(layout, window, planes)


def target_of(layout: AnyLayout) -> Target:
    return image_target(layout) if isinstance(layout, ImageLayout) else packed_target(layout)


def chip_of(layout: object) -> object:
    """Equal layouts may name different chips, which matters only to a `dla` argument."""
    return getattr(layout, "_dla", None)


def _check_dla_agrees(layout: AnyLayout, dla: object) -> None:
    chip = rules.checked_dla(dla)
    if chip is None:
        return
    if isinstance(layout, ImageLayout):
        raise LayoutError(f"dla is {dla!r}, which means nothing for {layout!r}. Leave dla out.")
    if chip == layout._dla:
        return
    options = {**layout._options(), "dla": chip}
    if layout._dla or Layout(layout.format, layout.shape, layout.dtype, **options) != layout:
        raise LayoutError(f"dla is {dla!r}, which contradicts {layout!r}. Leave dla out, or pass it to the Layout.")


def target_layout(
    to: object, shape: Shape, source: DType, dtype: object, dla: Any, strict: bool, has_options: bool
) -> AnyLayout:
    wanted = None if dtype is None else resolve_dtype(dtype)
    if isinstance(to, LAYOUTS):
        if wanted is not None and wanted != to.dtype:
            raise LayoutError(f"dtype is {wanted}, which contradicts {to!r}. Leave dtype out, or change the Layout.")
        _check_dla_agrees(to, dla)
        return to
    if wanted is None and has_options:
        raise LayoutError(
            "With mean, std or a scale, the type of the result must be given. "
            'Pass dtype=, such as "float16" or "int8", or a Layout.'
        )
    format = resolve_format(to)
    try:
        return Layout(format, shape, source if wanted is None else wanted, dla=dla, strict=strict)
    except LayoutError as error:
        refusal = error
    if wanted is None and is_strict(strict):  # the type is the array's, which calls for other advice
        rules.check_structure(row_of(format), shape, source)
        rules.check_dtype(row_of(format), source, rules.checked_dla(dla), "array", "Pass {option} to convert")
    raise refusal


def logical_order(shape: Shape, dtype: DType, to: object, format: Format, axes: object) -> tuple[str | None, list[int]]:
    """The letters of an array's axes in logical order, if they are named, and the axes themselves in that order."""
    if named := checked_axes(axes):
        if len(named) != len(shape):
            raise LayoutError(f"axes is {named!r}, but the array has shape {shape}. Pass one letter per axis.")
        letters = logical_letters(named, format)
        return letters, [named.index(letter) for letter in letters]
    if not isinstance(to, LAYOUTS):
        check_not_channels_last(shape, dtype, format)
    return None, list(range(len(shape)))


def pack_recipe(
    array: Geometry, to: object, axes: object, dtype: object, channel_axis: object, dla: object, strict: bool,
    has_options: bool,
) -> Recipe:  # fmt: skip
    check_storable(array.dtype)
    format = format_of(to)
    letters, order = logical_order(array.shape, array.dtype, to, format, axes)
    shape = tuple(map(array.shape.__getitem__, order))
    layout = target_layout(to, shape, native(array.dtype), dtype, dla, strict, has_options)
    if not fits_with_leading_ones(shape, layout.shape):
        given = f"{array.shape}, or {shape} in logical order" if letters else array.shape
        fix = f"If only the order differs, name the array's, as in {option(axes=channels_last(len(shape)))}"
        if letters and fits_with_leading_ones((*shape[:-2], *shape[:-3:-1]), layout.shape):
            fix = "Its height and width are swapped: a layout takes the height first"
        raise LayoutError(f"The array has shape {given}, but the layout has {layout.shape}. {fix}.")
    rank = len(layout.shape)
    first = rank - len(order)
    places = [first + order.index(axis) for axis in range(len(order))] if letters else range(first, rank)
    source, target = plain_source(array, places, layout.shape), target_of(layout)
    return Recipe("pack", source, target, find_channel_axis(channel_axis, rank, letters, [format]), has_options, strict)


def source_layout(buffer: Array | None, source: object, shape: Any, dla: Any, strict: bool) -> AnyLayout:
    if isinstance(source, LAYOUTS):
        if shape is not None and checked_shape(shape) != source.shape:
            raise LayoutError(f"shape is {shape}, which contradicts {source!r}. Leave shape out.")
        _check_dla_agrees(source, dla)
        return source
    format = resolve_format(source)
    if shape is None:
        raise LayoutError(
            f"A packed buffer does not tell its logical shape. Pass it, as in unpack(buffer, {format.name!r}, "
            "(1, 3, 224, 224)), or pass a Layout."
        )
    assert buffer is not None
    if stored_dtype(buffer) is None:
        raise LayoutError(
            f"Raw bytes carry no type. Pass Layout({format.name!r}, {shape}, dtype) in place of the format and shape."
        )
    try:
        return Layout(format, shape, buffer.dtype, dla=dla, strict=strict)
    except LayoutError as error:
        refusal = error
    if is_strict(strict):  # the type is the buffer's, which calls for other advice
        fix = 'If it holds the bytes of {dtype}, pass a Layout of that type and buffer.view("uint8")'
        rules.check_dtype(row_of(format), buffer.dtype, rules.checked_dla(dla), "buffer", fix)
    raise refusal


def _result_geometry(shape: Shape, dtype: DType, out: Array | None) -> Geometry:
    if out is None:
        return contiguous(shape, native(dtype))
    if not fits_with_leading_ones(out.shape, shape):
        raise LayoutError(f"out has shape {out.shape}, but the result has {shape}. Pass an array of that shape.")
    if native(out.dtype) != native(dtype):
        raise LayoutError(
            f'out has dtype {out.dtype}, but the result is {dtype}. To convert, pass dtype="{out.dtype}".'
        )
    check_distinct_elements(out)
    return Geometry(out.shape, out.strides, out.dtype)


def unpack_recipe(
    buffer: Array | None, out: Array | None, source: object, shape: object, axes: object, window: Window | None,
    dtype: object, channel_axis: object, dla: object, strict: bool, has_options: bool, planes: Planes = None,
) -> Recipe:  # fmt: skip
    layout = source_layout(buffer, source, shape, dla, strict)
    packed = source_of(layout, window, planes)
    format = format_of(layout)
    rank, letters = len(packed.shape), None
    places = list(range(rank))  # the logical axis of each of the result's
    if named := checked_axes(axes):
        letters = logical_letters(named, format)
        if len(named) > rank or not fits_with_leading_ones(packed.shape[rank - len(named) :], packed.shape):
            raise LayoutError(
                f"axes is {named!r}, but the shape is {packed.shape}. Pass one letter per axis; "
                "only leading axes of length 1 may be left out."
            )
        places = [rank - len(named) + letters.index(letter) for letter in named]
    wanted = resolve_dtype(dtype if dtype is not None else "float32" if has_options else layout.dtype)
    result = _result_geometry(tuple(map(packed.shape.__getitem__, places)), wanted, out)

    target = plain_target(result, places[len(places) - len(result.shape) :])
    return Recipe(
        "unpack", packed, target, find_channel_axis(channel_axis, rank, letters, [format]), has_options, strict
    )


def checked_source(source: object) -> AnyLayout:
    if isinstance(source, LAYOUTS):
        return source
    raise LayoutError(f"repack needs a Layout as its source, but got {source!r}. Pass Layout(format, shape, dtype).")


def repack_recipe(
    source: object, to: object, window: Window | None, dtype: object, channel_axis: object, dla: object, strict: bool,
    has_options: bool, planes: Planes = None,
) -> Recipe:  # fmt: skip
    source = checked_source(source)
    packed = source_of(source, window, planes, to)
    layout = target_layout(to, packed.shape, source.dtype, dtype, dla, strict, has_options)
    if layout.shape != packed.shape:
        raise LayoutError(
            f"The source has shape {packed.shape}{'' if window is None else ' in the region'}, but the destination has "
            f"{layout.shape}. Give both one logical shape, or pick a part with region=."
        )
    axis = find_channel_axis(channel_axis, len(packed.shape), None, [format_of(source), format_of(layout)])
    target = target_of(layout)
    # All three channels are there, so a region can only keep their order or reverse it.
    if not has_options and shares_components(source, layout) and (window is None or window[1][C] == 1):
        packed, target = without_mixes(packed, target)
    return Recipe("repack", packed, target, axis, has_options, strict)
