"""Takes over the tensor in a DLPack capsule. NumPy's own reader knows neither bfloat16 nor FP8."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid, PyCapsule_SetName
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t

from tensorpack._checks import MAX_BYTES, MAX_RANK
from tensorpack._errors import LayoutError

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype descr, int rank, cnp.npy_intp* shape, cnp.npy_intp* strides, void* data, int flags,
        void* owner,
    )

cdef struct Tensor:
    void* data
    int32_t device_type
    int32_t device_id
    int32_t rank
    uint8_t code
    uint8_t bits
    uint16_t lanes
    int64_t* shape
    int64_t* strides  # in elements; NULL for C order
    uint64_t byte_offset

ctypedef void (*Deleter)(void*) noexcept

cdef struct Unversioned:
    Tensor tensor
    void* context
    Deleter deleter

cdef struct Versioned:
    uint32_t major
    uint32_t minor
    void* context
    Deleter deleter
    uint64_t flags  # from here on, another major version may differ
    Tensor tensor

cdef enum:
    READ_ONLY = 1
    IS_COPY = 2
    MOST_AXES = 64


cdef _malformed(problem):
    return LayoutError(f"The DLPack tensor is malformed: {problem}. Report this to the library that made it.")


@cython.final
@cython.auto_pickle(False)
cdef class Borrowed:
    """Owns a capsule's tensor, and calls its deleter once, when the last array that views it is gone."""

    cdef void* managed
    cdef Deleter deleter
    cdef Tensor* tensor
    cdef uint64_t flags

    def __cinit__(self, capsule):
        cdef Versioned* versioned
        cdef Unversioned* unversioned
        if PyCapsule_IsValid(capsule, b"dltensor_versioned"):
            versioned = <Versioned*>PyCapsule_GetPointer(capsule, b"dltensor_versioned")
            PyCapsule_SetName(capsule, b"used_dltensor_versioned")
            self.managed, self.deleter = versioned, versioned.deleter
            if versioned.major != 1:
                raise LayoutError(
                    f"The tensor is in DLPack {versioned.major}.{versioned.minor}, but only versions up to 1 can be "
                    "read. Convert it to a NumPy array first."
                )
            self.tensor, self.flags = &versioned.tensor, versioned.flags
        elif PyCapsule_IsValid(capsule, b"dltensor"):
            unversioned = <Unversioned*>PyCapsule_GetPointer(capsule, b"dltensor")
            PyCapsule_SetName(capsule, b"used_dltensor")
            self.managed, self.deleter, self.tensor = unversioned, unversioned.deleter, &unversioned.tensor
        else:
            raise LayoutError(f"__dlpack__ must give a new DLPack capsule on each call, but gave {capsule!r}.")

    def __dealloc__(self):
        if self.deleter != NULL:
            self.deleter(self.managed)

    @property
    def device_type(self):
        return self.tensor.device_type

    @property
    def element(self):
        return self.tensor.code, self.tensor.bits, self.tensor.lanes

    @property
    def is_copy(self):
        return bool(self.flags & IS_COPY)

    cdef tuple _geometry(self, itemsize):
        """The shape and the strides in bytes, as Python's integers, which cannot overflow."""
        cdef Tensor* tensor = self.tensor
        if not 0 <= tensor.rank <= MAX_RANK:
            raise LayoutError(f"The DLPack tensor has {tensor.rank} axes, but an array has from 0 to {MAX_RANK}.")
        if tensor.rank and tensor.shape == NULL:
            raise _malformed("it has no shape")
        shape = [tensor.shape[axis] for axis in range(tensor.rank)]
        strides = [0] * tensor.rank
        size = itemsize
        for axis in reversed(range(tensor.rank)):
            if shape[axis] > 1:
                strides[axis] = size if tensor.strides == NULL else itemsize * tensor.strides[axis]
                size *= shape[axis]
        if min(shape, default=0) < 0 or size > MAX_BYTES:
            raise _malformed(f"its shape is {tuple(shape)}")
        if 0 in shape:
            return shape, [0] * tensor.rank

        reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides)]
        start = <object><uintptr_t>tensor.data + <object>tensor.byte_offset
        low = start + sum([reach for reach in reaches if reach < 0])
        high = start + sum([reach for reach in reaches if reach > 0]) + itemsize
        if tensor.data == NULL:
            raise _malformed("it has elements, but no data")
        if low <= 0 or high > <object><uintptr_t>-1 or max(high - low, <object>tensor.byte_offset) > MAX_BYTES:
            raise _malformed(f"its strides {tuple(strides)} and offset {tensor.byte_offset} leave the address space")
        return shape, strides

    def view(self, cnp.dtype dtype not None):
        cdef cnp.npy_intp[MOST_AXES] extents, steps
        shape, strides = self._geometry(dtype.itemsize)
        for axis in range(len(shape)):
            extents[axis], steps[axis] = shape[axis], strides[axis]
        # Given NULL, NumPy would allocate. No byte of an empty array is touched, so any address will do.
        cdef void* data = self.managed if 0 in shape else <char*>self.tensor.data + self.tensor.byte_offset
        cdef int flags = 0 if self.flags & READ_ONLY else cnp.NPY_ARRAY_WRITEABLE
        Py_INCREF(dtype)  # the call steals a reference
        cdef cnp.ndarray array = PyArray_NewFromDescr(cnp.ndarray, dtype, len(shape), extents, steps, data, flags, NULL)
        cnp.set_array_base(array, self)
        return array
