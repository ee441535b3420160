# Packs what simd/grid_search.h finds as blocks of the iq1, iq2 and iq3 types: the inverse of grid_types.pxd.
# v counts runs of eight elements, and g groups. Each block starts as zeros.
from libc.stdint cimport uint8_t, uint32_t

from tensorpack.ggml._native.table cimport TpGrid, TpGridCodes, TpGridType


cdef extern from "grids.h" nogil:
    const TpGrid kIq1, kIq2Xxs, kIq2Xs, kIq2S, kIq3Xxs, kIq3S

ctypedef void (*Pack)(const TpGridCodes* codes, uint8_t* block) noexcept nogil

cdef struct Encoder:
    TpGridType type
    Pack pack  # NULL for a type that has no grid


cdef inline void put(uint8_t* field, int bit, uint32_t number) noexcept nogil:
    """Sets a number's bits, from that bit of a little-endian field on."""
    field += bit >> 3
    number <<= bit & 7
    while number:
        field[0] |= number & 255
        field, number = field + 1, number >> 8


cdef inline void put_nibbles(uint8_t* field, const uint8_t* numbers, int count) noexcept nogil:
    cdef int i
    for i in range(count):
        put(field, 4 * i, numbers[i])


cdef inline void put_signs_and_multiples(uint8_t* words, int step, const TpGridCodes* codes) noexcept nogil:
    """One 32-bit word for each group, `step` bytes apart."""
    cdef int v
    for v in range(32):
        put(words + v // 4 * step, 7 * (v % 4), codes.signs[v] & 127)
        put(words + v // 4 * step, 28, codes.multiples[v // 4])


cdef inline void pack_iq2_xxs(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int v
    put(block, 0, codes.half)
    for v in range(32):
        block[2 + v // 4 * 8 + v % 4] = codes.entries[v]
    put_signs_and_multiples(block + 6, 8, codes)


cdef inline void pack_iq2_xs(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int v
    put(block, 0, codes.half)
    for v in range(32):
        put(block + 2, 16 * v, codes.entries[v] | (codes.signs[v] & 127) << 9)
    put_nibbles(block + 66, codes.multiples, 16)


cdef inline void pack_iq2_s(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int v
    put(block, 0, codes.half)
    for v in range(32):
        block[2 + v], block[34 + v] = codes.entries[v] & 255, codes.signs[v]
        put(block + 66, 2 * v, codes.entries[v] >> 8)
    put_nibbles(block + 74, codes.multiples, 16)


cdef inline void pack_iq3_xxs(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int four
    put(block, 0, codes.half)
    for four in range(64):
        block[2 + four] = codes.entries[four]
    put_signs_and_multiples(block + 66, 4, codes)


cdef inline void pack_iq3_s(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int four
    put(block, 0, codes.half)
    for four in range(64):
        block[2 + four], block[74 + four // 2] = codes.entries[four] & 255, codes.signs[four // 2]
        put(block + 66, four, codes.entries[four] >> 8)
    put_nibbles(block + 106, codes.multiples, 8)


cdef inline void pack_iq1_s(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int v
    put(block, 0, codes.half)
    for v in range(32):
        block[2 + v] = codes.entries[v] & 255
        put(block + 34 + v // 4 * 2, 3 * (v % 4), codes.entries[v] >> 8)
        put(block + 34 + v // 4 * 2, 12, codes.multiples[v // 4] | codes.signs[v] << 3)


cdef inline void pack_iq1_m(const TpGridCodes* codes, uint8_t* block) noexcept nogil:
    cdef int v, g
    for v in range(32):
        block[v] = codes.entries[v] & 255
        put(block + 32, 4 * v, codes.entries[v] >> 8 | codes.signs[v] << 3)
    for g in range(16):
        put(block + 48 + g // 4 * 2, 3 * (g % 4), codes.multiples[g])
        put(block + 48 + g // 4 * 2, 12, codes.half >> g // 4 * 4 & 15)


cdef inline Encoder find_encoder(str name) noexcept:
    # TpGridType(grid, group, multiples, even_signs, offset_run)
    if name == "iq1_s":
        return Encoder(TpGridType(&kIq1, 32, 8, False, 32), pack_iq1_s)
    if name == "iq1_m":
        return Encoder(TpGridType(&kIq1, 16, 8, False, 8), pack_iq1_m)
    if name == "iq2_xxs":
        return Encoder(TpGridType(&kIq2Xxs, 32, 16, True, 0), pack_iq2_xxs)
    if name == "iq2_xs":
        return Encoder(TpGridType(&kIq2Xs, 16, 16, True, 0), pack_iq2_xs)
    if name == "iq2_s":
        return Encoder(TpGridType(&kIq2S, 16, 16, False, 0), pack_iq2_s)
    if name == "iq3_xxs":
        return Encoder(TpGridType(&kIq3Xxs, 32, 16, True, 0), pack_iq3_xxs)
    if name == "iq3_s":
        return Encoder(TpGridType(&kIq3S, 32, 16, False, 0), pack_iq3_s)
    return Encoder(TpGridType(NULL, 0, 0, False, 0), NULL)
