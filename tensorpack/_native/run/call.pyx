# cython: infer_types=True
"""One prepared call. It checks its buffers every time, and turns to Python only to adapt or to refuse one."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING
from libc.stdint cimport uint8_t, uintptr_t
from libcpp.vector cimport vector

from tensorpack._native.kernels.kernel cimport Status
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.planner cimport Executable, Planner
from tensorpack._native.plan.program cimport MEMORIES, MOST_PLANES, TABLE, TARGET
from tensorpack._native.run.executor cimport execute
from tensorpack._native.run.memory cimport aligned_empty

from numpy import may_share_memory

from tensorpack._errors import LayoutError
from tensorpack._interop.arrays import overlapping_out, read_only

cnp.import_array()


cdef inline bint _has_shape(cnp.ndarray array, const vector[Py_ssize_t]& shape) noexcept:
    cdef int axis
    if <size_t>array.ndim != shape.size():
        return False
    for axis in range(array.ndim):
        if array.shape[axis] != shape[axis]:
            return False
    return True


@cython.auto_pickle(False)
cdef class Port:
    """What one buffer of a call must be: packed, if `strides` is None, or else an array with just these strides.

    A subclass adds `adapt(value)`, which returns an ndarray that fits or raises an error that says why none does.
    It may override `check_shape` too.
    """

    cdef readonly tuple shape
    cdef readonly cnp.dtype dtype
    cdef bint packed
    cdef vector[Py_ssize_t] extents, strides
    cdef vector[Py_ssize_t] accepted  # the last other shape that passed `check_shape`
    cdef Py_ssize_t low, high  # its bytes, relative to the first element

    def __init__(self, tuple shape not None, cnp.dtype dtype not None, strides=None):
        self.shape, self.dtype, self.packed = shape, dtype, strides is None
        self.extents, self.strides = shape, strides or ()
        if not self.packed and self.strides.size() != self.extents.size():
            raise ValueError("Need one stride per axis.")
        low, high = 0, <object>dtype.itemsize
        for axis, extent in enumerate(shape):
            if self.packed:
                high *= extent
            else:
                low += min((extent - 1) * strides[axis], 0)
                high += max((extent - 1) * strides[axis], 0)
        self.low, self.high = (0, 0) if 0 in shape else (low, high)

    def check_shape(self, array):
        """Raises if the shape of a packed buffer, whose size is right, shows that it holds something else."""

    def checked(self, value):
        return self.take(value)

    def result(self, out, inputs):
        """`out` as an array that may be written and is apart from the `inputs`, or a new array if it is None."""
        if out is None:
            return aligned_empty(self.shape, self.dtype)
        cdef cnp.ndarray result = self.take(out)
        if not cnp.PyArray_ISWRITEABLE(result):
            raise read_only()
        for array in inputs:
            if may_share_memory(array, result):
                raise overlapping_out()
        return result

    cdef bint _fits(self, value):
        if not cnp.PyArray_CheckExact(value):  # a subclass's memory may not be its values
            return False
        cdef cnp.ndarray array = <cnp.ndarray>value
        cdef bint typed = array.descr is self.dtype or array.descr == self.dtype
        if self.packed:
            return (
                (typed or cnp.PyArray_TYPE(array) == cnp.NPY_UINT8)
                and cnp.PyArray_IS_C_CONTIGUOUS(array)
                and cnp.PyArray_NBYTES(array) == self.high
            )
        if not typed or <size_t>array.ndim != self.extents.size():
            return False
        for axis in range(array.ndim):
            if array.shape[axis] != self.extents[axis]:
                return False
            if array.strides[axis] != self.strides[axis] and self.extents[axis] > 1 and self.high:
                return False
        return True

    cdef cnp.ndarray take(self, value):
        if not self._fits(value):
            value = self.adapt(value)
        elif self._is_known(<cnp.ndarray>value):
            return <cnp.ndarray>value
        cdef cnp.ndarray array = <cnp.ndarray?>value
        if array is not None and not self._is_known(array):
            self.check_shape(array)
            self.accepted.assign(array.shape, array.shape + array.ndim)
        if not self._fits(array):
            raise LayoutError("The buffer changed while it was being checked.")
        return array

    cdef inline bint _is_known(self, cnp.ndarray array) noexcept:
        return not self.packed or array.ndim < 2 or _has_shape(array, self.extents) or _has_shape(array, self.accepted)


cdef int _run(
    Planner planner, tuple origin, uint8_t** buffers, uint8_t** memories, object threads, Status* status
) except -1:
    cdef Index[MOST_PLANES] shifts
    cdef Executable executable = planner.executable_at(origin, shifts)
    for memory in range(<int>MOST_PLANES):
        address = <uintptr_t>buffers[planner.buffers[memory]] * planner.source_units
        memories[memory] = <uint8_t*>address + shifts[memory]
    return execute(&executable.program, memories, threads, status)


@cython.final
@cython.auto_pickle(False)
cdef class Call:
    """`scan`, if given, is (pipeline, least, most, refuse): a read-only pass that looks for other values."""

    cdef readonly object pipeline
    cdef readonly Planner planner
    cdef tuple sources, scan
    cdef Port target

    def __cinit__(self, pipeline, scan=None):
        self.pipeline, self.planner, self.target = pipeline, Planner(pipeline), pipeline.target.port
        self.scan = scan and (Planner(scan[0]), *scan[1:])
        self.sources = tuple([<Port?>port for port in pipeline.source.ports])
        if not 1 <= len(self.sources) <= MOST_PLANES or None in self.sources or self.target is None:
            raise ValueError("Need one to three source ports, and one for the target.")

    def run(self, source, out, threads, bytes table not None, tuple origin, /):
        cdef uint8_t* memories[<int>MEMORIES]
        cdef uint8_t* buffers[MOST_PLANES]
        cdef cnp.ndarray result = None, plane = None
        cdef Port port
        cdef uint8_t* data
        cdef uint8_t* written = NULL
        cdef Py_ssize_t position, count = len(self.sources)
        if count > 1 and not (type(source) is tuple and len(source) == count):
            raise LayoutError(f"This plan reads a tuple of {count} planes, but got a {type(source).__name__}.")
        if out is not None:
            result = self.target.take(out)
            if not cnp.PyArray_ISWRITEABLE(result):
                raise read_only()
            written = <uint8_t*>result.data

        cdef object earlier = None  # with `plane`, keeps the planes' memory alive while the GIL is released
        for position in range(count):
            port = <Port>self.sources[position]
            if position:
                earlier = earlier, plane
            plane = port.take(source[position] if count > 1 else source)
            data = buffers[position] = <uint8_t*>plane.data
            if written and port.high and self.target.high:
                if data + port.low < written + self.target.high and written + self.target.low < data + port.high:
                    raise overlapping_out()
        if out is None:
            out = result = aligned_empty(self.target.shape, self.target.dtype)
        memories[<int>TARGET] = <uint8_t*>(<uintptr_t>result.data * self.planner.target_units)
        memories[<int>TABLE] = <uint8_t*>PyBytes_AS_STRING(table)

        if self.scan is not None:
            self._check_range(origin, buffers, memories, threads)
        _run(self.planner, origin, buffers, memories, threads, NULL)
        return out

    cdef _check_range(self, tuple origin, uint8_t** buffers, uint8_t** memories, threads):
        scanner, least, most, refuse = self.scan
        cdef Status status = Status(least, most, 0, False)
        _run(scanner, origin, buffers, memories, threads, &status)
        if status.found:
            refuse(status.misfit)
