from libc.stdint cimport int64_t, uint8_t

from tensorpack._native.kernel cimport tp_box, tp_kernel


# What a scan is given, and what it found. Each thread has its own.
cdef struct Status:
    int64_t least, most
    int64_t misfit
    bint found

# Does `count` elements, at most BATCH.
ctypedef void (*Batch)(const tp_box*, uint8_t*, const uint8_t*, const uint8_t*, uint8_t*, Py_ssize_t) noexcept nogil

# Runs a box's three loops, the inner one a batch at a time.
cdef void in_batches(
    Batch batch, const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* second, uint8_t* third
) noexcept nogil
cdef tp_kernel stage_kernel(str name) noexcept
# The conversion rule up to the final store. `values` is the first number's place in the table's first row.
cdef void apply_options(
    float* x, Py_ssize_t count, const uint8_t* values, Py_ssize_t step, int options, Py_ssize_t row_bytes, bint whole
) noexcept nogil
