"""Allocates results at the alignment that TensorRT asks of a tensor's address."""

cimport numpy as cnp
from cpython.ref cimport Py_INCREF

cnp.import_array()


cdef extern from "numpy/arrayobject.h":
    object PyArray_NewFromDescr(
        type subtype, cnp.dtype descr, int rank, cnp.npy_intp* shape, cnp.npy_intp* strides, void* data, int flags,
        void* owner,
    )

cdef enum:
    ALIGNMENT = 256
    MAX_RANK = 64


cpdef cnp.ndarray aligned_empty(tuple shape, cnp.dtype dtype):
    """Like np.empty, at an address that is a multiple of 256."""
    cdef cnp.npy_intp[MAX_RANK] extents
    cdef cnp.npy_intp padded
    if shape is None or dtype is None or len(shape) > MAX_RANK or dtype.hasobject or min(shape, default=0) < 0:
        raise ValueError(f"Cannot allocate an array of shape {shape} and dtype {dtype}.")
    nbytes = <object>dtype.itemsize
    for axis, extent in enumerate(shape):
        extents[axis] = extent
        nbytes *= <object>extents[axis]
    padded = nbytes + <object>ALIGNMENT
    cdef cnp.ndarray block = cnp.PyArray_EMPTY(1, &padded, cnp.NPY_UINT8, 0)
    cdef char* data = cnp.PyArray_BYTES(block)
    data += -<size_t>data % ALIGNMENT
    Py_INCREF(dtype)  # the call steals a reference
    cdef cnp.ndarray result = PyArray_NewFromDescr(
        cnp.ndarray, dtype, len(shape), extents, NULL, data, cnp.NPY_ARRAY_WRITEABLE, NULL
    )
    cnp.set_array_base(result, block)
    return result
