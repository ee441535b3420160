# cython: infer_types=True
# Passes that rewrite the whole index space, before it is tiled.
from tensorpack._native.plan.arena cimport Index, List
from tensorpack._native.plan.program cimport Shape
from tensorpack._native.plan.views cimport Axis, Digit, Space, View, is_plain, offset_of, plain_axis, stride_of


cdef inline List[Digit] without_continued(List[Digit] digits) noexcept nogil:
    """Drops the digits that only continue the next one, and those under a block of one, which are always 0."""
    for position in reversed(range(digits.count - 1)):
        outer, inner = digits[position], digits[position + 1]
        if outer.block == inner.block:
            digits = digits.without(position + 1)
        elif outer.stride == inner.stride * (outer.block // inner.block):
            digits = digits.without(position)
    return digits


cdef inline Axis flattened(Axis axis, Index extent, Index* offset) noexcept nogil:
    """The axis with the fewest digits. What stays constant along it goes into `offset`."""
    cdef Index last = axis.start + axis.step * (extent + axis.padding - 1)
    while not is_plain(axis) and axis.start // axis.digits[0].block == last // axis.digits[0].block:
        top = axis.digits[0]
        offset[0] += axis.start // top.block * top.stride
        axis.digits, axis.start, last = axis.digits.without(0), axis.start % top.block, last % top.block
    axis.digits = without_continued(axis.digits)
    if axis.step % axis.digits[0].block or (is_plain(axis) and axis.start == 0 and axis.step == 1):
        return axis
    offset[0] += offset_of(axis, 0)
    return plain_axis(stride_of(axis), axis.padding)


cdef inline View flatten_digits(View view, Shape shape) noexcept nogil:
    view.axes = view.axes.copy()
    for position in range(shape.count):
        view.axes[position] = flattened(view.axes[position], shape[position], &view.offset)
    return view


cdef inline Space without_axis(Space space, Index position) noexcept nogil:
    space = Space(space.shape.without(position), space.views.copy())
    for index in range(space.views.count):
        space.views[index].axes = space.views[index].axes.without(position)
    return space


cdef inline Space drop_unit_axes(Space space) noexcept nogil:
    """Needs flattened digits, so that such an axis adds no offset."""
    for position in reversed(range(space.shape.count)):
        if space.shape[position] == 1 and not space.views[0].axes[position].padding:
            space = without_axis(space, position)
    return space


cdef inline bint continues(Space space, Index outer, Index inner) noexcept nogil:
    for view in space.views:
        above, below = view.axes[outer], view.axes[inner]
        if not (is_plain(above) and is_plain(below)) or below.padding:
            return False
        if above.digits[0].stride != below.digits[0].stride * space.shape[inner]:
            return False
    return True


cdef inline Space fuse_axes(Space space) noexcept nogil:
    """Joins axes that follow each other in every view, as H and W mostly do."""
    for outer in range(space.shape.count):
        for inner in range(space.shape.count):
            if outer != inner and continues(space, outer, inner):
                fused, place = without_axis(space, outer), inner - 1 if outer < inner else inner
                fused.shape[place] *= space.shape[outer]
                fused.views[0].axes[place].padding = space.views[0].axes[outer].padding * space.shape[inner]
                return fuse_axes(fused)
    return space


cdef inline Space simplify(Space space) noexcept nogil:
    space.views = space.views.copy()
    for index in range(space.views.count):
        space.views[index] = flatten_digits(space.views[index], space.shape)
    return fuse_axes(drop_unit_axes(space))
