# cython: infer_types=True
# The tiles of a pipeline that resamples. Each is a band of whole rows, whose source is planes of bytes at the start of
# scratch; resample/ puts them there. So the program depends on the target alone. The logical axes are N, C, H and W.
from libc.string cimport memset

from tensorpack._native.kernels.kernel cimport TP_LINE
from tensorpack._native.kernels.taps cimport TP_ROW_SLACK
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport capped_product, checked_product, divide_up
from tensorpack._native.plan.colour cimport C, H, N, W
from tensorpack._native.plan.draft cimport Draft, Pass, add_variant, empty_pass, empty_tile
from tensorpack._native.plan.images cimport Colour, add_image_tile
from tensorpack._native.plan.nibbles cimport joins_nibbles
from tensorpack._native.plan.program cimport SCRATCH, Bands, Shape
from tensorpack._native.plan.routes cimport undecided
from tensorpack._native.plan.scratch cimport spread
from tensorpack._native.plan.stages cimport Stages
from tensorpack._native.plan.tiles cimport Tiling, periods, tiled_axes, tiling_of
from tensorpack._native.plan.views cimport Axes, Space, View, Views, plain_axis, view_of


cdef enum:
    BAND_PIXELS = 8192


cdef inline Shape band_of(Space space) noexcept nogil:
    """Whole blocks of the target, and of one picture unless those span several."""
    band = periods(space)
    band[C], band[W] = space.shape[C], space.shape[W]
    units = max(BAND_PIXELS // capped_product(capped_product(band[N], band[H]), band[W]), 1)
    band[H] = min(units * band[H], space.shape[H])
    return band


cdef inline View planes_at(Index offset, Index itemsize, Shape band, Index plane_pixels) noexcept nogil:
    cdef Axes axes
    cdef Index plane = checked_product(plane_pixels, itemsize)
    cdef Index[4] strides = [checked_product(band[C], plane), plane, band[W] * itemsize, itemsize]
    for position in range(band.count):
        axes.add(plain_axis(strides[min(position, 3)], 0))
    view = view_of(SCRATCH, offset, itemsize, axes)
    view.end = offset + checked_product(band[N], strides[0])
    return view


cdef inline Pass sweep_from(
    Draft* draft, Tiling tiling, Index targets, Colour* colour, Stages stages, View source, const View* result
) noexcept nogil:
    """The first views are the `targets`. They give way to `result`, if there is one."""
    cdef Views views
    swept, route = empty_pass(tiling.grid, tiling.ragged), undecided()
    for variant in tiling.variants:
        tile, views = empty_tile(draft), variant.views.replaced(targets, source)
        tile.scratch_bytes = result.end if result else source.end
        if result:
            for _ in range(targets - 1):
                views = views.without(0)
            views[0] = result[0]
        add_image_tile(&tile, &route, colour, stages, Space(variant.shape, views))
        add_variant(&swept, tile)
    return swept


cdef inline void add_bands(
    List[Pass]* passes, Draft* draft, Bands* bands, Space space, Index targets, Colour* colour, Stages stages
) noexcept nogil:
    cdef Colour no_colour
    cdef Stages writing
    band = band_of(space)
    tiling, tiled = tiling_of(space, band), tiled_axes(space, band)
    bands.first_sweep, bands.items, bands.rows = passes.count, band[N], band[H]
    bands.item_pace = tiling.grid[1] if tiled.count == 2 and tiled[0] == N else 1
    bands.row_pace = tiling.grid[1] if tiled.count == 2 and tiled[0] == H else 1
    bands.plane_pixels = spread(divide_up(checked_product(band[H], band[W]) + TP_ROW_SLACK, TP_LINE) * TP_LINE)
    pixels = planes_at(0, 1, band, bands.plane_pixels)
    if not bands.has_blanks:
        passes.add(sweep_from(draft, tiling, targets, colour, stages, pixels, NULL))
        return

    if joins_nibbles(stages):
        writing.add(stages.last())
        stages = stages.first(stages.count - 1)
    bands.converted_offset, bands.converted_itemsize = pixels.end, stages.last().itemsize if stages.count else 1
    converted = planes_at(bands.converted_offset, bands.converted_itemsize, band, bands.plane_pixels)
    memset(<void*>&no_colour, 0, sizeof(Colour))
    passes.add(sweep_from(draft, tiling, targets, &no_colour, stages, pixels, &converted))
    passes.add(sweep_from(draft, tiling, targets, colour, writing, converted, NULL))
