"""The three verbs. Each looks its arguments up in the cache, and validates them only when they are new."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, overload

from numpy import ndarray  # a small call would notice the lookup in `np`

from .._cache import recipes, remember
from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._interop.arrays import Array, as_array
from .._native.fingerprint import fingerprint
from .._native.region import locate
from .._resize import Resize
from .arguments import LAYOUTS, chip_of, pack_recipe, repack_recipe, source_layout, unpack_recipe
from .axes import checked_region
from .batches import pack_list
from .image_ports import image_buffer
from .pictures import is_list
from .resizing import decoder_for, resizer_for
from .sides import Geometry
from .signatures import Boxes, Out, PackKeywords, RepackKeywords, Scale, UnpackKeywords, Values

if TYPE_CHECKING:
    from typing_extensions import Unpack  # type checkers bring it with them


@overload
def pack(x: Any, to: object, *, out: None = None, **options: Unpack[PackKeywords]) -> Array: ...
@overload
def pack(x: Any, to: object, *, out: Out, **options: Unpack[PackKeywords]) -> Out: ...
def pack(
    x: Any,
    to: object,
    *,
    axes: str | None = None,
    resize: Resize | None = None,
    crops: Boxes = None,
    dtype: object = None,
    mean: Values = None,
    std: Values = None,
    scale: Scale = None,
    zero_point: Values = None,
    channel_axis: int | None = None,
    out: Any = None,
    threads: int | None = None,
    dla: str | None = None,
    strict: bool = True,
) -> Any:
    """Packs a plain array into a format or a `Layout`, zeroing the padding. Returns a new array, or `out`.

    With options, it stores `(x - mean) / std / scale`, rounded, plus `zero_point`, as `dtype`. A list fills a
    batch in order. With `resize`, pictures of any size, or the `crops` of one, are first brought to the layout's.

        >>> pack(np.ones((1, 70, 8, 8), "int8"), "chw32").shape
        (1, 3, 8, 8, 32)
        >>> frame = np.zeros((480, 640, 3), "uint8")
        >>> pack(frame[..., ::-1], "dla_hwc4", axes="HWC", dtype="float16", std=255).shape
        (480, 640, 4)
    """
    converts = not (mean is None and std is None and scale is None and zero_point is None)
    if not (resize is None and crops is None):
        resizer = resizer_for("pack", to, resize, axes, dtype, channel_axis, dla, strict, converts)
        return resizer.run(resizer.arrays.pictures(x), crops, (None, None, mean, std, scale, zero_point), out, threads)
    if type(x) is not ndarray:
        if is_list(x):
            values = {"mean": mean, "std": std, "scale": scale, "zero_point": zero_point}
            return pack_list(pack, x, to, axes, dtype, values, channel_axis, out, threads, dla, strict)
        x = as_array(x)
    arguments = to, axes, dtype, channel_axis, dla, strict, converts
    key = fingerprint(x, "pack", arguments, None if dla is None else chip_of(to))
    recipe = recipes.get(key) or remember(recipes, key, pack_recipe(Geometry(x.shape, x.strides, x.dtype), *arguments))
    call, table = recipe.fixed or recipe.bind((None, None, mean, std, scale, zero_point))
    return call.run(x, out, threads, table, None)


@overload
def unpack(
    buffer: Any,
    source: object,
    shape: Iterable[int] | None = None,
    *,
    out: None = None,
    **options: Unpack[UnpackKeywords],
) -> Array: ...
@overload
def unpack(
    buffer: Any, source: object, shape: Iterable[int] | None = None, *, out: Out, **options: Unpack[UnpackKeywords]
) -> Out: ...
def unpack(
    buffer: Any,
    source: object,
    shape: Iterable[int] | None = None,
    *,
    axes: str | None = None,
    region: object = None,
    dtype: object = None,
    scale: Scale = None,
    zero_point: Values = None,
    channel_axis: int | None = None,
    out: Any = None,
    threads: int | None = None,
    dla: str | None = None,
    strict: bool = True,
) -> Any:
    """Unpacks a buffer, or a `region` of it, into a plain array. Returns a new array, or `out`.

    `source` is a `Layout`, an `ImageLayout`, or a format together with the logical `shape`. An image may be a tuple
    of planes. With a scale, the result is `(q - zero_point) * scale`, as float32 unless `dtype` says otherwise.

        >>> heads = Layout("chw32", (1, 255, 80, 80), "int8")
        >>> unpack(bytes(heads.nbytes), heads, region=np.s_[:, 4::85], scale=0.11).shape
        (1, 3, 80, 80)
    """
    typed = stored = planes = window = origin = None
    if type(buffer) is not ndarray and isinstance(source, ImageLayout):
        buffer, planes = image_buffer(buffer, source)
    elif not isinstance(source, LAYOUTS):
        buffer = typed = buffer if type(buffer) is ndarray else as_array(buffer)
        stored = typed.dtype, typed.ndim == 1
    if region is not None:
        located = locate(region, source.shape if isinstance(source, LAYOUTS) else shape)
        if located is None:
            layout = source_layout(typed, source, shape, dla, strict)
            shape, located = layout.shape, checked_region(region, layout.shape)
        window, origin = located
    plain = out if out is None or type(out) is ndarray else as_array(out, for_writing=True)
    converts = not (scale is None and zero_point is None)
    arguments = source, shape, axes, window, dtype, channel_axis, dla, strict, converts, planes
    key = fingerprint(plain, "unpack", arguments, stored, None if dla is None else chip_of(source))
    recipe = recipes.get(key) or remember(recipes, key, unpack_recipe(typed, plain, *arguments))
    call, table = recipe.fixed or recipe.bind((zero_point, scale), origin)
    result = call.run(buffer, plain, threads, table, origin)
    return result if out is None else out


@overload
def repack(
    buffer: Any, source: Layout | ImageLayout, to: object, *, out: None = None, **options: Unpack[RepackKeywords]
) -> Array: ...
@overload
def repack(
    buffer: Any, source: Layout | ImageLayout, to: object, *, out: Out, **options: Unpack[RepackKeywords]
) -> Out: ...
def repack(
    buffer: Any,
    source: Layout | ImageLayout,
    to: object,
    *,
    region: object = None,
    resize: Resize | None = None,
    crops: Boxes = None,
    dtype: object = None,
    source_scale: Scale = None,
    source_zero_point: Values = None,
    mean: Values = None,
    std: Values = None,
    scale: Scale = None,
    zero_point: Values = None,
    channel_axis: int | None = None,
    out: Any = None,
    threads: int | None = None,
    dla: str | None = None,
    strict: bool = True,
) -> Any:
    """Moves a buffer, or a `region` of it, from one layout to another in one pass. Returns a new array, or `out`.

    `source_scale` and `source_zero_point` dequantize as in `unpack`; the other options then apply as in `pack`.
    `resize` and `crops` come after the region, and before all of those.

        >>> first = Layout("chw4", (1, 40, 8, 8), "int8")
        >>> repack(bytes(first.nbytes), first, "chw32", dtype="int8", source_scale=0.1, scale=0.25).shape
        (1, 2, 8, 8, 32)
    """
    converts = not (mean is None and std is None and scale is None and zero_point is None)
    converts = converts or not (source_scale is None and source_zero_point is None)
    planes = window = origin = None
    if type(buffer) is not ndarray and isinstance(source, ImageLayout):
        buffer, planes = image_buffer(buffer, source)
    if region is not None and isinstance(source, LAYOUTS):
        window, origin = checked_region(region, source.shape)
    if not (resize is None and crops is None):
        resizer = resizer_for("repack", to, resize, None, dtype, channel_axis, dla, strict, converts)
        pictures = decoder_for(source, window, planes, to, resizer).pictures(buffer, origin)
        options = source_zero_point, source_scale, mean, std, scale, zero_point
        return resizer.run(pictures, crops, options, out, threads)
    arguments = source, to, window, dtype, channel_axis, dla, strict, converts, planes
    key = fingerprint(None, "repack", arguments, None if dla is None else chip_of(to))
    recipe = recipes.get(key) or remember(recipes, key, repack_recipe(*arguments))
    call, table = recipe.fixed or recipe.bind((source_zero_point, source_scale, mean, std, scale, zero_point), origin)
    return call.run(buffer, out, threads, table, origin)
