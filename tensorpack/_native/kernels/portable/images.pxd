# The image kernels in portable code. The folder image/ has them with vectors.
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport numbers
from tensorpack._native.kernels.kernel cimport tp_box, tp_mix, tp_table
from tensorpack._native.kernels.portable.numbers cimport BATCH


cdef inline uint8_t _scaled_down(int32_t total) noexcept nogil:
    cdef int32_t level = total >> 8
    return min(max(level, 0), 255)


cdef inline void mix_pairs "tp_mix_pairs"(
    const tp_box* _box, uint8_t* target, const uint8_t* luma, const uint8_t* chroma, uint8_t* third, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef tp_mix mix
    cdef int32_t base
    memcpy(&mix, third, sizeof(mix))
    for i in range(count):
        base = mix.constant + mix.weights[1] * chroma[2 * i] + mix.weights[2] * chroma[2 * i + 1]
        target[2 * i] = _scaled_down(base + mix.weights[0] * luma[2 * i])
        target[2 * i + 1] = _scaled_down(base + mix.weights[0] * luma[2 * i + 1])


cdef inline void mix_planes "tp_mix_planes"(
    const tp_box* _box, uint8_t* target, const uint8_t* a, const uint8_t* b, uint8_t* third, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef const uint8_t* c = b + (b - a)
    cdef tp_mix mix
    memcpy(&mix, third, sizeof(mix))
    for i in range(count):
        target[i] = _scaled_down(mix.constant + mix.weights[0] * a[i] + mix.weights[1] * b[i] + mix.weights[2] * c[i])


cdef inline void average "tp_average"(
    const tp_box* _box, uint8_t* target, const uint8_t* upper, const uint8_t* lower, uint8_t* _, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        target[i] = (upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 2) >> 2


cdef inline void half_steps "tp_half_steps"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* values, uint8_t* header, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t row, i
    cdef Py_ssize_t row_bytes = (<const tp_table*>header).row_bytes
    cdef float[BATCH] x
    cdef float value
    numbers.load_floats(x, source, k.TP_UINT8, count)
    for row in range(3):
        if row:
            numbers.load_floats(x, target, k.TP_FLOAT16, count)
        for i in range(count):
            value = (<const float*>(values + row * row_bytes + i * box.inner.second))[0]
            x[i] = x[i] - value if row < 2 else x[i] * value
        numbers.store_floats(target, k.TP_FLOAT16, x, count)
