from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t


cdef extern from "kernel.h" nogil:
    ctypedef enum tp_kernel_id:
        TP_COPY, TP_FILL, TP_STRIDED, TP_PERMUTE, TP_TRANSPOSE, TP_TRANSPOSE_RELAYED
        TP_INTERLEAVE, TP_DEINTERLEAVE, TP_REGROUP
        TP_CONVERT, TP_CONVERT_PIXELS, TP_CONVERT_PLANES, TP_CAST_PIXELS, TP_CAST_PLANES, TP_QUANTIZE_PIXELS
        TP_DEQUANTIZE_PLANES, TP_SCAN, TP_SWAP_BYTES, TP_SPLIT_NIBBLES, TP_JOIN_NIBBLES
        TP_FILL_NIBBLES, TP_DEQUANTIZE, TP_LOOK_UP_NIBBLES, TP_QUANTIZE, TP_MAGNITUDES
        TP_SPLIT_ROW, TP_ARRANGE_TAPS, TP_FILTER_ACROSS, TP_FILTER_DOWN, TP_BLEND_DOWN
        TP_DECODE, TP_ENCODE, TP_AVERAGE, TP_HALF_STEPS, TP_KERNELS

    ctypedef enum tp_size:
        TP_SMALL, TP_LARGE, TP_HUGE

    ctypedef enum tp_fusion:
        TP_NOT_FUSED, TP_TO_PIXELS, TP_TO_PLANES

    ctypedef struct tp_loop:
        Py_ssize_t times, target, source, second, third

    ctypedef enum tp_type:
        TP_BOOL, TP_FLOAT16, TP_FLOAT32, TP_FLOAT64, TP_BFLOAT16, TP_FP8, TP_E8M0, TP_FP4
        TP_INT4, TP_UINT4, TP_INT8, TP_INT16, TP_INT32, TP_INT64, TP_UINT8, TP_UINT16, TP_UINT32, TP_UINT64

    ctypedef struct tp_mix:
        int32_t constant
        int16_t weights[3]

    ctypedef struct tp_colour:
        tp_mix mixes[3]
        uint8_t channels, sharers, phase, low_bit, filler
        Py_ssize_t channel_step

    ctypedef struct tp_box:
        tp_loop outer, middle, inner
        Py_ssize_t element, padding
        tp_type source_type, target_type
        bint has_options
        Py_ssize_t strip_columns, strip_step
        tp_colour colour

    ctypedef void (*tp_kernel)(const tp_box*, uint8_t*, const uint8_t*, const uint8_t*, uint8_t*) noexcept nogil

    ctypedef enum tp_row:
        TP_SOURCE_ZERO_POINT, TP_SOURCE_SCALE, TP_MEAN, TP_STD, TP_SCALE, TP_ZERO_POINT, TP_FIRST, TP_SECOND, TP_ROWS

    ctypedef enum tp_shortcut:
        TP_NO_SHORTCUT, TP_AFFINE, TP_SPLIT_RECIPROCAL, TP_FIXED_POINT

    enum:
        TP_MARGIN, TP_LANE, TP_LINE

    ctypedef struct tp_table:
        int32_t options, shortcut
        int64_t row_bytes

    ctypedef struct Status "tp_status":
        int64_t least, most, misfit
        bint found
