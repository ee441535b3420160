# cython: infer_types=True
# Sizes the tiles of a space, and sends them on their route.
from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.registry cimport keeps_up_with_memory, reads_few_streams, thrashes
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ENDLESS, ascending, magnitude, volume
from tensorpack._native.plan.boxes cimport Boxes, count_boxes, period, split, turns
from tensorpack._native.plan.bulk cimport add_bulk
from tensorpack._native.plan.draft cimport (
    BULK_IF_HUGE, BY_PIXEL_ROWS, NEVER, Draft, Pass, add_variant, empty_pass, empty_tile, estimate, lone_tile
)
from tensorpack._native.plan.moves cimport add_fills, add_padding
from tensorpack._native.plan.program cimport Shape, Steps
from tensorpack._native.plan.routes cimport LONGEST_INSIDE, Route, add_route, direct, through_scratch, undecided
from tensorpack._native.plan.simplify cimport simplify
from tensorpack._native.plan.stages cimport Stages
from tensorpack._native.plan.tiles cimport choose_tile, periods, shortest_run, tiling_of, unblocked
from tensorpack._native.plan.views cimport Space, axes_along, data_alone, target_alone


cdef enum:
    LONE_TILE_BYTES = 256 << 10  # a lone kernel blocks for the caches by itself, so this is only a thread's share
    SHARED_TILE_BYTES = 16 << 10  # steps that share lines, or only move data through scratch, stay in the first cache
    STAGED_TILE_BYTES = 64 << 10  # of the narrower type: long runs of the wider one matter more than the first cache
    STAGED_RUN_BYTES = 6 << 10  # of bytes, and half that of wider numbers; beyond, a smaller tile's steps overlap
    BULK_RUN_BYTES = 1 << 10  # memory serves shorter runs so badly that a tile four times as large pays
    WIDEST_PIXEL = 512  # bytes; the parts of a wider one have most of their lines to themselves
    LARGEST_BLOCK = 16 << 10  # elements; keeps the scratch of one thread small
    TALLEST_BLOCK = 16
    MOST_BOXES = 128  # beyond this, planning would take longer than a search can gain


cdef inline Pass sweep_by(Draft* draft, Route route, Stages stages, Space space, Shape tile_shape) noexcept nogil:
    tiling = tiling_of(space, tile_shape)
    result = empty_pass(tiling.grid, tiling.ragged)
    for variant in tiling.variants:
        tile = empty_tile(draft)
        add_route(&tile, &route, stages, variant)
        add_variant(&result, tile)
    return result


cdef inline Shape tile_of_bytes(Space space, Index nbytes) noexcept nogil:
    return choose_tile(space, nbytes // max(space.views[0].itemsize, space.views[1].itemsize), ENDLESS)


cdef inline bint share_lines(Steps steps) noexcept nogil:
    """Whether two steps start so close together, on either side, that they must be parts of the same pixels."""
    for later in range(steps.count):
        for earlier in range(later):
            a, b = &steps[earlier], &steps[later]
            for side in range(1 if k.TP_FILL in (a.kernel, b.kernel) else 2):
                if magnitude(a.operands[side].offset - b.operands[side].offset) < WIDEST_PIXEL:
                    return True
    return False


cdef inline bint is_slow(Steps steps) noexcept nogil:
    """Whether a detour through scratch might beat these moves."""
    cdef double written = 0
    for step in steps:
        if step.kernel == k.TP_STRIDED or thrashes(step.kernel, &step.box):  # zeros must not excuse these
            return estimate(steps) > 200
        runs = turns(step.around) * step.box.outer.times * step.box.middle.times
        written += <double>runs * (step.box.inner.times * step.box.element + step.box.padding)
    return estimate(steps) > 200 + written / 6


cdef inline bint needs_bulk(Draft* draft, Steps steps) noexcept nogil:
    for step in steps.first(steps.count if draft.size == k.TP_HUGE else 0):
        if draft.policy.detour == BULK_IF_HUGE or not keeps_up_with_memory(step.kernel, &step.box):
            return True
    return False


cdef inline Pass in_bulk(Draft* draft, Space space, Steps moves) noexcept nogil:
    cdef bint gathers = False
    elements = draft.policy.bulk_tile_bytes // space.views[0].itemsize
    for step in moves:
        gathers = gathers or not reads_few_streams(step.kernel, &step.box)
    usual, long_runs = choose_tile(space, elements, ENDLESS), choose_tile(space, 4 * elements, BULK_RUN_BYTES)
    tiling = tiling_of(space, long_runs if volume(long_runs) > volume(usual) else usual)
    result = empty_pass(tiling.grid, tiling.ragged)
    for variant in tiling.variants:
        tile = empty_tile(draft)
        add_bulk(&tile, variant, gathers)
        add_variant(&result, tile)
    return result


cdef inline Pass moved(Draft* draft, Space space) noexcept nogil:
    cdef Stages none
    moves = sweep_by(draft, direct(), none, space, tile_of_bytes(space, LONE_TILE_BYTES))
    if draft.policy.detour != NEVER and needs_bulk(draft, moves.sweep.variants[0]):
        return in_bulk(draft, space, moves.sweep.variants[0])
    for steps in moves.sweep.variants:
        if share_lines(steps):
            moves = sweep_by(draft, direct(), none, space, tile_of_bytes(space, SHARED_TILE_BYTES))
            break
    if draft.policy.detour == NEVER or not (draft.policy.detour == BY_PIXEL_ROWS or is_slow(moves.sweep.variants[0])):
        return moves
    elements = SHARED_TILE_BYTES // space.views[0].itemsize
    tile_shape = choose_tile(data_alone(space), elements, STAGED_RUN_BYTES // 2)  # padding takes no scratch
    routed = sweep_by(draft, undecided(), none, space, tile_shape)
    return routed if routed.scratch_bytes else moves


cdef inline Shape staged_tile(Space space, Stages stages) noexcept nogil:
    written, read = space.views[0].itemsize, space.views[1].itemsize
    elements = min(STAGED_TILE_BYTES // min(written, read), LONE_TILE_BYTES // max(written, read))
    # Steps on the widest numbers wait for memory, and starting a stream anew costs them more than overlap gains.
    enough = ENDLESS if max(written, read) >= 8 else STAGED_RUN_BYTES // min(written, read, 2)
    return choose_tile(space, elements // max(stages.count, 1), enough)


cdef inline Pass converted(Draft* draft, Space space, Stages stages) noexcept nogil:
    routed = sweep_by(draft, undecided(), stages, space, staged_tile(space, stages))
    if routed.scratch_bytes or not routed.sweep.grid.count:
        return routed
    cdef Index nbytes = LONE_TILE_BYTES
    for steps in routed.sweep.variants:
        if steps.count != 1:
            nbytes = STAGED_TILE_BYTES
    return sweep_by(draft, direct(), stages, space, tile_of_bytes(space, nbytes))


cdef inline Pass untangled(Draft* draft, Space space, Stages stages, Index boxes) noexcept nogil:
    """Blocks that do not divide each other cut each other to bits. Plain scratch between them keeps each whole."""
    apart = count_boxes(target_alone(space)) + count_boxes(Space(space.shape, space.views.without(0)))
    route = through_scratch(LONGEST_INSIDE, stages) if apart < boxes else direct()
    return sweep_by(draft, route, stages, space, staged_tile(space, stages))


cdef inline Pass padding_alone(Draft* draft, Space space) noexcept nogil:
    cdef Boxes fills
    tile = empty_tile(draft)
    for box in split(target_alone(space), &fills):
        add_padding(&tile, box, space.views[0])
    add_fills(&tile, fills, space.views[0])
    return lone_tile(tile)


cdef inline Index axis_to_unblock(Space space) noexcept nogil:
    """One whose blocks no tile can hold, or whose tall blocks of scales would leave a tile only short rows. Else -1."""
    smallest = periods(space)
    if volume(smallest) > LARGEST_BLOCK:
        return ascending(smallest).last()
    for position in range(smallest.count):
        if smallest[position] > TALLEST_BLOCK and shortest_run(space, position, 1) >= k.TP_LINE:
            if period(axes_along(space.views.first(2), position)) == 1 < period(axes_along(space.views, position)):
                return position
    return -1


cdef inline void add_sweeps(List[Pass]* passes, Draft* draft, Space space, Stages stages) noexcept nogil:
    """For a simplified space."""
    position = axis_to_unblock(space)
    if position >= 0:
        for part in unblocked(data_alone(space), position):
            add_sweeps(passes, draft, simplify(part), stages)
        padding = padding_alone(draft, space)
        if padding.sweep.variants[0].count:
            passes.add(padding)
        return
    boxes = count_boxes(space)
    if boxes > MOST_BOXES:
        passes.add(untangled(draft, space, stages, boxes))
    else:
        passes.add(converted(draft, space, stages) if stages.count else moved(draft, space))
