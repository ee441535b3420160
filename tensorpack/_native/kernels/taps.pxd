from libc.stdint cimport int16_t, int32_t, int64_t


cdef extern from "resample/taps.h" nogil:
    enum:
        TP_ROW_SLACK, TP_TAPS_STEP

    ctypedef struct tp_taps:
        int32_t count, longest, pitch, half, bits, top
        int32_t* firsts
        int32_t* lengths
        int16_t* weights
        int16_t* low_bytes

    int64_t tp_arranged_bytes(int64_t count, int64_t pitch)
