# cython: infer_types=True
# Colour components in a tile, and what decoding and encoding them share. Every view has the axes N, C, H and W.
#
# A component is a view of one channel. Where two pixels share a sample, its axis has a last digit of stride 0.
from libc.string cimport memcmp

from tensorpack._native.kernels.kernel cimport TP_DECODE, tp_box, tp_kernel_id, tp_loop, tp_mix
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport magnitude
from tensorpack._native.plan.boxes cimport Box, Boxes, cut_axes, joined
from tensorpack._native.plan.draft cimport Tile, inner_loops, once, pop, step_of
from tensorpack._native.plan.moves cimport add_moves
from tensorpack._native.plan.program cimport Shape
from tensorpack._native.plan.scratch cimport dense_scratch
from tensorpack._native.plan.simplify cimport simplify
from tensorpack._native.plan.views cimport (
    Axes, Axis, Digit, Space, View, Views, is_plain, offset_of, operand_at, plain_axis, sliced, space_of, stride_of,
    stride_over, with_axis
)


cdef enum:
    N, C, H, W

ctypedef List[tp_mix] Mixes


cdef inline View channel(View view, Index index) noexcept nogil:
    view.offset += offset_of(view.axes[C], index)
    return with_axis(view, C, plain_axis(0, 0))


cdef inline Views channels_of(View view, Index count) noexcept nogil:
    cdef Views components
    for index in range(count):
        components.add(channel(view, index))
    return components


cdef inline bint are_alike(Axis a, Axis b) noexcept nogil:
    if a.start != b.start or a.step != b.step or a.digits.count != b.digits.count:
        return False
    return not memcmp(a.digits.begin(), b.digits.begin(), a.digits.count * sizeof(Digit))


cdef inline bint stack(View* whole, Views components) noexcept nogil:
    """Makes the components the channels of one view, if they lie evenly spaced in one memory."""
    first = components[0]
    spacing = components[1].offset - first.offset if components.count > 1 else first.itemsize
    for index in range(components.count):
        other = components[index]
        if other.memory != first.memory or other.offset != first.offset + index * spacing:
            return False
        for position in range(first.axes.count):
            if not are_alike(other.axes[position], first.axes[position]):
                return False
        first.end = max(first.end, other.end)
    whole[0] = with_axis(first, C, plain_axis(spacing, 0))
    return True


cdef inline bint has_dense_rows(View view) noexcept nogil:
    return is_plain(view.axes[W]) and stride_of(view.axes[W]) == view.itemsize


cdef inline bint is_pixels(View view, Index size) noexcept nogil:
    """Whether the channels are neighbours, in either order, in pixels of `size` bytes."""
    return stride_of(view.axes[W]) == size and magnitude(stride_of(view.axes[C])) == 1


cdef inline Index sharers_of(View component) noexcept nogil:
    """How many pixels of a row have one sample."""
    return component.axes[W].digits[0].block


cdef inline Index sample_step(View component) noexcept nogil:
    """The bytes from one sample of a row to the next."""
    return stride_of(component.axes[W]) if is_plain(component.axes[W]) else component.axes[W].digits[0].stride


cdef inline bint suit_kernels(Views components) noexcept nogil:
    """Whether three components lie in planes, with the chroma in pairs, or packed: see tp_colour."""
    luma, second, third = components[0], components[1], components[2]
    size, step = luma.itemsize, sample_step(second)
    if step != sample_step(third):
        return False
    if step == size:
        return sample_step(luma) == size
    if second.memory != third.memory or 2 * magnitude(third.offset - second.offset) != step:
        return False
    if step == 2 * size:
        return sample_step(luma) == size
    cdef bint take_turns = magnitude(luma.offset - min(second.offset, third.offset)) == 1
    return size == 1 and sharers_of(second) == 2 and step == 4 and sample_step(luma) == 2 and take_turns


cdef inline View scratch_planes(Tile* tile, Shape shape, Index itemsize) noexcept nogil:
    cdef Axes order
    for position in range(4):
        order.add(plain_axis(8 - position, 0))
    return dense_scratch(tile, shape, order, itemsize)


cdef inline View scratch_pixels(Tile* tile, Shape shape) noexcept nogil:
    cdef Axes order
    for position in range(4):
        order.add(plain_axis(1 if position == C else 8 - position, 0))
    return dense_scratch(tile, shape, order, 1)


cdef inline void move_pixels(Tile* tile, Shape shape, View target, View source) noexcept nogil:
    space = simplify(space_of(shape, target, source))
    add_moves(tile, space.shape, space.views[0], space.views[1])


cdef inline View as_planes(Tile* tile, Shape shape, Views components) noexcept nogil:
    """The components as one view with dense rows. They are copied only if they are not that already."""
    cdef View whole
    cdef Index done = 0, count
    if stack(&whole, components) and has_dense_rows(whole):
        return whole
    planes = scratch_planes(tile, shape.replaced(C, components.count), components[0].itemsize)
    while components.count:  # as many at once as are the channels of one view
        count = components.count
        while not stack(&whole, components.first(count)):
            count -= 1
        move_pixels(tile, shape.replaced(C, count), sliced(planes, C, done, 1), whole)
        for _ in range(count):
            components = components.without(0)
        done += count
    return planes


cdef inline tp_box row_box(Index pixels, Views operands, Mixes mixes) noexcept nogil:
    """A box whose inner loop is one row of the four `operands`, the last two of which are chroma."""
    row = tp_loop(
        pixels, sample_step(operands[0]), sample_step(operands[1]), sample_step(operands[2]), sample_step(operands[3])
    )
    cdef tp_box box = inner_loops(once(), row, operands[1].itemsize, 0)
    box.colour.channels, box.colour.sharers = mixes.count, sharers_of(operands[2])
    box.colour.phase = operands[2].axes[W].start % sharers_of(operands[2])
    for index in range(mixes.count):
        box.colour.mixes[index] = mixes[index]
    return box


cdef inline tp_loop to_later_row(Views operands, Index rows) noexcept nogil:
    """A loop of one turn, whose strides tell a kernel what to fetch in advance."""
    cdef Index[4] strides
    if not operands[1].tile_strides.count:  # a lone tile, such as a row that is sampled for resizing
        return once()
    for place in range(4):
        strides[place] = stride_over(operands[place].axes[H], rows)
    return tp_loop(1, strides[0], strides[1], strides[2], strides[3])


cdef inline void add_rows(Tile* tile, tp_kernel_id kernel, tp_box box, Shape shape, Views operands) noexcept nogil:
    """Runs a box on every row. Two that have the same chroma become its middle loop."""
    cdef Box rows, of_fourth
    cdef tp_box each
    cdef Index taken  # rows in each turn of the outer loop
    shape = shape.replaced(C, 1).replaced(W, 1)
    # A box has three views. The last two operands have the same blocks, and so are cut alike.
    cdef Boxes boxes = joined(cut_axes(Space(shape, operands.first(3))))
    cdef Boxes others = joined(cut_axes(Space(shape, operands.without(2))))
    for index in range(boxes.count):
        rows, of_fourth, each, taken = boxes[index], others[index], box, 1
        rows.loops = rows.loops.copy()
        for position in range(rows.loops.count):
            rows.loops[position].third = of_fourth.loops[position].second
        if kernel == TP_DECODE and rows.loops.count and rows.loops.last().times == 2 and not rows.loops.last().second:
            each.middle, taken = pop(&rows.loops), 2
        if not rows.loops.count:
            rows.loops.add(to_later_row(operands, taken))
        step = step_of(kernel, each, rows.loops, operand_at(operands[0], rows.offsets[0]))
        for place in range(1, 3):
            step.operands[place] = operand_at(operands[place], rows.offsets[place])
        step.operands[3] = operand_at(operands[3], of_fourth.offsets[2])
        tile.steps.add(step)


cdef inline Views four(View target, View source, View second, View third) noexcept nogil:
    cdef Views operands
    operands.add(target)
    operands.add(source)
    operands.add(second)
    operands.add(third)
    return operands
