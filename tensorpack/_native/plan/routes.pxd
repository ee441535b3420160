# cython: infer_types=True
# How one tile gets from the source to the target: straight across, or by way of the scratch buffer.
#
# A stage wants long contiguous runs. It finds them in the source, in the target, or in a dense copy of the tile.
# The route with the least estimated time wins, which shuffles on the narrower type and keeps padding out of the sums.
# A space's views are the target, the source and the tables that the stages read.
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending, magnitude
from tensorpack._native.plan.draft cimport BY_PIXEL_ROWS, Tile, estimate
from tensorpack._native.plan.moves cimport add_moves
from tensorpack._native.plan.nibbles cimport add_look_up, add_nibble_stage, joins_nibbles, splits_nibbles
from tensorpack._native.plan.pixel_rows cimport add_from_pixel_rows, add_to_pixel_rows
from tensorpack._native.plan.scratch cimport dense_scratch, stand_in_for
from tensorpack._native.plan.stages cimport Stages, add_stage
from tensorpack._native.plan.views cimport Axes, Space, plain_axis, stride_of, without_padding


# How a tile lies in scratch.
cdef enum Order:
    LIKE_TARGET
    LIKE_SOURCE
    LONGEST_INSIDE  # planes along the longest axis, and the others as the source has them
    SECOND_LONGEST_INSIDE
    SOURCE_PIXEL_ROWS
    TARGET_PIXEL_ROWS
    UNDECIDED

cdef struct Route:
    Order order
    bint gathers  # the source is first moved into scratch
    bint scatters  # the result is last moved out of scratch


cdef inline Route direct() noexcept nogil:
    return Route(LIKE_TARGET, False, False)


cdef inline bint is_direct(Route route) noexcept nogil:
    return not (route.gathers or route.scatters)


cdef inline Route undecided() noexcept nogil:
    return Route(UNDECIDED, False, False)


cdef inline Route through_scratch(Order order, Stages stages) noexcept nogil:
    """With a move on each side that allows one."""
    return Route(order, True, stages.count > 0 and stages.last().itemsize > 0)


cdef inline Axes axes_in_order(Space space, Order order) noexcept nogil:
    cdef List[Index] lengths
    cdef Axes axes
    if order == LIKE_TARGET or order == LIKE_SOURCE:
        return space.views[order == LIKE_SOURCE].axes
    for position in range(space.shape.count):
        lengths.add(-space.shape[position])
        axes.add(plain_axis(2 + magnitude(stride_of(space.views[1].axes[position])), 0))
    if axes.count:
        axes[ascending(lengths)[order == SECOND_LONGEST_INSIDE and axes.count > 1]] = plain_axis(1, 0)
    return axes


cdef inline void add_legs(Tile* tile, Route route, Stages stages, Space space, Axes like) noexcept nogil:
    cdef bint is_final
    target, current = space.views[0], space.views[1]
    if route.gathers:
        result = dense_scratch(tile, space.shape, like, current.itemsize)
        add_moves(tile, space.shape, result, current)
        current = result
    for position in range(stages.count):
        stage = stages[position]
        is_final = position == stages.count - 1 and stage.itemsize and not route.scatters
        result = target if is_final else dense_scratch(tile, space.shape, like, stage.itemsize or current.itemsize)
        add_stage(tile, stage, space.shape, result, current, space.views[2 + stage.table])
        current = result
    if route.scatters or not stages.count:
        add_moves(tile, space.shape, target, current)


cdef inline void add_legs_after_split(Tile* tile, Route route, Stages stages, Space space, Axes like) noexcept nogil:
    if not splits_nibbles(stages):
        add_legs(tile, route, stages, space, like)
    elif stages.count == 1 and is_direct(route):
        add_nibble_stage(tile, stages[0], space.shape, space.views[0], space.views[1])
    elif not (is_direct(route) and add_look_up(tile, stages, space)):
        source = dense_scratch(tile, space.shape, space.views[1].axes if route.gathers else like, 1)
        add_nibble_stage(tile, stages[0], space.shape, source, space.views[1])
        add_legs(tile, route, stages.without(0), Space(space.shape, space.views.replaced(1, source)), like)


cdef inline bint try_route(Tile* tile, Route route, Stages stages, Space space) noexcept nogil:
    """Adds the route's steps. False if it does not suit the space, and the tile is then of no use."""
    if route.order == SOURCE_PIXEL_ROWS:
        return add_from_pixel_rows(tile, space)
    if route.order == TARGET_PIXEL_ROWS:
        return add_to_pixel_rows(tile, space)
    like = axes_in_order(space, route.order)
    if not joins_nibbles(stages):
        add_legs_after_split(tile, route, stages, space, like)
    elif stages.count == 1 and is_direct(route):
        add_nibble_stage(tile, stages[0], space.shape, space.views[0], space.views[1])
    else:
        unjoined = stand_in_for(tile, space.shape, space.views[0])
        before = Space(space.shape, space.views.replaced(0, unjoined.scratch))
        add_legs_after_split(tile, route, stages.first(stages.count - 1), before, like)
        add_nibble_stage(tile, stages.last(), unjoined.shape, unjoined.target, without_padding(unjoined.scratch))
    return True


cdef inline List[Route] detours(Stages stages, Index rank) noexcept nogil:
    cdef List[Route] routes
    both = through_scratch(LIKE_SOURCE, stages)
    if both.scatters:
        routes.add(Route(LIKE_SOURCE, False, True))
        routes.add(Route(LIKE_TARGET, True, False))
    routes.add(both)
    routes.add(through_scratch(LIKE_TARGET, stages))
    if rank > 0:
        routes.add(through_scratch(LONGEST_INSIDE, stages))
    if rank > 1:
        routes.add(through_scratch(SECOND_LONGEST_INSIDE, stages))
    if not stages.count:
        routes.add(Route(SOURCE_PIXEL_ROWS, True, False))
        routes.add(Route(TARGET_PIXEL_ROWS, False, True))
    return routes


cdef inline Route search(Tile* tile, Stages stages, Space space) noexcept nogil:
    """Adds the steps of the route with the least estimated time."""
    start, best = tile[0], direct()
    try_route(tile, best, stages, space)
    before = estimate(start.steps)
    least = estimate(tile.steps) - before
    for route in detours(stages, space.shape.count):
        trial = start
        if try_route(&trial, route, stages, space):
            time = 1.25 * (estimate(trial.steps) - before)  # steps that take turns wait for memory in turn, too
            if time < least or (start.draft.policy.detour == BY_PIXEL_ROWS and route.order >= SOURCE_PIXEL_ROWS):
                tile[0], best, least = trial, route, time
    return best


cdef inline void add_route(Tile* tile, Route* route, Stages stages, Space space) noexcept nogil:
    """A sweep's first tile, which is a whole one, decides the route for all."""
    if route.order == UNDECIDED:
        route[0] = search(tile, stages, space)
        return
    start = tile[0]
    if not try_route(tile, route[0], stages, space):
        tile[0] = start
        try_route(tile, direct(), stages, space)
