from libc.stdint cimport int64_t, uint8_t

from tensorpack._native.kernels.kernel cimport tp_type


# These work on `count` contiguous numbers, at any alignment. A 4-bit number takes one byte.
cdef void load_floats(float* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil
cdef void store_floats(uint8_t* target, tp_type kind, const float* x, Py_ssize_t count) noexcept nogil
cdef void load_integers(int64_t* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil
# Like NumPy's astype: rounded once. An integer must fit. `count` is at most BATCH.
cdef void cast(uint8_t* target, tp_type to, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil
# The conversion rule up to the final store. `values` is the first number's place in the table's first row.
cdef void apply_options(
    float* x, Py_ssize_t count, const uint8_t* values, Py_ssize_t step, int options, Py_ssize_t row_bytes, bint whole
) noexcept nogil


cdef extern from "portable/batches.h":
    enum:
        BATCH "TP_BATCH"
