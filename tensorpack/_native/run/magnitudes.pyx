# cython: infer_types=True
"""Finds the greatest magnitude in each block of a stack of matrices. No two threads share a block."""

cimport numpy as cnp
from libc.stdint cimport uint8_t
from libc.string cimport memset

from tensorpack._native.kernels.kernel cimport TP_MAGNITUDES, TP_SMALL, tp_box, tp_loop
from tensorpack._native.kernels.registry cimport choose, prepare
from tensorpack._native.run cimport pool
from tensorpack._native.run.memory cimport aligned_empty

cnp.import_array()

cdef enum:
    STRIP = 1 << 15  # columns, so that threads can share even one long row

cdef struct Search:
    const uint8_t* values
    uint8_t* found
    int rank
    const cnp.npy_intp* shape
    const cnp.npy_intp* strides
    Py_ssize_t itemsize, height, width  # of a block
    Py_ssize_t bands, blocks  # down a matrix, and along a band
    Py_ssize_t strips, per_strip  # along a band, and the blocks in each


cdef void _search_blocks(
    const Search* search, uint8_t* found, const uint8_t* values, Py_ssize_t rows, Py_ssize_t count, Py_ssize_t width
) noexcept nogil:
    cdef tp_box box
    memset(&box, 0, sizeof(box))
    box.outer = tp_loop(rows, 0, search.strides[search.rank - 2], 0, 0)
    box.middle.times, box.inner.times, box.element = count, width, search.itemsize
    choose(TP_MAGNITUDES, TP_SMALL, &box).run(&box, found, values, NULL, NULL)


cdef void _search_strips(void* context, Py_ssize_t first, Py_ssize_t last, int _worker) noexcept nogil:
    cdef const Search* search = <Search*>context
    cdef Py_ssize_t down = search.shape[search.rank - 2], across = search.shape[search.rank - 1], axis
    for item in range(first, last):
        band, block = item // search.strips, item % search.strips * search.per_strip
        matrix, top, left = band // search.bands, band % search.bands * search.height, block * search.width
        values = search.values + top * search.strides[search.rank - 2] + left * search.itemsize
        for axis in reversed(range(search.rank - 2)):
            values += matrix % search.shape[axis] * search.strides[axis]
            matrix //= search.shape[axis]
        found = search.found + (band * search.blocks + block) * search.itemsize
        rows, columns = min(search.height, down - top), min(search.per_strip * search.width, across - left)
        whole, rest = columns // search.width, columns % search.width
        memset(found, 0, (whole + (rest != 0)) * search.itemsize)
        _search_blocks(search, found, values, rows, whole, search.width)
        if rest:
            values += whole * search.width * search.itemsize
            _search_blocks(search, found + whole * search.itemsize, values, rows, 1, rest)


def greatest_magnitudes(cnp.ndarray x not None, Py_ssize_t height, Py_ssize_t width, threads):
    """For floats of two or four bytes, in contiguous rows. The result has their type, and NaN where a block has one."""
    cdef Search search
    cdef int rank = x.ndim
    cdef Py_ssize_t itemsize = cnp.PyArray_ITEMSIZE(x), nbytes = cnp.PyArray_NBYTES(x)
    if rank < 2 or itemsize not in (2, 4) or not (0 < height <= x.shape[rank - 2] and 0 < width <= x.shape[rank - 1]):
        raise ValueError("Need matrices of 16- or 32-bit floats, and a block that lies within one.")
    if x.strides[rank - 1] != itemsize and x.shape[rank - 1] > 1:
        raise ValueError("Need contiguous rows.")
    prepare()
    search.rank, search.shape, search.strides = rank, x.shape, x.strides
    search.itemsize, search.height, search.width = itemsize, height, width
    search.bands, search.blocks = (x.shape[rank - 2] - 1) // height + 1, (x.shape[rank - 1] - 1) // width + 1
    search.per_strip = max(<Py_ssize_t>STRIP // width, 1)
    search.strips = (search.blocks - 1) // search.per_strip + 1
    cdef cnp.ndarray found = aligned_empty((<object>x).shape[: rank - 2] + (search.bands, search.blocks), x.descr)
    search.values, search.found = <uint8_t*>x.data, <uint8_t*>found.data
    items = cnp.PyArray_SIZE(found) // search.blocks * search.strips
    pool.run(_search_strips, &search, items, nbytes, pool.thread_count(threads, nbytes))
    return found
