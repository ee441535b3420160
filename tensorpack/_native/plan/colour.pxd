# cython: infer_types=True
# The steps that turn one tile's colour components into others. Every view has the axes N, C, H and W.
#
# A component is a view of one channel. Where two pixels share a sample, its axis has a last digit of stride 0.
from libc.string cimport memcmp

from tensorpack._native.kernels.kernel cimport TP_AVERAGE, TP_MIX_PAIRS, TP_MIX_PLANES, tp_kernel_id, tp_loop, tp_mix
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport magnitude
from tensorpack._native.plan.boxes cimport Boxes, normalise, split
from tensorpack._native.plan.draft cimport Tile, inner_loops, once, place_constant, step_of
from tensorpack._native.plan.moves cimport add_moves
from tensorpack._native.plan.program cimport CONSTANTS, Shape
from tensorpack._native.plan.scratch cimport dense_scratch
from tensorpack._native.plan.simplify cimport simplify
from tensorpack._native.plan.views cimport (
    Axes, Axis, Digit, View, Views, fixed_operand, is_plain, offset_of, operand_at, plain_axis, sliced, space_of,
    space_with, stride_of, with_axis
)


cdef enum:
    N, C, H, W

ctypedef List[tp_mix] Mixes

# The rows and columns of pixels that share one sample.
cdef struct Cell:
    Index rows, columns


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
    return is_plain(view.axes[W]) and stride_of(view.axes[W]) == 1


cdef inline View scratch_pixels(Tile* tile, Shape shape, bint planar) noexcept nogil:
    """Room for bytes, with each channel a plane or else innermost."""
    cdef Axes order
    for position in range(4):
        order.add(plain_axis(1 if position == C and not planar else 8 - position, 0))
    return dense_scratch(tile, shape, order, 1)


cdef inline void move_pixels(Tile* tile, Shape shape, View target, View source) noexcept nogil:
    space = simplify(space_of(shape, target, source))
    add_moves(tile, space.shape, space.views[0], space.views[1])


cdef inline View as_planes(Tile* tile, Shape shape, Views components) noexcept nogil:
    """The components as one view with dense rows. They are copied only if they are not that already."""
    cdef View whole
    is_stacked = stack(&whole, components)
    if is_stacked and has_dense_rows(whole):
        return whole
    planes = scratch_pixels(tile, shape.replaced(C, components.count), True)
    if is_stacked:
        move_pixels(tile, shape.replaced(C, components.count), planes, whole)
        return planes
    for index in range(components.count):
        move_pixels(tile, shape.replaced(C, 1), channel(planes, index), components[index])
    return planes


cdef inline void interleave(Tile* tile, Shape shape, View target, Views components) noexcept nogil:
    """Moves the components into the target's channels."""
    cdef View source
    if not stack(&source, components):
        source = as_planes(tile, shape, components)
    move_pixels(tile, shape.replaced(C, components.count), target, source)


cdef inline void add_rows(
    Tile* tile, tp_kernel_id kernel, Shape shape, View target, View first, View second, tp_loop row, Mixes mixes
) noexcept nogil:
    """Runs a kernel whose inner loop is `row` on every row, and for each of the `mixes` if it takes any."""
    cdef Boxes fills
    cdef tp_loop each_channel = once()
    if mixes.count:
        each_channel = tp_loop(mixes.count, stride_of(target.axes[C]), 0, 0, sizeof(tp_mix))
    constants = place_constant(tile.draft, mixes.begin(), mixes.count * sizeof(tp_mix))
    for rows in split(space_with(space_of(shape.replaced(C, 1).replaced(W, 1), target, first), second), &fills):
        box = normalise(rows)
        step = step_of(kernel, inner_loops(each_channel, row, 1, 0), box.loops, operand_at(target, box.offsets[0]))
        step.operands[1], step.operands[2] = operand_at(first, box.offsets[1]), operand_at(second, box.offsets[2])
        step.operands[3] = fixed_operand(CONSTANTS, constants)
        tile.steps.add(step)


cdef inline void mix_planes(Tile* tile, Shape shape, View target, Views components, Mixes mixes) noexcept nogil:
    planes = as_planes(tile, shape, components)
    row = tp_loop(shape[W], 1, 1, 1, 0)
    add_rows(tile, TP_MIX_PLANES, shape, target, channel(planes, 0), channel(planes, 1), row, mixes)


cdef inline void mix_pairs(Tile* tile, Shape shape, View target, Views components, Mixes mixes) noexcept nogil:
    cdef Views chroma
    cdef View pairs
    luma, halved = as_planes(tile, shape, components.first(1)), shape.replaced(C, 2).replaced(W, shape[W] // 2)
    for component in components.without(0):
        chroma.add(sliced(component, W, 0, 2))
    if not stack(&pairs, chroma) or magnitude(stride_of(pairs.axes[C])) != 1 or stride_of(pairs.axes[W]) != 2:
        pairs = scratch_pixels(tile, halved, False)
        interleave(tile, halved, pairs, chroma)
    elif stride_of(pairs.axes[C]) < 0:  # the third component comes first in memory
        pairs, mixes = chroma[1], mixes.copy()
        for index in range(mixes.count):
            weights = &mixes[index].weights[0]
            weights[1], weights[2] = weights[2], weights[1]
    add_rows(tile, TP_MIX_PAIRS, shape, target, luma, pairs, tp_loop(halved[W], 2, 2, 2, 0), mixes)


cdef inline Views in_whole_pairs(Views components, Index* width) noexcept nogil:
    """Chroma serves pairs of pixels, so all those in reach are converted, and the wanted pixels picked afterwards."""
    cdef Views widened
    columns = components[0].axes[W]
    last = columns.start + columns.step * (width[0] - 1)
    first = min(columns.start, last) // 2 * 2
    width[0] = max(columns.start, last) // 2 * 2 + 2 - first
    for component in components:
        widened.add(with_axis(component, W, Axis(component.axes[W].digits, first, 1, 0)))
    return widened


cdef inline bint shares_columns(Views components) noexcept nogil:
    return components.count > 1 and not is_plain(components[1].axes[W])


cdef inline View mixed(Tile* tile, Shape shape, Views components, Mixes mixes, const View* target) noexcept nogil:
    """Computes the channels as planes: in `target` if there is one and they can go there, else in scratch."""
    cdef Index width = shape[W]
    columns, is_shared = components[0].axes[W], shares_columns(components)
    if is_shared:
        components = in_whole_pairs(components, &width)
    cdef bint is_exact = width == shape[W] and are_alike(columns, components[0].axes[W])
    reached = shape.replaced(C, mixes.count).replaced(W, width)
    cdef View result = target[0] if target and is_exact else scratch_pixels(tile, reached, True)
    if is_shared:
        mix_pairs(tile, reached, result, components, mixes)
    else:
        mix_planes(tile, reached, result, components, mixes)
    return result if is_exact else sliced(result, W, columns.start - components[0].axes[W].start, columns.step)


cdef inline View one_per_cell(View view, Cell cell) noexcept nogil:
    return sliced(sliced(view, H, 0, cell.rows), W, 0, cell.columns)


cdef inline Shape in_cells(Shape shape, Cell cell, Index channels) noexcept nogil:
    shape = shape.replaced(C, channels)
    shape[H], shape[W] = shape[H] // cell.rows, shape[W] // cell.columns
    return shape


cdef inline Views subsampled(Tile* tile, Shape shape, Views components, Cell cell) noexcept nogil:
    """Each component's mean over cells, rounded half up. A cell is at most 2 x 2."""
    cdef Views samples
    cdef Mixes none
    axes = components[0].axes
    if (cell.rows == 1 or not stride_of(axes[H])) and (cell.columns == 1 or not stride_of(axes[W])):
        for component in components:
            samples.add(one_per_cell(component, cell))
        return samples
    cells, planes = in_cells(shape, cell, components.count), as_planes(tile, shape, components)
    samples = channels_of(scratch_pixels(tile, cells, True), components.count)
    for index in range(components.count):
        upper = sliced(channel(planes, index), H, 0, cell.rows)
        lower = sliced(channel(planes, index), H, cell.rows - 1, cell.rows)
        add_rows(tile, TP_AVERAGE, cells, samples[index], upper, lower, tp_loop(cells[W], 1, 2, 2, 0), none)
    return samples
