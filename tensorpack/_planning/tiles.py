"""Cuts the index space into tiles, so that the steps of one tile find its data in the cache."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from .boxes import Box, period, split
from .program import Step, Sweep
from .simplify import Space
from .views import View, plain_axis


def periods(space: Space) -> list[int]:
    """The smallest tile that holds whole blocks of every view."""
    return [min(period([view.axes[p] for view in space.views]), extent) for p, extent in enumerate(space.shape)]


def _volume(space: Space, tile: Sequence[int]) -> int:
    """Elements in a tile. Padding counts where every tile has it."""
    axes = zip(tile, space.shape, space.views[0].axes, strict=True)
    return math.prod(size + axis.padding if size == extent else size for size, extent, axis in axes)


def choose_tile(space: Space, elements: int, enough: float = math.inf) -> tuple[int, ...]:
    """Doubles the axis along which some view's contiguous run is the shortest, until that has `enough` bytes."""
    tile = periods(space)

    def shortest_run(position: int) -> int:
        strides = (abs(view.axes[position].stride(tile[position])) for view in space.views[:2])
        return min(filter(None, strides), default=0)

    while growing := [p for p, extent in enumerate(space.shape) if tile[p] < extent]:
        position = min(growing, key=shortest_run)
        if shortest_run(position) >= enough and math.prod(tile) >= enough:
            break
        extent = space.shape[position]
        grown = list(tile)
        # An axis that is nearly whole becomes whole, or it would leave a sliver to a tile of its own.
        grown[position] = extent if extent < 3 * tile[position] else 2 * tile[position]
        # Padding takes no scratch, so it does not stop a tile from growing to a length that suits vectors.
        if (_volume(space, grown) if tile[position] >= 64 else math.prod(grown)) > elements * 3 // 2:
            break
        tile = grown
    return tuple(tile)


def _tile_space(space: Space, tile: Sequence[int], tiled: Sequence[int], last: Sequence[int]) -> Space:
    """One tile, at the origin. It is the last along the axes in `last`, so it has their remainder and padding."""
    shape = tuple((extent - 1) % tile[p] + 1 if p in last else tile[p] for p, extent in enumerate(space.shape))
    views = []
    for view in space.views:
        axes = tuple(axis if p in last else axis._replace(padding=0) for p, axis in enumerate(view.axes))
        views.append(view._replace(axes=axes, tile_strides=tuple(view.axes[p].stride(tile[p]) for p in tiled)))
    return Space(shape, tuple(views))


def sweep(space: Space, tile: tuple[int, ...], steps_for: Callable[[Space], list[Step]]) -> Sweep:
    """Visits the tiles in the order of the first view."""
    target = space.views[0]
    whole = [p for p, extent in enumerate(space.shape) if tile[p] == extent]
    tiled = [p for p in range(len(tile)) if p not in whole]
    tiled.sort(key=lambda p: -abs(target.axes[p].stride(tile[p])))
    ragged = [p for p in tiled if space.shape[p] % tile[p] or any(view.axes[p].padding for view in space.views)]
    variants = []
    for bits in itertools.product((False, True), repeat=len(ragged)):
        last = whole + list(itertools.compress(reversed(ragged), bits))
        variants.append(tuple(steps_for(_tile_space(space, tile, tiled, last))))
    grid = tuple(-(-space.shape[p] // tile[p]) for p in tiled)
    return Sweep(grid, tuple(map(tiled.index, ragged)), tuple(variants))


def _box_space(box: Box, views: Sequence[View]) -> Space:
    plain = (
        view._replace(offset=view.offset + offset, axes=tuple(plain_axis(loop[1 + k]) for loop in box.loops))
        for k, (view, offset) in enumerate(zip(views, box.offsets, strict=True))
    )
    return Space(tuple(loop.times for loop in box.loops), tuple(plain))


def unblocked(space: Space) -> Iterator[Space]:
    """The data as spaces without blocks, for blocks that are too large for a tile."""
    data, _ = split(Space(space.shape, tuple(view.without_padding() for view in space.views)))
    return (_box_space(box, space.views) for box in data)
