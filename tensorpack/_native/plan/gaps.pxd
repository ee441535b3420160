# cython: infer_types=True
# Accounts for every byte of a packed target that no index reaches.
from tensorpack._native.kernels.kernel cimport tp_loop
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.arithmetic cimport ascending
from tensorpack._native.plan.program cimport Loops
from tensorpack._native.plan.views cimport Space, plain_axis, with_padding


# Target bytes that belong to no index, such as the end of a row with an odd pitch.
cdef struct Gap:
    Index offset, size
    Loops loops

# A digit of the target, with its place.
cdef struct Level:
    Index axis, block, extent, stride
    bint outermost


cdef inline List[Level] levels_of(Space space) noexcept nogil:
    """In memory order, innermost first. A digit that never steps can have any stride, and is left out."""
    cdef List[Level] levels, in_order
    cdef List[Index] strides
    for position in range(space.shape.count):
        axis = space.views[0].axes[position]
        above = space.shape[position] + axis.padding
        for place in range(axis.digits.count):
            digit = axis.digits[place]
            if above // digit.block > 1:
                levels.add(Level(position, digit.block, above // digit.block, digit.stride, place == 0))
                strides.add(digit.stride)
            above = digit.block
    for index in ascending(strides):
        in_order.add(levels[index])
    return in_order


cdef inline Space with_element_axis(Space space) noexcept nogil:
    """One more axis, of one element, whose padding can be the gap between two elements."""
    space.shape.add(1)
    space.views = space.views.copy()
    for index in range(space.views.count):
        space.views[index].axes.add(plain_axis(space.views[index].itemsize, 0))
    return space


cdef inline Space absorb_gaps(Space space, Index nbytes, List[Gap]* gaps) noexcept nogil:
    """A gap becomes padding of the axis inside it where it can, so that the kernel which writes that zeroes it too."""
    cdef List[Level] stored = levels_of(space), levels
    cdef Index itemsize = space.views[0].itemsize, earlier = gaps.count
    if (stored[0].stride if stored.count else nbytes) > itemsize:
        levels.add(Level(space.shape.count, 1, 1, itemsize, True))
        space = with_element_axis(space)
    levels.extend(stored)

    cdef Loops outside, no_loops
    target = space.views[0]
    for position in range(levels.count):
        level = levels[position]
        used = level.extent * level.stride
        spare = (levels[position + 1].stride if position + 1 < levels.count else nbytes) - used
        # Padding elements would have the gaps found so far inside them, and nothing would zero those.
        if spare and gaps.count == earlier and level.outermost and spare % level.stride == 0:
            padding = target.axes[level.axis].padding + spare // level.stride * level.block
            target = with_padding(target, level.axis, padding)
        elif spare:
            outside = no_loops
            for outer in range(position + 1, levels.count):
                outside.add(tp_loop(levels[outer].extent, levels[outer].stride, 0, 0, 0))
            gaps.add(Gap(used, spare, outside))
    return Space(space.shape, space.views.replaced(0, target))
