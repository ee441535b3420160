# The C++ side: each tier's table of kernels. simd/table.h documents it.
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint8_t, uint16_t
from libcpp cimport bool


cdef extern from "simd/table.h" nogil:
    ctypedef void (*TpDecode)(const uint8_t* blocks, float* values, ptrdiff_t count) noexcept nogil
    ctypedef void (*TpEncode)(const float* values, uint8_t* blocks, ptrdiff_t count) noexcept nogil
    ctypedef void (*TpSearch)(
        const float* values, const float* importance, uint8_t* blocks, ptrdiff_t count
    ) noexcept nogil

    struct TpCodec:
        TpDecode decode
        TpEncode encode
        TpSearch search

    struct TpGrid:
        pass

    struct TpGridType:
        const TpGrid* grid
        int group, multiples
        bool even_signs
        int offset_run

    struct TpGridCodes:
        uint16_t half
        uint16_t[64] entries
        uint8_t[16] multiples
        uint8_t[32] signs

    struct TpWeaving:
        uint8_t* in_rows
        uint8_t* in_records
        ptrdiff_t row_stride, block_size, field_size, count
        uint8_t flip

    ctypedef void (*TpWeave)(const TpWeaving*) noexcept nogil

    struct TpGgmlKernels:
        TpCodec (*codec)(const char* type_name) noexcept nogil
        void (*search_grid)(
            const TpGridType*, const float* values, const float* importance, TpGridCodes*, ptrdiff_t count
        ) noexcept nogil
        bool (*all_within)(const float* values, ptrdiff_t count, float limit) noexcept nogil
        TpWeave (*weaver)(int rows, int width, int field_size, bool undo) noexcept nogil
