"""Packs a list of arrays of one shape, which fill a batch in order. Items past them are zero bytes."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._catalog.image_layout import ImageLayout
from .._catalog.layout import Layout
from .._checks import Shape, fits_with_leading_ones
from .._dtypes import check_storable, native
from .._errors import LayoutError
from .._interop.arrays import Array, as_array
from .._native.run.pool import checked_threads
from .arguments import LAYOUTS, AnyLayout, format_of, logical_order, target_layout, target_of
from .axes import find_channel_axis
from .blocks import Blocks
from .conversion import Options, required_range
from .recipe import Recipe
from .resizer import item_bytes
from .sides import contiguous, plain_source, plain_target


def _alike(values: Sequence[Any]) -> list[Array]:
    arrays = list(map(as_array, values))
    for index, array in enumerate(arrays):
        check_storable(array.dtype)
        if array.shape != arrays[0].shape or array.dtype != arrays[0].dtype:
            fix = "To bring pictures to one size, pass resize=" if array.dtype == arrays[0].dtype else "Convert one"
            raise LayoutError(
                f"Item {index} of the list is {array.dtype} {array.shape}, but item 0 is {arrays[0].dtype} "
                f"{arrays[0].shape}. {fix}."
            )
    return arrays


def _batch_shape(count: int, item: Shape, own: str, letters: str | None) -> Shape:
    """For a format that comes without a shape. `own` are its axes."""
    if item[:1] == (1,) and (letters or own[-len(item) :])[:1] == "N":
        item = item[1:]
    return count, *(1,) * (len(own.removeprefix("N")) - len(item)), *item


def _one_item(layout: AnyLayout) -> AnyLayout:
    if isinstance(layout, ImageLayout):
        return layout._with(batch=1)
    return Layout(layout.format, (1, *layout.shape[1:]), layout.dtype, **layout._options())


def _converted(arrays: list[Array], layout: AnyLayout, axis: int | None, values: dict[str, Any], strict: bool) -> Array:
    """The whole batch as a plain array of the layout's type."""
    shape, axes = layout.shape, range(len(layout.shape))
    batch = np.zeros(shape, arrays[0].dtype)
    for index, array in enumerate(arrays):
        batch[index] = array.reshape(shape[1:])
    source, target = contiguous(shape, batch.dtype), contiguous(shape, layout.dtype)
    recipe = Recipe("pack", plain_source(source, axes, shape), plain_target(target, axes), axis, bool(values), strict)
    call, table = recipe.fixed or recipe.bind(Options(**values))
    converted: Array = call.run(batch, None, None, table, None)
    converted.reshape(shape[0], -1)[len(arrays) :].view(np.uint8)[...] = 0
    return converted


def _check_holds(layout: AnyLayout, count: int, item: Shape) -> None:
    if not (layout.shape and fits_with_leading_ones(item, (1, *layout.shape[1:]))):
        raise LayoutError(
            f"The list's items have the logical shape {item}, but the layout has {layout.shape}, whose first axis must "
            'be the batch. If only the order differs, name that of an item, as in axes="HWC". If the size does, pass '
            "resize=."
        )
    if count > layout.shape[0]:
        raise LayoutError(
            f"Got {count} items, but the target's batch holds {layout.shape[0]}. Pass a larger batch, or at most "
            f"{layout.shape[0]} at a time."
        )


def pack_list(
    pack: Callable[..., Any], items: Sequence[Any], to: object, axes: object, dtype: object, values: dict[str, Any],
    channel_axis: object, out: Any, threads: object, dla: object, strict: bool,
) -> Any:  # fmt: skip
    """`pack` is the verb, which does each item, and `values` are the conversion's options, by name."""
    arrays, format, threads = _alike(items), format_of(to), checked_threads(threads)
    values = {name: value for name, value in values.items() if value is not None}
    if not arrays:
        if not isinstance(to, LAYOUTS):
            raise LayoutError("The list is empty, so it does not tell the shape. Pass a Layout in place of the format.")
        return _zeroed_from(0, target_of(to).port.result(out, []), out)
    letters, order = logical_order(arrays[0].shape, arrays[0].dtype, to, format, axes)
    arrays = [array.transpose(order) for array in arrays]
    shape = _batch_shape(len(arrays), arrays[0].shape, format._axes, letters)
    layout = target_layout(to, shape, native(arrays[0].dtype), dtype, dla, strict, bool(values))
    _check_holds(layout, len(arrays), arrays[0].shape)
    axis = find_channel_axis(channel_axis, len(layout.shape), letters, [format])
    result = target_of(layout).port.result(out, arrays)

    one, size = _one_item(layout), item_bytes(layout, (0,))
    is_split = size == one.nbytes > 0
    # Every value must be seen to fit before any is written, and some options differ from item to item.
    may_not_fit = not values and required_range(native(arrays[0].dtype), layout.dtype)
    if may_not_fit or not is_split or axis == 0 or isinstance(values.get("scale"), Blocks):
        batch = _converted(arrays, layout, axis, values, strict)
        if not is_split:
            pack(batch, layout, out=result, threads=threads, strict=strict)
            return result if out is None else out
        arrays, values = list(batch[: len(arrays)]), {}
    stored = result.reshape(-1).view(np.uint8)
    for index, array in enumerate(arrays):
        item = stored[index * size : (index + 1) * size]
        pack(array, one, channel_axis=axis, out=item, threads=threads, strict=strict, **values)
    return _zeroed_from(len(arrays) * size, result, out)


def _zeroed_from(start: int, result: Array, out: Any) -> Any:
    result.reshape(-1).view(np.uint8)[start:] = 0
    return result if out is None else out
