# The iq1, iq2 and iq3 types, whose codes index grids of four or eight values. These are their decoders.
# In a block, v counts runs of eight elements, g groups of 32, and `part` is v's place in its group.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy

from tensorpack.ggml._native.scalar cimport read_half


cdef extern from "grids.h" nogil:
    const float* iq1_grid(int index)
    const float* iq2_xxs_grid(int index)
    const float* iq2_xs_grid(int index)
    const float* iq2_s_grid(int index)
    const float* iq3_xxs_grid(int index)
    const float* iq3_s_grid(int index)
    const float* signs_of(int four_bits)

cdef extern from * nogil:
    int parity "__builtin_parity"(unsigned int)


cdef inline uint32_t word_at(const uint8_t* field, int index, int size) noexcept nogil:
    cdef uint32_t word = 0
    memcpy(&word, field + index * size, size)
    return word


cdef inline int nibble_at(const uint8_t* field, int index) noexcept nogil:
    return field[index >> 1] >> 4 * (index & 1) & 15


cdef inline int sign_byte(uint32_t code) noexcept nogil:
    """Completes the low seven bits with an eighth that makes the count of set bits even."""
    return code & 127 | parity(code & 127) << 7


cdef inline float odd_scale(float d, int s) noexcept nogil:
    """The product is exact, so no bit changes where ggml divides it by a power of two, and we the grid."""
    return d * (2 * s + 1)


cdef inline void signed_run(float* values, float scale, const float* low, const float* high, int signs) noexcept nogil:
    """Eight values: four lanes from `low` and four from `high`, negated where their bit of `signs` is set."""
    cdef float[8] run
    cdef int j
    for j in range(4):
        run[j] = scale * low[j] * signs_of(signs & 15)[j]
        run[4 + j] = scale * high[j] * signs_of(signs >> 4)[j]
    memcpy(values, run, sizeof(run))


cdef inline void iq2_run(float* values, float d, int s, const float* lanes, int signs) noexcept nogil:
    signed_run(values, odd_scale(d, s), lanes, lanes + 4, signs)


cdef inline void iq1_run(float* values, float d, int s, int index, bint lowered) noexcept nogil:
    cdef float scale = odd_scale(d, s), offset = <float>(1 - 2 * lowered) / 8
    cdef int j
    for j in range(8):
        values[j] = scale * (iq1_grid(index)[j] + offset)


cdef inline void decode_iq2_xxs(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint32_t word
    cdef int g, part
    for _ in range(count):
        d = read_half(block)
        for g in range(8):
            word = word_at(block + 6, 2 * g, 4)
            for part in range(4):
                iq2_run(values, d, word >> 28, iq2_xxs_grid(block[2 + 8 * g + part]), sign_byte(word >> 7 * part))
                values += 8
        block += 66


cdef inline void decode_iq2_xs(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint32_t word
    cdef int v
    for _ in range(count):
        d = read_half(block)
        for v in range(32):
            word = word_at(block + 2, v, 2)
            iq2_run(values, d, nibble_at(block + 66, v // 2), iq2_xs_grid(word & 511), sign_byte(word >> 9))
            values += 8
        block += 74


cdef inline void decode_iq2_s(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef int v, index
    for _ in range(count):
        d = read_half(block)
        for v in range(32):
            index = block[2 + v] | (block[66 + v // 4] >> 2 * (v % 4) & 3) << 8
            iq2_run(values, d, nibble_at(block + 74, v // 2), iq2_s_grid(index), block[34 + v])
            values += 8
        block += 82


cdef inline void decode_iq3_xxs(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint32_t word
    cdef int v
    for _ in range(count):
        d = read_half(block)
        for v in range(32):
            word = word_at(block + 66, v // 4, 4)
            low, high = iq3_xxs_grid(block[2 + 2 * v]), iq3_xxs_grid(block[3 + 2 * v])
            signed_run(values, odd_scale(d, word >> 28), low, high, sign_byte(word >> 7 * (v % 4)))
            values += 8
        block += 98


cdef inline void decode_iq3_s(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef int v, ninth_bits
    for _ in range(count):
        d = read_half(block)
        for v in range(32):
            ninth_bits = block[66 + v // 4] >> 2 * (v % 4)
            low = iq3_s_grid(block[2 + 2 * v] | (ninth_bits & 1) << 8)
            high = iq3_s_grid(block[3 + 2 * v] | (ninth_bits & 2) << 7)
            signed_run(values, odd_scale(d, nibble_at(block + 106, v // 4)), low, high, block[74 + v])
            values += 8
        block += 110


cdef inline void decode_iq1_s(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint32_t word
    cdef int g, part
    for _ in range(count):
        d = read_half(block)
        for g in range(8):
            word = word_at(block + 34, g, 2)
            for part in range(4):
                iq1_run(values, d, word >> 12 & 7, block[2 + 4 * g + part] | (word >> 3 * part & 7) << 8, word >> 15)
                values += 8
        block += 50


cdef inline void decode_iq1_m(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef uint16_t half
    cdef int v, nibble, s, word
    for _ in range(count):
        half = 0
        for word in range(4):
            half |= word_at(block + 48, word, 2) >> 12 << 4 * word
        d = read_half(<const uint8_t*>&half)
        for v in range(32):
            nibble = nibble_at(block + 32, v)
            s = word_at(block + 48, v // 8, 2) >> 3 * (v // 2 % 4) & 7
            iq1_run(values, d, s, block[v] | (nibble & 7) << 8, nibble >> 3)
            values += 8
        block += 56
