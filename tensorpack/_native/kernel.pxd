from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "simd/kernel.h" nogil:
    ctypedef struct tp_loop:
        Py_ssize_t times, target, source, second, third

    ctypedef enum tp_type:
        TP_BOOL, TP_FLOAT16, TP_FLOAT32, TP_FLOAT64, TP_BFLOAT16, TP_FP8, TP_E8M0, TP_FP4
        TP_INT4, TP_INT8, TP_INT16, TP_INT32, TP_INT64, TP_UINT8, TP_UINT16, TP_UINT32, TP_UINT64

    ctypedef struct tp_box:
        tp_loop outer, middle, inner
        Py_ssize_t element, padding
        tp_type source_type, target_type

    ctypedef void (*tp_kernel)(const tp_box*, uint8_t*, const uint8_t*, const uint8_t*, uint8_t*) noexcept nogil
    ctypedef tp_kernel (*tp_finder)(const char*, const tp_box*) noexcept nogil

    ctypedef enum tp_row:
        TP_SOURCE_ZERO_POINT, TP_SOURCE_SCALE, TP_MEAN, TP_STD, TP_SCALE, TP_ZERO_POINT, TP_FIRST, TP_SECOND, TP_ROWS

    ctypedef enum tp_shortcut:
        TP_NO_SHORTCUT, TP_AFFINE, TP_SPLIT_RECIPROCAL, TP_FIXED_POINT

    enum:
        TP_MARGIN

    ctypedef struct tp_table:
        int32_t options, shortcut
        int64_t row_bytes
