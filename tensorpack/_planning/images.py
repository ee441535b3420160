"""Programs that read or write images. The logical axes are N, C, H and W.

A tile is a few rows, with all their channels. It is decoded into planes in scratch, if its channels must be computed;
it takes the ordinary route through any stages; and it is encoded, if the target is an image.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import tiles
from .colour import C, Constants, H, Mix, N, Shape, Tile, W, channel, has_dense_rows, sliced
from .planner import gap_sweeps, zero_gaps
from .program import Memory, Program, Step, Sweep
from .routes import best_steps
from .scratch import Scratch
from .simplify import Gap, Space, flatten_digits, simplify
from .stages import Stage
from .traffic import Traffic
from .views import View, plain_axis, strided_view

TILE_PIXELS = 8192
_TILE_WIDTHS = 64  # are multiples of this, so that whole vectors fill a row


class Decoder(NamedTuple):
    """A source of three components. With no `channels` to mix from them, they go to an encoder as they are."""

    components: tuple[View, ...]
    channels: tuple[Mix, ...]


class Part(NamedTuple):
    """One byte of a plane's repeat: a component, from one of the columns that the repeat covers."""

    component: int
    column: int = 0


class Plane(NamedTuple):
    view: View  # of each repeat's first byte, which the pixels of a cell share
    cell: tuple[int, int]
    parts: tuple[Part | bytes, ...]


class Encoder(NamedTuple):
    """A target of planes. `mixes` gives its components, unless they are the channels themselves."""

    planes: tuple[Plane, ...]
    mixes: tuple[Mix, ...]
    chroma: tuple[int, int]  # the cell over which the second and third components are averaged
    gaps: tuple[Gap, ...]


class Border(NamedTuple):
    """Pixels of one value that the target has around the source's."""

    top: int = 0
    bottom: int = 0
    left: int = 0
    right: int = 0
    value: bytes = b""


NO_BORDER = Border()


def _choose_tile(space: Space) -> Shape:
    """Rows that are as long as the cache allows, then as many as it allows."""
    tile = tiles.periods(space)
    tile[C] = space.shape[C]
    tile[W] = math.lcm(tile[W], _TILE_WIDTHS)
    pixels = TILE_PIXELS // max(abs(view.axes[W].step) for view in space.views)
    for axis in (W, H, N):
        units = -(-space.shape[axis] // tile[axis])
        most = max(pixels // (tile[N] * tile[H] * tile[W]), 1)
        count = -(-units // most)
        tile[axis] = min(tile[axis] * -(-units // count), space.shape[axis])
    return tuple(tile)


def _carry(tile: Tile, stages: Sequence[Stage], shape: Shape, target: View, source: View, table: View) -> None:
    """The ordinary route. A target with gaps between its elements has one more axis, of padding."""
    extra = len(target.axes) - len(shape)
    source, table = (view._replace(axes=view.axes + (plain_axis(view.itemsize),) * extra) for view in (source, table))
    space = simplify(Space(shape + (1,) * extra, (target, source, table)))
    tile.steps += best_steps(stages, space, tile.scratch)


def _takes_planes(target: View) -> bool:
    """Whether a colour kernel can write the target itself."""
    simple = len(target.axes) == 4 and not any(axis.padding for axis in target.axes)
    return simple and has_dense_rows(target) and target.axes[C].is_plain


def _encode(tile: Tile, shape: Shape, encoder: Encoder, planes: Sequence[View], components: Sequence[View]) -> None:
    if encoder.mixes:
        mixed = tile.mix(shape, components, encoder.mixes)
        components = [channel(mixed, index) for index in range(3)]
    chroma = tile.subsample(shape, components[1:], encoder.chroma) if components[1:] else []
    for view, (_, (rows, columns), parts) in zip(planes, encoder.planes, strict=True):
        sources = []
        for part in parts:
            if isinstance(part, bytes):
                sources.append(tile.constants.everywhere(part))
            elif part.component:
                sources.append(chroma[part.component - 1])
            else:
                sources.append(sliced(components[0], W, part.column, columns))
        zeros = parts[-1] == b"\0"  # which a kernel writes for free, as padding
        target = sliced(sliced(view, H, 0, rows), W, 0, columns).with_axis(C, plain_axis(1, padding=int(zeros)))
        cells = shape[N], len(parts), shape[H] // rows, shape[W] // columns
        tile.interleave(cells, target, sources[:-1] if zeros else sources)


class _Planner:
    def __init__(self) -> None:
        self.scratch, self.constants = Scratch(), Constants()

    def sweep(
        self, shape: Shape, target: View | Encoder, source: View | Decoder, stages: Sequence[Stage], table: View
    ) -> Sweep:
        views = [plane.view for plane in target.planes] if isinstance(target, Encoder) else [target]
        targets, beyond = [view._replace(axes=view.axes[:4]) for view in views], views[0].axes[4:]
        sources = source.components if isinstance(source, Decoder) else (source,)

        def steps_for(one: Space) -> list[Step]:
            tile = Tile(self.scratch, self.constants)
            written, read, values = one.views[: len(targets)], one.views[len(targets) : -1], one.views[-1]
            if isinstance(target, Encoder):
                _encode(tile, one.shape, target, written, _components(tile, one.shape, source, read, stages, values))
                return tile.steps
            result, pixels = written[0]._replace(axes=written[0].axes + beyond), read[0]
            if isinstance(source, Decoder):
                direct = not stages and _takes_planes(result)
                pixels = tile.mix(one.shape, read, source.channels, result if direct else None)
            if pixels is not result:
                _carry(tile, stages, one.shape, result, pixels, values)
            return tile.steps

        space = Space(shape, (*targets, *sources, table))
        return tiles.sweep(space, _choose_tile(space), steps_for)


def _components(
    tile: Tile, shape: Shape, source: View | Decoder, views: Sequence[View], stages: Sequence[Stage], table: View
) -> Sequence[View]:
    """What an encoder starts from: the source's channels as bytes."""
    pixels = views[0]
    if isinstance(source, Decoder):
        if not source.channels:
            return views
        pixels = tile.mix(shape, views, source.channels)
    if stages or not all(axis.is_plain for axis in pixels.axes):
        planes = tile.planes(shape)
        _carry(tile, stages, shape, planes, pixels, table)
        pixels = planes
    return [channel(pixels, index) for index in range(shape[C])]


def _window(target: View, whole: Shape, rows: range, columns: range) -> tuple[Shape, View]:
    """Part of the target, with the padding that follows it."""
    for position, span in ((H, rows), (W, columns)):
        axis = target.axes[position]
        padding = axis.padding if span.stop == whole[position] else 0
        target = target.with_axis(position, axis._replace(start=axis.start + span.start, padding=padding))
    return (whole[N], whole[C], len(rows), len(columns)), target


def _bands(whole: Shape, rows: range, columns: range) -> Iterator[tuple[range, range]]:
    """What lies around these rows and columns."""
    across = range(whole[W])
    bands = [(range(rows.start), across), (range(rows.stop, whole[H]), across)]
    bands += [(rows, range(columns.start)), (rows, range(columns.stop, whole[W]))]
    return (band for band in bands if all(band))


def plan_image(
    shape: Shape,
    target: View | Encoder,
    source: View | Decoder,
    stages: Sequence[Stage] = (),
    table: View | None = None,
    packed_bytes: int | None = None,
    border: Border = NO_BORDER,
) -> Program:
    """As `plan_program`, for a shape that is not empty. Source views must have their `end`."""
    planner, no_table = _Planner(), strided_view(Memory.TABLE, [0] * 4, 0)
    table = table or no_table
    if isinstance(target, Encoder):
        sweeps = gap_sweeps(target.gaps, strided_view(Memory.TARGET, [], 1))
        sweeps.append(planner.sweep(shape, target, source, stages, table))
        itemsize = 1
    else:
        rows, columns = range(border.top, border.top + shape[H]), range(border.left, border.left + shape[W])
        whole = shape[N], shape[C], rows.stop + border.bottom, columns.stop + border.right
        space, sweeps = zero_gaps(flatten_digits(Space(whole, (target,))), stages, packed_bytes)
        target, itemsize = space.views[0], target.itemsize
        sweeps.append(planner.sweep(*_window(target, whole, rows, columns), source, stages, table))
        for band in _bands(whole, rows, columns):
            value = planner.constants.everywhere(border.value)
            sweeps.append(planner.sweep(*_window(target, whole, *band), value, (), no_table))
    cost = math.prod(shape) + (packed_bytes or math.prod(shape) * itemsize)
    serial = any(stage.writes_target for stage in stages)
    return Program(Traffic(cost).streamed(sweeps), planner.scratch.most, cost, serial, planner.constants.data)
