# cython: infer_types=True
"""Reads, rounds and writes every number type, and applies the conversion rule, in portable code."""

from libc.math cimport copysignf, fabs, fabsf
from libc.stdint cimport INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.kernel cimport tp_type

ctypedef fused Integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused Wide:
    int64_t
    float
    double

ctypedef fused Number:
    Integer
    float
    double

cdef enum:
    MAGNITUDE = 0x7FFFFFFF
    INFINITY_BITS = 0x7F800000
    NAN_BITS = 0x7FC00000


cdef inline uint32_t _bits(float x) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &x, 4)
    return bits


cdef inline float _float(uint32_t bits) noexcept nogil:
    cdef float x
    memcpy(&x, &bits, 4)
    return x


cdef inline float _decode(uint32_t code, int exponent_bits, int mantissa_bits) noexcept nogil:
    """A small float, as if none of its codes were infinity or NaN."""
    cdef uint32_t bias = (1 << exponent_bits - 1) - 1, sign = code >> exponent_bits + mantissa_bits & 1
    cdef uint32_t magnitude = code & (1 << exponent_bits + mantissa_bits) - 1
    cdef float normal = _float((magnitude << 23 - mantissa_bits) + (127 - bias << 23))
    cdef float subnormal = <int32_t>magnitude * _float(128 - bias - mantissa_bits << 23)
    return _float(_bits(normal if magnitude >> mantissa_bits else subnormal) | sign << 31)


cdef inline uint32_t _encode(float x, float most, int exponent_bits, int mantissa_bits) noexcept nogil:
    """Clips to `most` and rounds to a small float, ties to even. NaN is the caller's business."""
    cdef uint32_t bias = (1 << exponent_bits - 1) - 1, dropped = 23 - mantissa_bits
    cdef uint32_t magnitude = min(<int32_t>(_bits(x) & MAGNITUDE), <int32_t>_bits(most))
    cdef uint32_t normal = magnitude - (127 - bias << 23) + (1 << dropped - 1) - 1 + (magnitude >> dropped & 1)
    # The last place of this sum is worth one subnormal step, so the addition does the rounding.
    cdef uint32_t rounder = 128 - bias + dropped << 23
    cdef uint32_t subnormal = _bits(_float(magnitude) + _float(rounder)) - rounder
    cdef uint32_t code = subnormal if magnitude < 128 - bias << 23 else normal >> dropped
    return code | _bits(x) >> 31 << exponent_bits + mantissa_bits


cdef inline float _from_half(uint32_t code) noexcept nogil:
    if code & 0x7C00 == 0x7C00:
        return _float(code >> 15 << 31 | (NAN_BITS if code & 0x3FF else INFINITY_BITS) | (code & 0x3FF) << 13)
    return _decode(code, 5, 10)


cdef inline float _from_fp8(uint32_t code) noexcept nogil:
    return _float(code >> 7 << 31 | NAN_BITS) if code & 0x7F == 0x7F else _decode(code, 4, 3)


cdef inline uint16_t _to_half(float x) noexcept nogil:
    # NaN keeps its sign and the top of its payload, as in the hardware conversions. 65536 encodes as infinity.
    return _encode(x, 65536, 5, 10) | (0x200 | _bits(x) >> 13 & 0x3FF if x != x else 0)


cdef inline uint8_t _to_power_of_two(float x) noexcept nogil:
    """E8M0 has no zero, sign or infinity, and its ties go up."""
    cdef uint32_t bits = _bits(x)
    if bits == 0 or bits >= INFINITY_BITS:
        return 0xFF
    return bits + 0x400000 >> 23 if bits >= 0x600000 else 0


cdef inline void _widen(Wide* x, const Number* source, Py_ssize_t count) noexcept nogil:
    cdef Number number
    for i in range(count):
        memcpy(&number, <const char*>source + i * sizeof(Number), sizeof(Number))
        x[i] = <Wide>number


cdef inline void _load(Wide* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil:
    """The types that C can convert from."""
    if kind == k.TP_BOOL:
        for i in range(count):
            x[i] = source[i] != 0
    elif kind == k.TP_INT4:
        for i in range(count):
            x[i] = (<int>source[i] & 15 ^ 8) - 8
    elif kind == k.TP_UINT4:
        for i in range(count):
            x[i] = source[i] & 15
    elif kind == k.TP_INT8:
        _widen(x, <const int8_t*>source, count)
    elif kind == k.TP_INT16:
        _widen(x, <const int16_t*>source, count)
    elif kind == k.TP_INT32:
        _widen(x, <const int32_t*>source, count)
    elif kind == k.TP_INT64:
        _widen(x, <const int64_t*>source, count)
    elif kind == k.TP_UINT8:
        _widen(x, source, count)
    elif kind == k.TP_UINT16:
        _widen(x, <const uint16_t*>source, count)
    elif kind == k.TP_UINT32:
        _widen(x, <const uint32_t*>source, count)
    elif kind == k.TP_UINT64:
        _widen(x, <const uint64_t*>source, count)
    elif kind == k.TP_FLOAT32:
        _widen(x, <const float*>source, count)
    else:
        _widen(x, <const double*>source, count)


cdef inline uint32_t _code16(const uint8_t* source, Py_ssize_t i) noexcept nogil:
    cdef uint16_t code
    memcpy(&code, source + 2 * i, 2)
    return code


cdef void load_integers(int64_t* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil:
    _load(x, source, kind, count)


cdef void load_floats(float* x, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil:
    if kind == k.TP_FLOAT16:
        for i in range(count):
            x[i] = _from_half(_code16(source, i))
    elif kind == k.TP_BFLOAT16:
        for i in range(count):
            x[i] = _float(_code16(source, i) << 16)
    elif kind == k.TP_FP8:
        for i in range(count):
            x[i] = _from_fp8(source[i])
    elif kind == k.TP_FP4:
        for i in range(count):
            x[i] = _decode(source[i], 2, 1)
    elif kind == k.TP_E8M0:
        for i in range(count):
            x[i] = _float(NAN_BITS if source[i] == 0xFF else <uint32_t>source[i] << 23 if source[i] else 0x400000)
    else:
        _load(x, source, kind, count)


cdef inline void _put(uint8_t* target, Py_ssize_t i, Number number) noexcept nogil:
    memcpy(target + i * sizeof(Number), &number, sizeof(Number))


cdef inline void _saturate(
    uint8_t* target, const float* x, Py_ssize_t count, Integer least, Integer most
) noexcept nogil:
    """Of whole numbers. `most` may round up as a float, so the comparison comes before the conversion."""
    for i in range(count):
        _put(target, i, <Integer>(most if x[i] >= <float>most else <Integer>x[i] if x[i] > <float>least else least))


cdef void store_floats(uint8_t* target, tp_type kind, const float* x, Py_ssize_t count) noexcept nogil:
    cdef uint32_t bits
    if kind == k.TP_FLOAT32:
        memcpy(target, x, 4 * count)
    elif kind == k.TP_FLOAT64:
        for i in range(count):
            _put(target, i, <double>x[i])
    elif kind == k.TP_FLOAT16:
        for i in range(count):
            _put(target, i, _to_half(x[i]))
    elif kind == k.TP_BFLOAT16:
        for i in range(count):
            bits = NAN_BITS if x[i] != x[i] else _bits(x[i])
            _put(target, i, <uint16_t>(bits + 0x7FFF + (bits >> 16 & 1) >> 16))
    elif kind == k.TP_FP8:
        for i in range(count):
            target[i] = 0x7F if x[i] != x[i] else _encode(x[i], 448, 4, 3)
    elif kind == k.TP_FP4:
        for i in range(count):
            target[i] = 0 if x[i] != x[i] else _encode(x[i], 6, 2, 1)
    elif kind == k.TP_E8M0:
        for i in range(count):
            target[i] = _to_power_of_two(x[i])
    elif kind == k.TP_BOOL:
        for i in range(count):
            target[i] = x[i] != 0
    elif kind == k.TP_INT4:
        _saturate[int8_t](target, x, count, -8, 7)
        for i in range(count):
            target[i] &= 15
    elif kind == k.TP_UINT4:
        _saturate[uint8_t](target, x, count, 0, 15)
    elif kind == k.TP_INT8:
        _saturate[int8_t](target, x, count, -0x80, 0x7F)
    elif kind == k.TP_INT16:
        _saturate[int16_t](target, x, count, -0x8000, 0x7FFF)
    elif kind == k.TP_INT32:
        _saturate[int32_t](target, x, count, -0x7FFFFFFF - 1, 0x7FFFFFFF)
    elif kind == k.TP_INT64:
        _saturate[int64_t](target, x, count, INT64_MIN, INT64_MAX)
    elif kind == k.TP_UINT8:
        _saturate[uint8_t](target, x, count, 0, 0xFF)
    elif kind == k.TP_UINT16:
        _saturate[uint16_t](target, x, count, 0, 0xFFFF)
    elif kind == k.TP_UINT32:
        _saturate[uint32_t](target, x, count, 0, 0xFFFFFFFFU)
    else:
        _saturate[uint64_t](target, x, count, 0, 0xFFFFFFFFFFFFFFFFULL)


cdef inline float _round_to_odd(double x) noexcept nogil:
    """Truncates, and marks in the last bit that something was lost: a second rounding then gives what one would."""
    cdef float nearest = <float>x
    if nearest == x or x != x:
        return nearest
    return _float(_bits(nearest) - (fabsf(nearest) > fabs(x)) | 1)


cdef inline double _integer_to_odd(int64_t x, bint unsigned_) noexcept nogil:
    cdef bint negative = x < 0 and not unsigned_
    cdef uint64_t magnitude = -<uint64_t>x if negative else <uint64_t>x
    if magnitude >> 53:
        magnitude = (magnitude >> 11 | (magnitude & 0x7FF != 0)) << 11
    return -<double>magnitude if negative else <double>magnitude


cdef void _store_integers(uint8_t* target, tp_type kind, const int64_t* x, Py_ssize_t count) noexcept nogil:
    if kind in (k.TP_INT64, k.TP_UINT64):
        memcpy(target, x, 8 * count)
    elif kind in (k.TP_INT32, k.TP_UINT32):
        for i in range(count):
            _put(target, i, <uint32_t>x[i])
    elif kind in (k.TP_INT16, k.TP_UINT16):
        for i in range(count):
            _put(target, i, <uint16_t>x[i])
    else:
        for i in range(count):
            target[i] = x[i] & (15 if kind == k.TP_INT4 else 0xFF)


cdef void cast(uint8_t* target, tp_type to, const uint8_t* source, tp_type kind, Py_ssize_t count) noexcept nogil:
    cdef float[BATCH] floats
    cdef double[BATCH] doubles
    cdef int64_t[BATCH] integers
    if to == k.TP_FLOAT32 or kind not in (k.TP_FLOAT64, k.TP_INT32, k.TP_INT64, k.TP_UINT32, k.TP_UINT64):
        load_floats(floats, source, kind, count)
    elif to == k.TP_FLOAT64:
        _load(<double*>doubles, source, kind, count)
        memcpy(target, doubles, 8 * count)
        return
    elif kind == k.TP_FLOAT64:
        _load(<double*>doubles, source, kind, count)
        for i in range(count):
            floats[i] = _round_to_odd(doubles[i])
    else:
        load_integers(integers, source, kind, count)
        if to >= k.TP_INT4:
            _store_integers(target, to, integers, count)
            return
        for i in range(count):
            floats[i] = _round_to_odd(_integer_to_odd(integers[i], kind == k.TP_UINT64))
    store_floats(target, to, floats, count)


cdef inline float _to_whole(float x) noexcept nogil:
    """Ties go to even, and NaN to 0. From 2**23 up every float is whole."""
    cdef float rounder = copysignf(8388608, x)
    return x + rounder - rounder if fabsf(x) < 8388608 else x if x == x else 0


cdef inline void _apply(float* x, Py_ssize_t count, const float* values, Py_ssize_t step, int row) noexcept nogil:
    if row in (k.TP_SOURCE_ZERO_POINT, k.TP_MEAN):
        for i in range(count):
            x[i] -= values[i * step]
    elif row == k.TP_SOURCE_SCALE:
        for i in range(count):
            x[i] *= values[i * step]
    elif row == k.TP_ZERO_POINT:
        for i in range(count):
            x[i] += values[i * step]
    else:
        for i in range(count):
            x[i] /= values[i * step]


cdef void apply_options(
    float* x, Py_ssize_t count, const uint8_t* values, Py_ssize_t step, int options, Py_ssize_t row_bytes, bint whole
) noexcept nogil:
    cdef int row
    cdef float constant
    for row in range(<int>k.TP_ZERO_POINT + 1):
        if row == k.TP_ZERO_POINT and whole:
            for i in range(count):
                x[i] = _to_whole(x[i])
        if options >> row & 1:
            if step:
                _apply(x, count, <const float*>(values + row * row_bytes), step // 4, row)
            else:  # a constant lets the compiler vectorise
                constant = (<const float*>(values + row * row_bytes))[0]
                _apply(x, count, &constant, 0, row)
