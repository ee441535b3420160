# cython: infer_types=True
# The route of a huge move that would not keep up with memory: it shuffles within scratch, so that memory sees only
# long runs.
from tensorpack._native.kernels.kernel cimport TP_LANE, TP_LINE, TP_TRANSPOSE, TP_TRANSPOSE_RELAYED
from tensorpack._native.kernels.registry cimport reads_in_order
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport capped_product
from tensorpack._native.plan.draft cimport Tile
from tensorpack._native.plan.moves cimport add_moves
from tensorpack._native.plan.program cimport SCRATCH, Shape, Step
from tensorpack._native.plan.scratch cimport dense_scratch, spread, stand_in_for, take_scratch
from tensorpack._native.plan.views cimport Space, View, fixed_operand, without_padding


cdef enum:
    LEAST_STRIP_BYTES = 8 << 10  # to pay for a call


cdef inline bint relay(Tile* tile, Step* step) noexcept nogil:
    """Makes a transpose with long runs send each strip of columns on as soon as it is ready. False for other steps."""
    cdef Index width = step.box.inner.times * step.box.element + step.box.padding
    if step.kernel != TP_TRANSPOSE or (width < 4 * TP_LINE and step.box.middle.target != width):
        return False
    cdef Index least = 2 * TP_LANE // step.box.element
    cdef Index columns = least * max(LEAST_STRIP_BYTES // capped_product(least, width), 1), apart = spread(width)
    if 2 * columns > step.box.middle.times or columns * apart > tile.draft.policy.most_strip_bytes:
        return False
    step.kernel, step.box.strip_columns, step.box.strip_step = TP_TRANSPOSE_RELAYED, columns, apart
    step.operands[3] = fixed_operand(SCRATCH, take_scratch(tile, columns * apart))
    return True


cdef inline bint add_relayed(Tile* tile, Shape shape, View target, View source, bint gathered) noexcept nogil:
    cdef bint pays = gathered
    trial, first = tile[0], tile.steps.count
    add_moves(&trial, shape, target, source)
    for position in range(first, trial.steps.count):
        step = &trial.steps[position]
        pays = pays or not reads_in_order(step.kernel, &step.box)
        if not relay(&trial, step):
            return False
    if pays:
        tile[0] = trial
    return pays


cdef inline void add_woven(Tile* tile, Shape shape, View target, View source) noexcept nogil:
    """Shuffles into scratch, and copies from there."""
    woven = stand_in_for(tile, shape, target)
    add_moves(tile, shape, woven.scratch, source)
    add_moves(tile, woven.shape, woven.target, without_padding(woven.scratch))


cdef inline void add_bulk(Tile* tile, Space space, bint gathers) noexcept nogil:
    """The target gets long runs, and so does the source if it `gathers`."""
    target, source = space.views[0], space.views[1]
    if gathers:
        source = dense_scratch(tile, space.shape, source.axes, source.itemsize)
        add_moves(tile, space.shape, source, space.views[1])
    if not add_relayed(tile, space.shape, target, source, gathers):
        add_woven(tile, space.shape, target, source)
