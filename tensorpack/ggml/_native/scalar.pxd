# What the scalar codecs share. Their arithmetic is float32 throughout, in ggml's order, because the bytes must match.
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy


cdef extern from "simd/vec_portable.h" nogil:
    pass

cdef extern from "simd/fields.h" nogil:
    float read_half(const uint8_t* field)
    void write_half(uint8_t* field, float value)

cdef extern from "<math.h>" nogil:
    float fabsf(float)
    bint isinf(float)


cdef inline float from_bits(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, 4)
    return value


cdef inline float greatest_magnitude(const float* values, int count) noexcept nogil:
    """Magnitudes order as their bits do, and a compiler may vectorise a maximum of integers."""
    cdef int32_t bits, greatest = 0
    cdef int e
    for e in range(count):
        memcpy(&bits, values + e, 4)
        greatest = max(greatest, bits & INT32_MAX)
    return from_bits(greatest)


cdef inline int first_extreme(const float* values, int count) noexcept nogil:
    """The index of the first value of greatest magnitude. None may be NaN."""
    cdef float greatest = greatest_magnitude(values, count)
    cdef int e = 0
    while fabsf(values[e]) < greatest:
        e += 1
    return e


cdef inline float quotient_or_zero(float dividend, float divisor) noexcept nogil:
    """Zero where the divisor is zero, or too small to divide by."""
    cdef float quotient = dividend / divisor
    return 0 if isinf(quotient) else quotient
