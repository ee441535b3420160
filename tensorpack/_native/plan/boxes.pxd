# cython: infer_types=True
# Cuts an index space into boxes: loop nests in which each of up to three views moves by constant strides.
from tensorpack._native.kernels.kernel cimport tp_loop
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport (
    ascending, capped_lcm, capped_product, divide_up, gcd, magnitude, remainder
)
from tensorpack._native.plan.program cimport Loops
from tensorpack._native.plan.views cimport Axes, Axis, Space, axes_along, is_plain, offset_of, target_alone


cdef struct Box:
    Index[3] offsets  # one per view
    Loops loops
    Index padding, run  # so many zero bytes follow each `run` bytes of the target

ctypedef List[Box] Boxes

# `times` turns of `steps` indices each.
cdef struct Pace:
    Index times, steps

# Indices of one logical axis along which every view has constant strides.
cdef struct Piece:
    Index first
    List[Pace] paces  # none of a single turn


cdef inline Box box_at(Index offset, Loops loops) noexcept nogil:
    """A box of the target alone."""
    cdef Box box
    box.offsets[0], box.offsets[1], box.offsets[2] = offset, 0, 0
    box.loops, box.padding, box.run = loops, 0, 0
    return box


cdef inline Index stride_in(tp_loop loop, Index view) noexcept nogil:
    return loop.target if view == 0 else loop.source if view == 1 else loop.second


cdef inline Index turns(Loops loops) noexcept nogil:
    cdef Index count = 1
    for loop in loops:
        count *= loop.times
    return count


cdef inline Index period(Axes axes) noexcept nogil:
    """After how many indices all of these axes repeat their pattern."""
    cdef Index indices = 1
    for axis in axes:
        if not is_plain(axis):
            indices = capped_lcm(indices, axis.digits[0].block // gcd(axis.digits[0].block, axis.step))
    return indices


cdef inline Index steps_to_edge(Axis axis, Index block, Index index) noexcept nogil:
    cdef Index inside = remainder(axis.start + axis.step * index, block)
    return divide_up(block - inside, axis.step) if axis.step > 0 else inside // -axis.step + 1


cdef inline Box box_of(Axes axes, Piece piece) noexcept nogil:
    cdef Loops loops
    cdef Box box = box_at(0, loops)
    cdef Index[3] strides = [0, 0, 0]
    for view in range(axes.count):
        box.offsets[view] = offset_of(axes[view], piece.first)
    for pace in piece.paces:
        for view in range(axes.count):
            strides[view] = offset_of(axes[view], piece.first + pace.steps) - box.offsets[view]
        box.loops.add(tp_loop(pace.times, strides[0], strides[1], strides[2], 0))
    return box


cdef inline void cut_into(List[Piece]* pieces, Axes axes, Index first, Index size, List[Pace] paces) noexcept nogil:
    """Adds parts that cross no block's edge at an uneven pace, each inside the loops of `paces`."""
    cdef Index end = first + size, repeat = 1, longest = 0, block = 0, each
    cdef Axis coarsest
    for axis in axes:
        for digit in axis.digits.first(axis.digits.count - 1):
            if axis.step % digit.block and steps_to_edge(axis, digit.block, first) < size:
                each = digit.block // gcd(digit.block, axis.step)
                repeat = capped_lcm(repeat, each)
                if each > longest or (each == longest and digit.block > block):
                    longest, block, coarsest = each, digit.block, axis
    if not block:
        if size > 1:
            paces.add(Pace(size, 1))
        pieces.add(Piece(first, paces))
        return

    part = steps_to_edge(coarsest, block, first)
    if part < steps_to_edge(coarsest, block, first - 1):  # finish the block that has begun, so that the rest is aligned
        cut_into(pieces, axes, first, part, paces)
        first += part
    times = (end - first) // repeat
    if times > 1:
        repeated = paces
        repeated.add(Pace(times, repeat))
        cut_into(pieces, axes, first, repeat, repeated)
        first += times * repeat
    while first < end:
        part = min(steps_to_edge(coarsest, block, first), end - first)
        cut_into(pieces, axes, first, part, paces)
        first += part


cdef inline List[Piece] pieces_of(Axes axes, Index first, Index size) noexcept nogil:
    """Cuts `size` indices of one logical axis, in any number of views. 70 in blocks of 32 is 2 x 32, then 6."""
    cdef List[Piece] pieces
    cdef List[Pace] paces
    if size:
        cut_into(&pieces, axes, first, size, paces)
    return pieces


cdef inline Boxes cut(Axes axes, Index first, Index size) noexcept nogil:
    cdef Boxes boxes
    for piece in pieces_of(axes, first, size):
        boxes.add(box_of(axes, piece))
    return boxes


cdef inline List[Boxes] cut_axes(Space space) noexcept nogil:
    cdef List[Boxes] pieces
    for position in range(space.shape.count):
        pieces.add(cut(axes_along(space.views, position), 0, space.shape[position]))
    return pieces


cdef inline Index count_boxes(Space space) noexcept nogil:
    cdef Index count = 1
    for position in range(space.shape.count):
        axes = axes_along(space.views, position)
        if period(axes) > 1:
            count = capped_product(count, pieces_of(axes, 0, space.shape[position]).count)
    return count


cdef inline void join_into(Boxes* boxes, List[Boxes] pieces, Index position, Box begun) noexcept nogil:
    if position == pieces.count:
        boxes.add(begun)
        return
    for piece in pieces[position]:
        box = begun
        for view in range(3):
            box.offsets[view] += piece.offsets[view]
        box.loops.extend(piece.loops)
        box.padding += piece.padding
        box.run += piece.run
        join_into(boxes, pieces, position + 1, box)


cdef inline Boxes joined(List[Boxes] pieces) noexcept nogil:
    """A box for each way to take one piece of every axis."""
    cdef Boxes boxes
    cdef Loops loops
    join_into(&boxes, pieces, 0, box_at(0, loops))
    return boxes


cdef inline Index trailing_padding(Axis axis, Index extent, Box last, Index itemsize) noexcept nogil:
    """How many padding indices lie right behind an axis's last piece, if that is one contiguous run of the target."""
    if not axis.padding or axis.digits.last().stride != itemsize:
        return 0
    if is_plain(axis):
        return axis.padding
    block = axis.digits[axis.digits.count - 2].block
    in_block = (axis.start + extent) % block
    return min(remainder(-in_block, block), axis.padding) if turns(last.loops) <= in_block else 0


cdef inline Boxes padding_boxes(Space space, Index inner, Index attached) noexcept nogil:
    """Each padded axis in turn: its padding, over the data of the axes before it and all of those after it.

    The `inner` axis, some of whose padding is `attached` to the data, comes last: that covers only the others' data.
    """
    cdef Boxes boxes
    cdef List[Boxes] spans
    cdef List[Index] padded
    axes = space.views[0].axes
    for position in range(axes.count):
        if axes[position].padding and position != inner:
            padded.add(position)
    if inner >= 0 and axes[inner].padding > attached:
        padded.add(inner)
    for position in range(axes.count if padded.count else 0):
        spans.add(cut(axes_along(space.views, position), 0, space.shape[position] + axes[position].padding))
    for position in padded:
        axis, extent = axes_along(space.views, position), space.shape[position]
        done = attached if position == inner else 0
        spans[position] = cut(axis, extent + done, axes[position].padding - done)
        boxes.extend(joined(spans))
        spans[position] = cut(axis, 0, extent)
    return boxes


cdef inline Boxes split(Space space, Boxes* fills) noexcept nogil:
    """The boxes that hold data. `fills` gets those of the target's padding that could not be attached to one."""
    cdef List[Boxes] pieces = cut_axes(space)
    cdef Index itemsize = space.views[0].itemsize, inner = -1, attached = 0
    for position in range(pieces.count):
        last = &pieces[position].last()
        attached = trailing_padding(space.views[0].axes[position], space.shape[position], last[0], itemsize)
        if attached:
            inner, last.padding, last.run = position, attached * itemsize, turns(last.loops) * itemsize
            break
    fills[0] = padding_boxes(target_alone(space), inner, attached)
    return joined(pieces)


cdef inline Box flip(Box box, Index position) noexcept nogil:
    """The same box, with one loop running backwards."""
    loop = box.loops[position]
    for view in range(3):
        box.offsets[view] += (loop.times - 1) * stride_in(loop, view)
    box.loops = box.loops.replaced(position, tp_loop(loop.times, -loop.target, -loop.source, -loop.second, 0))
    return box


cdef inline bint follows(tp_loop outer, tp_loop inner) noexcept nogil:
    for view in range(3):
        if stride_in(outer, view) != stride_in(inner, view) * inner.times:
            return False
    return True


cdef inline Box normalise(Box box) noexcept nogil:
    """Loops that walk the target forwards, innermost first, merged where one continues another."""
    cdef List[Index] strides
    cdef Loops loops
    for position in range(box.loops.count):
        strides.add(magnitude(box.loops[position].target))
        if box.loops[position].target < 0:
            box = flip(box, position)
    for position in ascending(strides):
        if loops.count and follows(box.loops[position], loops.last()):
            loops[loops.count - 1].times *= box.loops[position].times
        else:
            loops.add(box.loops[position])
    box.loops = loops
    return box
