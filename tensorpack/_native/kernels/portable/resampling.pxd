# The resampling kernels in portable code. The folder resample/ has them with vectors, and says what they are given.
from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t

from tensorpack._native.kernels.kernel cimport tp_box
from tensorpack._native.kernels.portable.numbers cimport BATCH
from tensorpack._native.kernels.taps cimport tp_taps


cdef inline int32_t _weight(const tp_taps* taps, Py_ssize_t place) noexcept nogil:
    return 256 * taps.weights[place] + taps.low_bytes[place] if taps.low_bytes else taps.weights[place]


cdef inline int32_t _rounded(const tp_taps* taps, uint32_t total) noexcept nogil:
    cdef int32_t level = <int32_t>(total + taps.half) >> taps.bits
    return min(max(level, 0), taps.top)


cdef inline void split_row "tp_split_row"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* _, uint8_t* __
) noexcept nogil:
    cdef Py_ssize_t _channel, i, count = box.inner.times, step = box.inner.source
    for _channel in range(box.middle.times):
        for i in range(count):
            target[i] = source[i * step]
        target, source = target + box.middle.target, source + box.middle.source


cdef inline void arrange_taps "tp_arrange_taps"(
    const tp_box* _box, uint8_t* arranged, const uint8_t* taps, const uint8_t* _, uint8_t* __
) noexcept nogil:
    (<tp_taps*>arranged)[0] = (<const tp_taps*>taps)[0]


cdef inline void filter_across "tp_filter_across"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* _later_row, uint8_t* arranged
) noexcept nogil:
    cdef tp_taps taps = (<const tp_taps*>arranged)[0]
    cdef Py_ssize_t _channel, i, k, step = box.inner.source
    cdef uint32_t total
    for _channel in range(box.middle.times):
        for i in range(taps.count):
            total = 0
            for k in range(taps.lengths[i]):
                total += _weight(&taps, i * taps.pitch + k) * source[(taps.firsts[i] + k) * step]
            (<int16_t*>target)[i] = _rounded(&taps, total)
        target, source = target + box.middle.target, source + box.middle.source


cdef inline void filter_down "tp_filter_down"(
    const tp_box* box, uint8_t* target, const uint8_t* rows, const uint8_t* second, uint8_t* _
) noexcept nogil:
    cdef tp_taps taps = (<const tp_taps*>second)[0]
    cdef Py_ssize_t channel, batch, first, count, i, k
    cdef uint32_t[BATCH] totals
    cdef const int16_t* row
    cdef int32_t weight
    for channel in range(box.middle.times):
        for batch in range((box.inner.times + BATCH - 1) // BATCH):
            first = batch * BATCH
            count = min(<Py_ssize_t>BATCH, box.inner.times - first)
            for i in range(count):
                totals[i] = 0
            for k in range(taps.longest):
                row, weight = <const int16_t*>((<uint8_t**>rows)[k] + channel * box.middle.source), _weight(&taps, k)
                for i in range(count):
                    totals[i] += weight * row[first + i]
            for i in range(count):
                target[channel * box.middle.target + first + i] = _rounded(&taps, totals[i])


cdef inline void blend_down "tp_blend_down"(
    const tp_box* box, uint8_t* target, const uint8_t* rows, const uint8_t* second, uint8_t* _
) noexcept nogil:
    cdef int16_t upper_weight = (<const tp_taps*>second).weights[0], lower_weight = (<const tp_taps*>second).weights[1]
    cdef Py_ssize_t channel, i, count = box.inner.times
    cdef const int16_t* upper
    cdef const int16_t* lower
    for channel in range(box.middle.times):
        upper = <const int16_t*>((<uint8_t**>rows)[0] + channel * box.middle.source)
        lower = <const int16_t*>((<uint8_t**>rows)[1] + channel * box.middle.source)
        for i in range(count):
            target[i] = ((upper[i] * upper_weight >> 16) + (lower[i] * lower_weight >> 16) + 2) >> 2
        target += box.middle.target
