# q1_0, q2_0, tq1_0 and tq2_0: a sign, or a ternary digit, times one half per block.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t

from tensorpack.ggml._native.scalar cimport fabsf, greatest_magnitude, quotient_or_zero, read_half, write_half


cdef inline void decode_q1_0(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef float[2] levels
    cdef int byte, bit
    for _ in range(count):
        levels[1] = read_half(block)
        levels[0] = -levels[1]
        for byte in range(16):
            for bit in range(8):
                values[8 * byte + bit] = levels[block[2 + byte] >> bit & 1]
        block += 18
        values += 128


cdef inline void encode_q1_0(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef float total
    cdef int byte, bit, signs
    for _ in range(count):
        total = 0
        for byte in range(16):
            signs = 0
            for bit in range(8):
                total += fabsf(values[8 * byte + bit])
                signs |= (values[8 * byte + bit] >= 0) << bit
            block[2 + byte] = signs
        write_half(block, total / 128)
        block += 18
        values += 128


cdef inline float to_digits(const float* values, uint8_t* digits, int count) noexcept nogil:
    """Rounds to -d, 0 or d, as the digits 0, 1 and 2, with ties away from zero. Returns d."""
    cdef float d = greatest_magnitude(values, count), inverse = quotient_or_zero(1, d), half = 0.5
    cdef int e
    for e in range(count):
        digits[e] = (values[e] * inverse > -half) + (values[e] * inverse >= half)
    return d


cdef inline void from_digits(const uint8_t* digits, float d, float* values, int count) noexcept nogil:
    cdef int e
    for e in range(count):
        values[e] = (digits[e] - 1) * d


cdef inline void split_pairs(const uint8_t* field, int nbytes, int run, uint8_t* digits) noexcept nogil:
    """The lowest two bits of a run of bytes hold its first digits, the next two the digits after those, and so on."""
    cdef int piece, plane, i
    for piece in range(nbytes // run):
        for plane in range(4):
            for i in range(run):
                digits[(4 * piece + plane) * run + i] = field[piece * run + i] >> 2 * plane & 3


cdef inline void join_pairs(uint8_t* field, int nbytes, int run, const uint8_t* digits) noexcept nogil:
    cdef int piece, plane, i, byte
    for piece in range(nbytes // run):
        for i in range(run):
            byte = 0
            for plane in range(4):
                byte |= digits[(4 * piece + plane) * run + i] << 2 * plane
            field[piece * run + i] = byte


cdef inline void decode_q2_0(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[64] digits
    for _ in range(count):
        split_pairs(block + 2, 16, 1, digits)
        from_digits(digits, read_half(block), values, 64)
        block += 18
        values += 64


cdef inline void encode_q2_0(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[64] digits
    for _ in range(count):
        write_half(block, to_digits(values, digits, 64))
        join_pairs(block + 2, 16, 1, digits)
        block += 18
        values += 64


cdef inline void decode_tq2_0(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[256] digits
    for _ in range(count):
        split_pairs(block, 64, 32, digits)
        from_digits(digits, read_half(block + 64), values, 256)
        block += 66
        values += 256


cdef inline void encode_tq2_0(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[256] digits
    for _ in range(count):
        write_half(block + 64, to_digits(values, digits, 256))
        join_pairs(block, 64, 32, digits)
        block += 66
        values += 256


cdef inline void split_fractions(const uint8_t* field, int run, int places, uint8_t* digits) noexcept nogil:
    """Each byte is a fraction of 256, whose digits in base 3 belong to elements that are `run` apart."""
    cdef uint8_t power = 1
    cdef int place, i
    for place in range(places):
        for i in range(run):
            digits[place * run + i] = 3 * <uint8_t>(field[i] * power) >> 8
        power *= 3


cdef inline void join_fractions(uint8_t* field, int run, int places, const uint8_t* digits) noexcept nogil:
    cdef unsigned int number
    cdef int place, i
    for i in range(run):
        number = 0
        for place in range(5):
            number = 3 * number + (digits[place * run + i] if place < places else 0)
        field[i] = (number * 256 + 242) // 243


cdef inline void decode_tq1_0(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[256] digits
    for _ in range(count):
        split_fractions(block, 32, 5, digits)
        split_fractions(block + 32, 16, 5, &digits[160])
        split_fractions(block + 48, 4, 4, &digits[240])
        from_digits(digits, read_half(block + 52), values, 256)
        block += 54
        values += 256


cdef inline void encode_tq1_0(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef uint8_t[256] digits
    for _ in range(count):
        write_half(block + 52, to_digits(values, digits, 256))
        join_fractions(block, 32, 5, digits)
        join_fractions(block + 32, 16, 5, &digits[160])
        join_fractions(block + 48, 4, 4, &digits[240])
        block += 54
        values += 256
