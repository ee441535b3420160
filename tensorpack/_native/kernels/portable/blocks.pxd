# Block scales in portable code, between any two types.
from libc.stdint cimport int32_t, int64_t, uint8_t

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport numbers
from tensorpack._native.kernels.kernel cimport tp_box
from tensorpack._native.kernels.portable.numbers cimport BATCH


cdef extern from "blocks/scale_table.h" nogil:
    ctypedef struct tp_scales:
        int32_t coded
        float zero_point
        int64_t zero_points
        float of_code[256]

    float tp_scale_at(const tp_scales*, const uint8_t* entry)
    float tp_zero_point_at(const tp_scales*, const uint8_t* entry)


cdef inline void dequantize "tp_dequantize"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* entries, uint8_t* header, Py_ssize_t count
) noexcept nogil:
    cdef float[BATCH] x
    cdef Py_ssize_t i
    cdef const uint8_t* entry
    numbers.load_floats(x, source, box.source_type, count)
    for i in range(count):
        entry = entries + i * box.inner.second
        x[i] = (x[i] - tp_zero_point_at(<tp_scales*>header, entry)) * tp_scale_at(<tp_scales*>header, entry)
    numbers.store_floats(target, box.target_type, x, count)


cdef inline void quantize "tp_quantize"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* entries, uint8_t* header, Py_ssize_t count
) noexcept nogil:
    cdef float[BATCH] x, zero_points
    cdef Py_ssize_t i
    cdef float scale
    numbers.load_floats(x, source, box.source_type, count)
    for i in range(count if box.has_options else 0):
        scale = tp_scale_at(<tp_scales*>header, entries + i * box.inner.second)
        x[i] = x[i] / scale if scale == scale else 0
        zero_points[i] = tp_zero_point_at(<tp_scales*>header, entries + i * box.inner.second)
    if box.has_options and box.target_type >= k.TP_INT4:
        numbers.apply_options(x, count, <uint8_t*>zero_points, sizeof(float), 1 << <int>k.TP_ZERO_POINT, 0, True)
    numbers.store_floats(target, box.target_type, x, count)
