# cython: infer_types=True
# Tiles whose channels must be computed, or whose target is an image. The logical axes are N, C, H and W.
#
# Such a tile is a few rows with all their channels. It is decoded into planes in scratch, takes the ordinary route
# through any stages, and is encoded. Its views are the target's planes, the source's components, and the table.
from libc.stdint cimport uint8_t

from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport capped_lcm, capped_product, divide_up, magnitude
from tensorpack._native.plan.colour cimport (
    C, H, N, W, Cell, Mixes, channels_of, has_dense_rows, in_cells, interleave, mixed, one_per_cell, scratch_pixels,
    subsampled
)
from tensorpack._native.plan.draft cimport Draft, Pass, Tile, add_variant, empty_pass, empty_tile, place_constant
from tensorpack._native.plan.program cimport CONSTANTS, Shape
from tensorpack._native.plan.routes cimport Route, add_route, undecided
from tensorpack._native.plan.simplify cimport simplify
from tensorpack._native.plan.stages cimport Stages
from tensorpack._native.plan.tiles cimport periods, tiling_of
from tensorpack._native.plan.views cimport (
    Space, View, Views, is_plain, plain_axis, sliced, space_of, space_with, uniform_view, with_axis
)


cdef enum:
    TILE_PIXELS = 8192
    TILE_WIDTHS = 64  # are multiples of this, so that whole vectors fill a row
    FILLER = -1

# One byte of a plane's repeat: a component, from one of the columns that the repeat covers; or FILLER, and its value.
cdef struct Part:
    Index component, column
    uint8_t value

# The bytes that repeat along a plane's rows, once for each cell of pixels.
cdef struct Repeat:
    Cell cell
    List[Part] parts

cdef struct Colour:
    Mixes decoding  # the source's channels, from its components. With none, those go to the target as they are
    Mixes encoding  # the target's components, unless they are the channels themselves
    Cell chroma  # over which the second and third of those are averaged
    List[Repeat] repeats  # one for each plane of the target, if that is an image


cdef inline Shape rows_of_pixels(Space space) noexcept nogil:
    """Rows that are as long as the cache allows, then as many as it allows."""
    cdef Index pace = 1
    tile = periods(space)
    tile[C], tile[W] = space.shape[C], capped_lcm(tile[W], TILE_WIDTHS)
    for view in space.views:
        pace = max(pace, magnitude(view.axes[W].step))
    for axis in range(W, N - 1, -1):
        if axis != C:
            units = divide_up(space.shape[axis], tile[axis])
            most = max(TILE_PIXELS // pace // capped_product(capped_product(tile[N], tile[H]), tile[W]), 1)
            tile[axis] = min(tile[axis] * divide_up(units, divide_up(units, most)), space.shape[axis])
    return tile


cdef inline void carry(
    Tile* tile, Route* route, Stages stages, Shape shape, View target, View source, View table
) noexcept nogil:
    """The ordinary route. A target with gaps between its elements has one more axis than the pixels."""
    if source.axes.count < shape.count:
        source.axes.add(plain_axis(source.itemsize, 0))
    add_route(tile, route, stages, simplify(space_with(space_of(shape, target, source), table)))


cdef inline bint takes_planes(View target) noexcept nogil:
    """Whether a colour kernel can write the target itself."""
    for axis in target.axes:
        if axis.padding:
            return False
    return target.axes.count == 4 and has_dense_rows(target) and is_plain(target.axes[C])


cdef inline bint has_blocks(View view) noexcept nogil:
    for axis in view.axes:
        if not is_plain(axis):
            return True
    return False


cdef inline void encode_plane(
    Tile* tile, Shape shape, View plane, Repeat repeat, View luma, Views chroma
) noexcept nogil:
    cdef Views sources
    for part in repeat.parts:
        if part.component == FILLER:
            sources.add(uniform_view(CONSTANTS, place_constant(tile.draft, &part.value, 1), 1, 4))
        elif part.component:
            sources.add(chroma[part.component - 1])
        else:
            sources.add(sliced(luma, W, part.column, repeat.cell.columns))
    cdef bint zeros = repeat.parts.last().component == FILLER and not repeat.parts.last().value  # free, as padding
    target = with_axis(one_per_cell(plane, repeat.cell), C, plain_axis(1, zeros))
    interleave(tile, in_cells(shape, repeat.cell, 1), target, sources.first(sources.count - zeros))


cdef inline void encode(Tile* tile, Shape shape, Colour* colour, Views planes, Views components) noexcept nogil:
    cdef Views chroma
    if colour.encoding.count:
        components = channels_of(mixed(tile, shape, components, colour.encoding, NULL), 3)
    if components.count > 1:
        chroma = subsampled(tile, shape, components.without(0), colour.chroma)
    for index in range(planes.count):
        encode_plane(tile, shape, planes[index], colour.repeats[index], components[0], chroma)


cdef inline void add_image_tile(Tile* tile, Route* route, Colour* colour, Stages stages, Space space) noexcept nogil:
    cdef Views components
    cdef bint in_place
    targets, table, shape = space.views.first(max(colour.repeats.count, 1)), space.views.last(), space.shape.first(4)
    for index in range(targets.count, space.views.count - 1):
        components.add(space.views[index])
        components[components.count - 1].axes.count = 4

    pixels = components[0]
    if colour.decoding.count:
        in_place = not stages.count and not colour.repeats.count and takes_planes(targets[0])
        pixels = mixed(tile, shape, components, colour.decoding, &targets[0] if in_place else NULL)
        if pixels.memory == targets[0].memory:
            return
    if not colour.repeats.count:
        carry(tile, route, stages, space.shape, targets[0], pixels, table)
        return
    if colour.decoding.count or components.count == 1:
        if stages.count or has_blocks(pixels):
            planes = scratch_pixels(tile, shape, True)
            carry(tile, route, stages, shape, planes, pixels, table)
            pixels = planes
        components = channels_of(pixels, shape[C])
    encode(tile, shape, colour, targets, components)


cdef inline Pass image_sweep(Draft* draft, Colour* colour, Space space, Stages stages) noexcept nogil:
    tiling, route = tiling_of(space, rows_of_pixels(space)), undecided()
    result = empty_pass(tiling.grid, tiling.ragged)
    for variant in tiling.variants:
        tile = empty_tile(draft)
        add_image_tile(&tile, &route, colour, stages, variant)
        add_variant(&result, tile)
    return result
