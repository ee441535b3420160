# cython: infer_types=True
# Cuts the index space into tiles, so that the steps of one tile find its data in the cache.
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending, capped_product, divide_up, magnitude, volume
from tensorpack._native.plan.boxes cimport Piece, period, pieces_of
from tensorpack._native.plan.program cimport Shape
from tensorpack._native.plan.views cimport Space, axes_along, offset_of, plain_axis, stride_over


# A grid of tiles in the target's order, as a `Sweep` has it, and one tile of each variant, at the origin.
cdef struct Tiling:
    Shape grid
    List[Index] ragged
    List[Space] variants


cdef inline Shape periods(Space space) noexcept nogil:
    """The smallest tile that holds whole blocks of every view."""
    cdef Shape tile
    for position in range(space.shape.count):
        tile.add(min(period(axes_along(space.views, position)), space.shape[position]))
    return tile


cdef inline Index padded_volume(Space space, Shape tile) noexcept nogil:
    """Elements in a tile. Padding counts where every tile has it."""
    cdef Index elements = 1
    for position in range(tile.count):
        padding = space.views[0].axes[position].padding if tile[position] == space.shape[position] else 0
        elements = capped_product(elements, tile[position] + padding)
    return elements


cdef inline Index shortest_run(Space space, Index position, Index size) noexcept nogil:
    """The bytes that `size` indices span in the target or the source, whichever is less, but not nothing."""
    written = magnitude(stride_over(space.views[0].axes[position], size))
    read = magnitude(stride_over(space.views[1].axes[position], size))
    return min(written, read) if written and read else written + read


cdef inline Shape choose_tile(Space space, Index elements, Index enough) noexcept nogil:
    """Doubles the axis along which some view's contiguous run is the shortest, until that has `enough` bytes."""
    cdef Shape tile = periods(space)
    cdef Index growing, least = 0
    while True:
        growing = -1
        for position in range(tile.count):
            if tile[position] < space.shape[position]:
                run = shortest_run(space, position, tile[position])
                if growing < 0 or run < least:
                    growing, least = position, run
        if growing < 0 or (least >= enough and volume(tile) >= enough):
            return tile
        size, extent = tile[growing], space.shape[growing]
        # An axis that is nearly whole becomes whole, or it would leave a sliver to a tile of its own.
        tile[growing] = extent if extent < 3 * size else 2 * size
        # Padding takes no scratch, so it does not stop a tile from growing to a length that suits vectors.
        if (padded_volume(space, tile) if size >= 64 else volume(tile)) > elements * 3 // 2:
            tile[growing] = size
            return tile


cdef inline List[Index] tiled_axes(Space space, Shape tile) noexcept nogil:
    """Those that have several tiles, outermost in the target first."""
    cdef List[Index] tiled, keys, in_order
    for position in range(tile.count):
        if tile[position] < space.shape[position]:
            tiled.add(position)
            keys.add(-magnitude(stride_over(space.views[0].axes[position], tile[position])))
    for index in ascending(keys):
        in_order.add(tiled[index])
    return in_order


cdef inline Space last_along(Space one, Space space, Index position) noexcept nogil:
    """The last tile along an axis has its remainder, and its padding."""
    remaining = (space.shape[position] - 1) % one.shape[position] + 1
    one = Space(one.shape.replaced(position, remaining), one.views.copy())
    one.views[0].axes = one.views[0].axes.replaced(position, space.views[0].axes[position])
    return one


cdef inline Tiling tiling_of(Space space, Shape tile) noexcept nogil:
    cdef Tiling tiling
    cdef bint is_ragged
    cdef List[Index] tiled = tiled_axes(space, tile)
    cdef Space whole = Space(tile, space.views.copy())
    whole.views[0].axes = whole.views[0].axes.copy()
    for position in tiled:
        whole.views[0].axes[position].padding = 0
        for index in range(whole.views.count):
            whole.views[index].tile_strides.add(stride_over(whole.views[index].axes[position], tile[position]))

    tiling.variants.add(whole)
    for position in tiled:
        is_ragged = space.shape[position] % tile[position] != 0 or space.views[0].axes[position].padding != 0
        tiling.grid.add(divide_up(space.shape[position], tile[position]))
        tiling.ragged.add(tiling.variants.count if is_ragged else 0)
        for index in range(tiling.ragged.last()):
            tiling.variants.add(last_along(tiling.variants[index], space, position))
    return tiling


cdef inline Space along_piece(Space space, Index position, Piece piece) noexcept nogil:
    """The space with the loops of a piece, as plain axes, in place of one axis."""
    space = Space(space.shape.without(position), space.views.copy())
    for pace in piece.paces:
        space.shape.add(pace.times)
    for index in range(space.views.count):
        view = &space.views[index]
        axis = view.axes[position]
        start = offset_of(axis, piece.first)
        view.offset += start
        view.axes = view.axes.without(position)
        for pace in piece.paces:
            view.axes.add(plain_axis(offset_of(axis, piece.first + pace.steps) - start, 0))
    return space


cdef inline List[Space] unblocked(Space space, Index position) noexcept nogil:
    """A space without padding, as parts that have no blocks along one axis. For blocks that no tile can hold."""
    cdef List[Space] parts
    for piece in pieces_of(axes_along(space.views, position), 0, space.shape[position]):
        parts.add(along_piece(space, position, piece))
    return parts
