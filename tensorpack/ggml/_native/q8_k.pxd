# q8_K: a float32 scale, 256 signed codes, and the sum of each run of 16.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int8_t, int16_t, uint8_t
from libc.string cimport memcpy

from tensorpack.ggml._native.scalar cimport first_extreme, quotient_or_zero


cdef inline void decode_q8_k(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef float d
    cdef int e
    for _ in range(count):
        memcpy(&d, block, 4)
        for e in range(256):
            values[e] = d * <int8_t>block[4 + e]
        block += 292
        values += 256


cdef inline void encode_q8_k(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef float extreme, inverse, d
    cdef float rounder = 3 << 22  # adding it leaves no bits for a fraction, and ties go to even
    cdef int16_t total
    cdef int e, run
    for _ in range(count):
        extreme = values[first_extreme(values, 256)]
        inverse = quotient_or_zero(-127, extreme)
        d = <float>1 / (<float>-127 / extreme) if extreme else 0
        memcpy(block, &d, 4)
        for e in range(256):
            block[4 + e] = <uint8_t><int>(inverse * values[e] + rounder - rounder)
        for run in range(16):
            total = 0
            for e in range(16):
                total += <int8_t>block[4 + 16 * run + e]
            memcpy(block + 260 + 2 * run, &total, 2)
        block += 292
        values += 256
