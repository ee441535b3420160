"""Splits a region into its size, which a plan depends on, and its origin, which is only an operand."""

from cpython.slice cimport PySlice_AdjustIndices, PySlice_Unpack


cdef bint _overruns(end, Py_ssize_t size) except -1:
    return end is not None and not -size - 1 <= end <= size


cdef tuple _locate(region, tuple shape):
    cdef tuple parts = tuple(region) if isinstance(region, (tuple, list)) else (region,)
    cdef Py_ssize_t rank = len(shape), given = len(parts), dots = given, axis, size, start, stop, step, count
    for axis in range(len(parts)):
        if parts[axis] is Ellipsis:
            dots, given = axis, given - 1
            break
    if given > rank:
        return None
    cdef list extents = [], steps = [], origin = []
    for axis in range(rank):
        size = shape[axis]
        start, step, count = 0, 1, size
        if not dots <= axis < dots + rank - given:
            part = parts[axis if axis < dots else axis + len(parts) - rank]
            if type(part) is not slice or size < 0:
                return None
            PySlice_Unpack(part, &start, &stop, &step)
            if given == len(parts) < rank and (_overruns(part.start, size) or _overruns(part.stop, size)):
                return None
            count = PySlice_AdjustIndices(size, &start, &stop, step)
        extents.append(count)
        steps.append(step if count > 1 else 1)
        origin.append(min(start, start + step * (count - 1)) if count else 0)
    return (tuple(extents), tuple(steps)), tuple(origin)


def locate(region, shape):
    """((extents, steps), origin), the origin being the least index along each axis. None if either is unsound."""
    try:
        return _locate(region, shape) if type(shape) is tuple else None
    except (TypeError, ValueError, OverflowError):
        return None
