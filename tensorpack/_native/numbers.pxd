from libc.stdint cimport int64_t, uint8_t

from tensorpack._native.kernel cimport tp_type


cdef tp_type type_named(str name) except *

# These work on `count` contiguous numbers, at any alignment. A 4-bit number takes one byte.
cdef void load_floats(float* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil
cdef void store_floats(uint8_t* target, tp_type kind, const float* x, Py_ssize_t count) noexcept nogil
cdef void load_integers(int64_t* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil
# Like NumPy's astype: rounded once. An integer must fit. `count` is at most BATCH.
cdef void cast(uint8_t* target, tp_type to, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil

cdef enum:
    BATCH = 256
