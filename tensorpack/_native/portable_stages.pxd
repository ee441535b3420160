from libc.stdint cimport int64_t, uint8_t

from tensorpack._native.kernel cimport tp_kernel


# What a scan is given, and what it found. Each thread has its own.
cdef struct Status:
    int64_t least, most
    int64_t misfit
    bint found

cdef tp_kernel stage_kernel(str name) noexcept
# The conversion rule up to the final store. `values` is the first number's place in the table's first row.
cdef void apply_options(
    float* x, Py_ssize_t count, const uint8_t* values, Py_ssize_t step, int options, Py_ssize_t row_bytes, bint whole
) noexcept nogil
