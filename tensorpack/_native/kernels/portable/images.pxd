# The image kernels in portable code. The folder image/ has them with vectors.
from libc.stdint cimport int16_t, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport numbers
from tensorpack._native.kernels.kernel cimport tp_box, tp_loop, tp_mix, tp_table
from tensorpack._native.kernels.portable.numbers cimport BATCH


cdef inline void _load(
    int16_t* samples, const tp_box* box, const uint8_t* row, Py_ssize_t step, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint16_t word
    if box.element == 2:
        for i in range(count):
            memcpy(&word, row + i * step, 2)
            samples[i] = word >> box.colour.low_bit & 1023
    elif step == 1:  # which the compiler can vectorise
        for i in range(count):
            samples[i] = row[i]
    else:
        for i in range(count):
            samples[i] = row[i * step]


cdef inline void _store(uint8_t* row, Py_ssize_t step, const uint8_t* levels, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    if step == 1:
        memcpy(row, levels, count)
    else:
        for i in range(count):
            row[i * step] = levels[i]


cdef inline void _mix(
    uint8_t* levels, tp_mix mix, int bits, const int16_t* a, const int16_t* b, const int16_t* c, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int32_t level, constant = mix.constant * (1 << bits - 8)
    for i in range(count):
        level = constant + mix.weights[0] * a[i] + mix.weights[1] * b[i] + mix.weights[2] * c[i] >> bits
        levels[i] = min(max(level, 0), 255)


cdef inline void _load_chroma(
    int16_t* samples, const tp_box* box, const uint8_t* row, Py_ssize_t step, Py_ssize_t count
) noexcept nogil:
    """One for each of `count` pixels, from the first of a cell."""
    cdef Py_ssize_t i
    cdef int16_t[BATCH] shared
    if box.colour.sharers == 1:
        _load(samples, box, row, step, count)
        return
    _load(shared, box, row, step, (count + 1) // 2)
    for i in range((count + 1) // 2):
        samples[2 * i] = samples[2 * i + 1] = shared[i]


cdef inline void _decode_row(
    const tp_box* box, uint8_t* target, const uint8_t* luma, const uint8_t* second, const uint8_t* third
) noexcept nogil:
    cdef Py_ssize_t batch, first, count, cells, channel
    cdef tp_loop inner = box.inner
    cdef int phase = box.colour.phase, bits = 8 if box.element == 1 else 10
    cdef int16_t[BATCH] a
    cdef int16_t[BATCH + 2] b, c
    cdef uint8_t[BATCH] levels
    for batch in range((inner.times + BATCH - 1) // BATCH):
        first = batch * BATCH
        count, cells = min(inner.times - first, <Py_ssize_t>BATCH), first // box.colour.sharers
        _load(a, box, luma + first * inner.source, inner.source, count)
        _load_chroma(b, box, second + cells * inner.second, inner.second, phase + count)
        _load_chroma(c, box, third + cells * inner.third, inner.third, phase + count)
        for channel in range(box.colour.channels):
            _mix(levels, box.colour.mixes[channel], bits, a, &b[phase], &c[phase], count)
            _store(target + channel * box.colour.channel_step + first * inner.target, inner.target, levels, count)
    for first in range(inner.times if inner.target == 4 else 0):
        target[4 * first + 3] = box.colour.filler


cdef inline void decode "tp_decode"(
    const tp_box* box, uint8_t* target, const uint8_t* luma, const uint8_t* second, uint8_t* third
) noexcept nogil:
    cdef Py_ssize_t o, m
    cdef tp_loop outer = box.outer, middle = box.middle
    for o in range(outer.times):
        for m in range(middle.times):
            _decode_row(
                box, target + o * outer.target + m * middle.target, luma + o * outer.source + m * middle.source,
                second + o * outer.second + m * middle.second, third + o * outer.third + m * middle.third,
            )


cdef inline void _store_means(
    uint8_t* row, Py_ssize_t step, const tp_box* box, uint8_t* upper, uint8_t* lower, Py_ssize_t count
) noexcept nogil:
    """A cell that lacks a row or a column counts the other twice."""
    cdef uint8_t[BATCH] means
    if box.colour.sharers == 1:
        _store(row, step, upper, count)
        return
    upper[count], lower[count] = upper[count - 1], lower[count - 1]
    average(box, means, upper, lower, NULL, (count + 1) // 2)
    _store(row, step, means, (count + 1) // 2)


cdef inline void _encode_cells(
    const tp_box* box, uint8_t* luma, const uint8_t* red, uint8_t* u, uint8_t* v, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t row, index, last = box.middle.times - 1
    cdef tp_loop inner = box.inner
    cdef const uint8_t* channel
    cdef int16_t[3][BATCH] colours
    cdef uint8_t[2][3][BATCH + 1] components
    for row in range(last + 1):
        for index in range(3):
            channel = red + row * box.middle.source + index * box.colour.channel_step
            _load(colours[index], box, channel, inner.source, count)
        for index in range(3):
            _mix(components[row][index], box.colour.mixes[index], 8, colours[0], colours[1], colours[2], count)
        _store(luma + row * box.middle.target, inner.target, components[row][0], count)
    _store_means(u, inner.second, box, components[0][1], components[last][1], count)
    _store_means(v, inner.third, box, components[0][2], components[last][2], count)
    if count % 2 and inner.target == 2:  # packed pairs have room for a second luma, which is padding
        luma[2 * count] = 0


cdef inline void encode "tp_encode"(
    const tp_box* box, uint8_t* luma, const uint8_t* red, const uint8_t* u, uint8_t* v
) noexcept nogil:
    cdef Py_ssize_t o, batch, first, cells
    cdef tp_loop outer = box.outer, inner = box.inner
    for o in range(outer.times):
        for batch in range((inner.times + BATCH - 1) // BATCH):
            first = batch * BATCH
            cells = first // box.colour.sharers
            _encode_cells(
                box, luma + o * outer.target + first * inner.target, red + o * outer.source + first * inner.source,
                <uint8_t*>u + o * outer.second + cells * inner.second, v + o * outer.third + cells * inner.third,
                min(inner.times - first, <Py_ssize_t>BATCH),
            )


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
