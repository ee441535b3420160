# Reads any array as the run of bytes that it would be if it were C-contiguous, a piece at a time.
cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef struct Source:
    const uint8_t* data
    const cnp.npy_intp* shape
    const cnp.npy_intp* strides
    int rank, item_size
    bint swapped, dense


cdef inline Source source_of(cnp.ndarray array) noexcept:
    """`array` has at least one axis, and must outlive the result."""
    cdef bint swapped = cnp.PyArray_ISBYTESWAPPED(array)
    return Source(
        <const uint8_t*>cnp.PyArray_DATA(array),
        cnp.PyArray_DIMS(array),
        cnp.PyArray_STRIDES(array),
        cnp.PyArray_NDIM(array),
        cnp.PyArray_ITEMSIZE(array),
        swapped,
        cnp.PyArray_IS_C_CONTIGUOUS(array) and not swapped,
    )


cdef inline const uint8_t* address_of(const Source* source, Py_ssize_t item) noexcept nogil:
    cdef const uint8_t* address = source.data
    cdef int axis
    for axis in range(source.rank - 1, -1, -1):
        address += item % source.shape[axis] * source.strides[axis]
        item //= source.shape[axis]
    return address


cdef inline void gather_row(const Source* source, const uint8_t* row, Py_ssize_t count, uint8_t* to) noexcept nogil:
    cdef Py_ssize_t i, step = source.strides[source.rank - 1]
    cdef int byte, size = source.item_size
    if step == size and not source.swapped:
        memcpy(to, row, count * size)
    elif size == 4 and not source.swapped:
        for i in range(count):
            memcpy(to + 4 * i, row + i * step, 4)
    elif size == 2 and not source.swapped:
        for i in range(count):
            memcpy(to + 2 * i, row + i * step, 2)
    else:
        for i in range(count):
            for byte in range(size):
                to[i * size + byte] = row[i * step + (size - 1 - byte if source.swapped else byte)]


cdef inline const uint8_t* fetch(
    const Source* source, Py_ssize_t offset, Py_ssize_t nbytes, uint8_t* scratch
) noexcept nogil:
    """Those bytes, which are whole items: in place if the array is dense, else gathered in `scratch`."""
    if source.dense:
        return source.data + offset
    cdef Py_ssize_t first = offset // source.item_size, count = nbytes // source.item_size
    cdef Py_ssize_t row_length = source.shape[source.rank - 1], done = 0, piece
    while done < count:
        piece = min(count - done, row_length - (first + done) % row_length)
        gather_row(source, address_of(source, first + done), piece, scratch + done * source.item_size)
        done += piece
    return scratch
