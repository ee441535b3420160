# mxfp4 and nvfp4: E2M1 codes as split nibbles, with one scale byte per run of 32 or 16.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from tensorpack.ggml._native.scalar cimport fabsf, from_bits, greatest_magnitude


cdef extern from "<math.h>" nogil:
    """
    // Twice each E2M1 value. Code 8 is +0, as in ggml.
    static const float kFp4Levels[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    """
    const float[16] LEVELS "kFp4Levels"
    float floorf(float)
    float log2f(float)


cdef inline void decode_run(const uint8_t* nibbles, int nbytes, float d, float* values) noexcept nogil:
    cdef int i
    for i in range(nbytes):
        values[i] = LEVELS[nibbles[i] & 15] * d
        values[nbytes + i] = LEVELS[nibbles[i] >> 4] * d


cdef inline void encode_run(const float* values, float d, uint8_t* nibbles, int nbytes) noexcept nogil:
    """Picks the nearest level, and on a tie the lower code."""
    cdef float[7] midpoints
    cdef int[32] codes
    cdef int i, level, code
    for level in range(7):
        # Halved last, so that a level which overflows is out of reach.
        midpoints[level] = LEVELS[level] * d / 2 + LEVELS[level + 1] * d / 2
    for i in range(2 * nbytes):
        code = 0
        for level in range(7):
            code += fabsf(values[i]) > midpoints[level]
        codes[i] = code + 8 * (values[i] < -midpoints[0])
    for i in range(nbytes):
        nibbles[i] = codes[i] | codes[nbytes + i] << 4 if d else 0


cdef inline float mx_scale(uint32_t byte) noexcept nogil:
    """2 ** (byte - 128); the least two are subnormal."""
    return from_bits((byte - 1) << 23 if byte >= 2 else 1u << (21 + byte))


cdef inline void decode_mxfp4(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    for _ in range(count):
        decode_run(block + 1, 16, mx_scale(block[0]), values)
        block += 17
        values += 32


cdef inline void encode_mxfp4(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef float greatest
    for _ in range(count):
        greatest = greatest_magnitude(values, 32)
        # Below 2 ** -125 the byte wraps, as it does in ggml on x86, and every code is zero.
        block[0] = <uint8_t>(<int>floorf(log2f(greatest)) + 125) if greatest else 0
        encode_run(values, mx_scale(block[0]), block + 1, 16)
        block += 17
        values += 32


cdef inline float nv_scale(uint32_t byte) noexcept nogil:
    """Half the byte's value as unsigned E4M3."""
    if byte == 0x7F:
        return 0
    if byte & 0x78 == 0:
        return <float>(byte & 7) / 1024
    return from_bits(((byte & 0x7F) + (119 << 3)) << 20)


cdef inline uint8_t nv_scale_byte(float scale) noexcept nogil:
    """Rounds half up. ggml takes all that would round to 256 or more as 448."""
    cdef uint32_t bits, byte
    if scale * 64 < 1:
        return min(<int>(scale * 512 + <float>0.5), 7)
    memcpy(&bits, &scale, 4)
    byte = ((bits + (1u << 19)) >> 20) - (120 << 3)
    return byte if byte < 0x78 else 0x7E


cdef inline void decode_nvfp4(const uint8_t* block, float* values, ptrdiff_t count) noexcept nogil:
    cdef int run
    for _ in range(count):
        for run in range(4):
            decode_run(block + 4 + 8 * run, 8, nv_scale(block[run]), values + 16 * run)
        block += 36
        values += 64


cdef inline void encode_nvfp4(const float* values, uint8_t* block, ptrdiff_t count) noexcept nogil:
    cdef int run
    for _ in range(count):
        for run in range(4):
            block[run] = nv_scale_byte(greatest_magnitude(values + 16 * run, 16) / 6)
            encode_run(values + 16 * run, nv_scale(block[run]), block + 4 + 8 * run, 8)
        block += 36
        values += 64
