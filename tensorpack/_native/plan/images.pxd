# cython: infer_types=True
# Tiles whose channels must be computed, or whose target is an image. The logical axes are N, C, H and W.
#
# Such a tile is a few rows with all their channels. It is decoded, takes the ordinary route through any stages, and
# is encoded, with scratch in between. Its views are the target's planes, the source's components and the tables.
from libc.stdint cimport uint8_t

from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport capped_lcm, capped_product, divide_up, magnitude
from tensorpack._native.plan.colour cimport C, H, N, W, scratch_pixels, scratch_planes, stack
from tensorpack._native.plan.decode cimport Decoding, decoded
from tensorpack._native.plan.draft cimport Draft, Pass, Tile, add_variant, empty_pass, empty_tile
from tensorpack._native.plan.encode cimport FILLER, Encoding, stored_components, write_channels, write_components
from tensorpack._native.plan.program cimport TABLE, Shape
from tensorpack._native.plan.routes cimport Route, add_route, undecided
from tensorpack._native.plan.simplify cimport simplify
from tensorpack._native.plan.stages cimport Stages
from tensorpack._native.plan.tiles cimport periods, tiling_of
from tensorpack._native.plan.views cimport Space, View, Views, is_plain, plain_axis, space_of, with_padding


cdef enum:
    TILE_PIXELS = 8192
    TILE_WIDTHS = 64  # are multiples of this, so that whole vectors fill a row

cdef struct Colour:
    Decoding decoding
    Encoding encoding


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
    Tile* tile, Route* route, Stages stages, Shape shape, View target, View source, Views tables
) noexcept nogil:
    """The ordinary route. A target with gaps between its elements has one more axis than the pixels."""
    if source.axes.count < shape.count:
        source.axes.add(plain_axis(source.itemsize, 0))
    space = space_of(shape, target, source)
    space.views.extend(tables)
    add_route(tile, route, stages, simplify(space))


cdef inline bint has_blocks(View view) noexcept nogil:
    for axis in view.axes:
        if not is_plain(axis):
            return True
    return False


cdef inline bint holds_channels(View* channels, uint8_t* filler, Views targets, Encoding* encoding) noexcept nogil:
    """Whether the target has the channels as they are. `channels` gets their view, in which a filler is padding."""
    channels[0], filler[0] = targets[0], 0
    if not encoding.repeats.count:
        return True
    parts = encoding.repeats[0].parts
    if encoding.mixes.count or parts[0].component == FILLER:
        return False
    stack(channels, stored_components(targets, encoding))
    channels[0], filler[0] = with_padding(channels[0], C, parts.last().component == FILLER), parts.last().value
    return True


cdef inline bint wants_pixels(View target, Index channels) noexcept nogil:
    return channels == 3 and magnitude(target.axes[C].digits.last().stride) == target.itemsize


cdef inline void add_image_tile(Tile* tile, Route* route, Colour* colour, Stages stages, Space space) noexcept nogil:
    cdef Views components, tables
    cdef View channels
    cdef bint is_direct
    cdef Decoding decoding = colour.decoding
    cdef Encoding* encoding = &colour.encoding
    targets, shape = space.views.first(max(encoding.repeats.count, 1)), space.shape.first(4)
    for index in range(targets.count, space.views.count):
        if space.views[index].memory == TABLE:
            tables.add(space.views[index])
        else:
            components.add(space.views[index])
            components[components.count - 1].axes.count = 4

    pixels = components[0]
    if decoding.mixes.count:
        is_direct = not stages.count and holds_channels(&channels, &decoding.filler, targets, encoding)
        if not is_direct and stages.count and wants_pixels(targets[0], decoding.mixes.count):
            is_direct, channels = True, scratch_pixels(tile, shape)
        pixels = decoded(tile, shape, components, decoding, &channels if is_direct else NULL)
        if pixels.memory == targets[0].memory:
            return
    elif components.count > 1:
        write_components(tile, shape, targets, components, encoding, decoding.low_bit)
        return
    if not encoding.repeats.count:
        carry(tile, route, stages, space.shape, targets[0], pixels, tables)
        return
    if stages.count or has_blocks(pixels):
        planes = scratch_planes(tile, shape, 1)
        carry(tile, route, stages, shape, planes, pixels, tables)
        pixels = planes
    write_channels(tile, shape, targets, pixels, encoding)


cdef inline Pass image_sweep(Draft* draft, Colour* colour, Space space, Stages stages) noexcept nogil:
    tiling, route = tiling_of(space, rows_of_pixels(space)), undecided()
    result = empty_pass(tiling.grid, tiling.ragged)
    for variant in tiling.variants:
        tile = empty_tile(draft)
        add_image_tile(&tile, &route, colour, stages, variant)
        add_variant(&result, tile)
    return result
