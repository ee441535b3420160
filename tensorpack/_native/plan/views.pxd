# cython: infer_types=True
# Where each element of a logical index space lies in one memory.
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport checked, checked_product, divide_down, magnitude
from tensorpack._native.plan.program cimport Memory, Operand, Shape


# Each `block` positions along an axis add `stride` bytes.
cdef struct Digit:
    Index block, stride

# Index i is at position `start + step * i`, which is written in `digits`, most significant first.
cdef struct Axis:
    List[Digit] digits
    Index start, step
    Index padding  # indices past the end that a target stores, as zeros

ctypedef List[Axis] Axes

cdef struct View:
    Memory memory
    Index offset, itemsize
    Axes axes
    Index end  # kernels may load whole vectors up to here, though they use only the view's own bytes
    List[Index] tile_strides

ctypedef List[View] Views

# Several views of one logical shape. The first is the target.
cdef struct Space:
    Shape shape
    Views views


cdef inline Axis plain_axis(Index stride, Index padding) noexcept nogil:
    cdef List[Digit] digits
    digits.add(Digit(1, stride))
    return Axis(digits, 0, 1, padding)


cdef inline bint is_plain(Axis axis) noexcept nogil:
    return axis.digits.count == 1


cdef inline Index offset_of_position(List[Digit] digits, Index position) noexcept nogil:
    cdef Index offset = 0, value
    for digit in digits.first(digits.count - 1):
        value = divide_down(position, digit.block)
        offset += value * digit.stride
        position -= value * digit.block
    return offset + position * digits.last().stride


cdef inline Index offset_of(Axis axis, Index index) noexcept nogil:
    return offset_of_position(axis.digits, axis.start + axis.step * index)


cdef inline Index stride_over(Axis axis, Index steps) noexcept nogil:
    """The bytes from the first index to another, `steps` later."""
    return offset_of(axis, steps) - offset_of(axis, 0)


cdef inline Index stride_of(Axis axis) noexcept nogil:
    return stride_over(axis, 1)


cdef inline View view_of(Memory memory, Index offset, Index itemsize, Axes axes) noexcept nogil:
    cdef View view
    view.memory, view.offset, view.itemsize, view.axes, view.end = memory, offset, itemsize, axes, 0
    return view


cdef inline View uniform_view(Memory memory, Index offset, Index itemsize, Index rank) noexcept nogil:
    """Every index has the same element."""
    cdef Axes axes
    cdef Axis still = plain_axis(0, 0)
    for _ in range(rank):
        axes.add(still)
    cdef View view = view_of(memory, offset, itemsize, axes)
    view.end = offset + itemsize
    return view


cdef inline Operand operand_at(View view, Index offset) noexcept nogil:
    return Operand(view.memory, view.offset + offset, view.tile_strides)


cdef inline Operand fixed_operand(Memory memory, Index offset) noexcept nogil:
    """One that does not move from tile to tile."""
    cdef Operand operand
    operand.memory, operand.offset = memory, offset
    return operand


cdef inline View with_axis(View view, Index position, Axis axis) noexcept nogil:
    view.axes = view.axes.replaced(position, axis)
    return view


cdef inline View with_padding(View view, Index position, Index padding) noexcept nogil:
    cdef Axis axis = view.axes[position]
    axis.padding = padding
    return with_axis(view, position, axis)


cdef inline View without_padding(View view) noexcept nogil:
    view.axes = view.axes.copy()
    for position in range(view.axes.count):
        view.axes[position].padding = 0
    return view


cdef inline View sliced(View view, Index position, Index first, Index step) noexcept nogil:
    """As `[first::step]` along one axis."""
    cdef Axis axis = view.axes[position]
    axis.start += axis.step * first
    axis.step *= step
    return with_axis(view, position, axis)


cdef inline View with_end(View view, Shape shape) noexcept nogil:
    """Lets kernels read up to the view's last byte."""
    view.end = view.offset + view.itemsize
    for position in range(shape.count):
        view.end += max(offset_of(view.axes[position], 0), offset_of(view.axes[position], shape[position] - 1))
    return view


cdef inline void check_reach(View view, Shape shape) noexcept nogil:
    """Refuses a view whose offsets could overflow."""
    cdef Index reach = magnitude(checked(view.offset)), last
    for position in range(shape.count):
        axis = view.axes[position]
        last = checked(axis.start) + checked_product(axis.step, max(shape[position] + axis.padding - 1, 0))
        last = max(last, axis.start)
        for digit in axis.digits:
            reach = checked(reach + magnitude(checked_product(last // digit.block, digit.stride)))
            last = min(last, digit.block - 1)


cdef inline Space space_of(Shape shape, View target, View source) noexcept nogil:
    cdef Views views
    views.add(target)
    views.add(source)
    return Space(shape, views)


cdef inline Space space_with(Space space, View view) noexcept nogil:
    space.views.add(view)
    return space


cdef inline Space target_alone(Space space) noexcept nogil:
    return Space(space.shape, space.views.first(1))


cdef inline Space data_alone(Space space) noexcept nogil:
    return Space(space.shape, space.views.replaced(0, without_padding(space.views[0])))


cdef inline Axes axes_along(Views views, Index position) noexcept nogil:
    """One logical axis, as each view has it."""
    cdef Axes axes
    for view in views:
        axes.add(view.axes[position])
    return axes
