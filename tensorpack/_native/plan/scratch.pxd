# cython: infer_types=True
# Lays a tile's data out in a thread's scratch buffer.
from tensorpack._native.kernels.kernel cimport TP_LANE, TP_LINE
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ENDLESS, ascending, checked_product, divide_up, magnitude, volume
from tensorpack._native.plan.draft cimport Tile
from tensorpack._native.plan.program cimport SCRATCH, Shape
from tensorpack._native.plan.views cimport Axes, Axis, Digit, View, plain_axis, view_of, without_padding


cdef enum:
    CROWDED_ROWS = 512  # rows this far apart use few sets of the first cache, so they get a line between them
    MOST_PADDED_BYTES = 1 << 20

# Scratch that stands in for a tile of the target, and the shape in which to copy it there as `target`.
cdef struct StandIn:
    View scratch, target
    Shape shape


cdef inline Index spread(Index row_bytes) noexcept nogil:
    """How far apart to put many rows of this size."""
    return row_bytes + (TP_LINE if row_bytes % CROWDED_ROWS == 0 else 0)


cdef inline Index take_scratch(Tile* tile, Index size) noexcept nogil:
    """The offset of `size` fresh bytes. A line follows them, so that kernels may load whole vectors."""
    offset = tile.scratch_bytes
    tile.scratch_bytes += (divide_up(size, TP_LINE) + 1) * TP_LINE
    return offset


cdef inline Axis dense_axis(Axis like) noexcept nogil:
    """The blocks that scratch can keep. Their strides give only their order as yet."""
    if like.step != 1 or like.start % like.digits[0].block:
        return plain_axis(like.digits.last().stride * like.step, 0)
    digits, last = like.digits.copy(), like.digits.count - 1
    # Kernels move long runs best, so a word whose elements are shuffled gets them back in order.
    if last and 0 < digits[last - 1].stride < digits[last].stride < TP_LANE:
        digits[last - 1].stride, digits[last].stride = digits[last].stride, digits[last - 1].stride
    return Axis(digits, 0, 1, 0)


cdef inline View dense_scratch(Tile* tile, Shape shape, Axes like, Index itemsize) noexcept nogil:
    """Room for a dense tile, with its elements in the order that `like` has them."""
    cdef Axes axes
    cdef List[Digit*] digits
    cdef List[Index] counts, keys
    for position in range(shape.count):
        axes.add(dense_axis(like[position]))
        own = axes.last().digits
        for place in reversed(range(own.count)):
            above = min(shape[position], own[place - 1].block) if place else shape[position]
            digits.add(&own[place])
            counts.add(divide_up(above, own[place].block))
            apart = magnitude(own[place].stride) or ENDLESS
            keys.add(apart)

    cdef Index offset = 0, size = itemsize
    for index in ascending(keys):
        if counts[index] > 8:
            size = spread(size)
        if digits[index].stride < 0:
            offset += (counts[index] - 1) * size
        digits[index].stride = -size if digits[index].stride < 0 else size
        size = checked_product(size, counts[index])
    view = view_of(SCRATCH, offset + take_scratch(tile, size), itemsize, axes)
    view.end = tile.scratch_bytes
    return view


cdef inline StandIn stand_in_for(Tile* tile, Shape shape, View target) noexcept nogil:
    """It has the target's padding too, which joins the runs up, if there is room for that."""
    padded = shape.copy()
    for position in range(shape.count):
        padded[position] += target.axes[position].padding
    if volume(padded) > MOST_PADDED_BYTES // target.itemsize:
        padded = shape
    else:
        target = without_padding(target)
    scratch = dense_scratch(tile, padded, target.axes, target.itemsize)
    for position in range(shape.count):
        scratch.axes[position].padding = padded[position] - shape[position]
    return StandIn(scratch, target, padded)
