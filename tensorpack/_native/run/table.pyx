# cython: infer_types=True
"""Builds the table of a conversion's option values, and looks for a shortcut round its divisions.

A shortcut is taken only where it is certain to give the rule's bits:

AFFINE            x * first + second in one fused step. Tried on all 256 values of an 8-bit source.
SPLIT_RECIPROCAL  t * first + t * second in place of t / std, the two being the halves of a double-width reciprocal.
                  Tried in the same way. It serves float32 results, which one fused step cannot get right.
FIXED_POINT       For 8-bit results. t * first + second is the result plus a half and a margin, in 65536ths. Short of
                  saturation it strays from the rule's by less than the margin: by 2 for the rule's two roundings, 1
                  for the reciprocal's and 1 for its own. So its whole part is right unless the fraction is below twice
                  the margin, and then the kernel divides. NaN and overflow leave no fraction, or else saturate.
"""

from tensorpack._native.run.pool import DefaultFloatMode

cimport numpy as cnp
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.math cimport fabs, fmaf, ldexp, rintf
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcmp, memcpy, memset

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport numbers
from tensorpack._native.kernels.kernel cimport tp_table, tp_type
from tensorpack._native.kernels.portable.blocks cimport tp_scales
from tensorpack._native.kernels.portable.numbers cimport apply_options
from tensorpack._native.kernels.registry cimport type_named
from tensorpack._native.plan.program cimport TABLE_HEADER

cnp.import_array()

ELEMENTS_PER_TRIAL = 4096  # a channel with fewer is not worth trying 256 values for
SCALES_HEADER_BYTES = sizeof(tp_scales)

cdef enum:
    VALUES = 256
    NUDGES = 9  # of each constant, when the exact ones just miss

cdef struct Channel:
    float row[<int>k.TP_ROWS]
    int options
    tp_type source, target


cdef void _finish(uint8_t* result, float* y, const Channel* channel) noexcept:
    memset(result, 0, 4 * VALUES)  # narrow types fill only part of it
    if channel.target >= k.TP_INT4:
        for i in range(VALUES):
            y[i] = rintf(y[i])
    numbers.store_floats(result, channel.target, y, VALUES)


cdef void _all_values(float* x, const Channel* channel, int options, bint whole) noexcept:
    cdef uint8_t[VALUES] codes
    for i in range(VALUES):
        codes[i] = i
    numbers.load_floats(x, codes, channel.source, VALUES)
    apply_options(x, VALUES, <const uint8_t*>channel.row, 0, options, sizeof(float), whole)


cdef bint _gives(const uint8_t* expected, float* y, const Channel* channel) noexcept:
    cdef uint8_t[4 * VALUES] result
    _finish(result, y, channel)
    return memcmp(result, expected, sizeof(result)) == 0


cdef float _nudged(float x, int turn) noexcept:
    """x, then its neighbours on alternate sides."""
    cdef int32_t bits
    memcpy(&bits, &x, 4)
    if x != 0:
        bits += (turn + 1) // 2 * (1 if turn & 1 else -1)
    memcpy(&x, &bits, 4)
    return x


cdef double _reciprocal(const Channel* channel) noexcept:
    return 1 / (<double>channel.row[<int>k.TP_STD] * channel.row[<int>k.TP_SCALE])


cdef bint _fit_affine(Channel* channel, const uint8_t* expected) noexcept:
    cdef float* row = channel.row
    cdef double gain = row[<int>k.TP_SOURCE_SCALE] * _reciprocal(channel)
    cdef double bias = (
        row[<int>k.TP_ZERO_POINT] - row[<int>k.TP_SOURCE_ZERO_POINT] * gain - row[<int>k.TP_MEAN] * _reciprocal(channel)
    )
    cdef float[VALUES] x, y
    if not VALUES * fabs(gain) + fabs(bias) < 1 << 30:  # the kernels convert to integers without clipping first
        return False
    _all_values(x, channel, 0, False)
    for trial in range(1 if channel.target == k.TP_FLOAT32 else NUDGES * NUDGES):
        row[<int>k.TP_FIRST] = _nudged(gain, trial // NUDGES)
        row[<int>k.TP_SECOND] = _nudged(bias, trial % NUDGES)
        for i in range(VALUES):
            y[i] = fmaf(x[i], row[<int>k.TP_FIRST], row[<int>k.TP_SECOND])
        if _gives(expected, y, channel):
            return True
    return False


cdef bint _fit_split_reciprocal(Channel* channel, const uint8_t* expected) noexcept:
    cdef float[VALUES] y
    cdef float high = _reciprocal(channel), low = _reciprocal(channel) - high
    channel.row[<int>k.TP_FIRST], channel.row[<int>k.TP_SECOND] = high, low
    _all_values(y, channel, channel.options & (1 << <int>k.TP_STD) - 1, False)
    for i in range(VALUES):
        y[i] = fmaf(y[i], high, y[i] * low)
    return _gives(expected, y, channel)


cdef bint _fit_fixed_point(Channel* channel) noexcept:
    # Extreme divisors could overflow or underflow on the way.
    for row in range(<int>k.TP_STD, <int>k.TP_SCALE + 1):
        if not ldexp(1, -40) < fabs(channel.row[row]) < ldexp(1, 40):
            return False
    channel.row[<int>k.TP_FIRST] = ldexp(_reciprocal(channel), 16)
    channel.row[<int>k.TP_SECOND] = ldexp(channel.row[<int>k.TP_ZERO_POINT] + 0.5, 16) + <int>k.TP_MARGIN
    return True


cdef bint _fit(int shortcut, Channel* channel) noexcept:
    cdef uint8_t[4 * VALUES] expected
    cdef float[VALUES] y
    if shortcut == k.TP_FIXED_POINT:
        return _fit_fixed_point(channel)
    _all_values(y, channel, channel.options, channel.target >= k.TP_INT4)
    _finish(expected, y, channel)
    return _fit_affine(channel, expected) if shortcut == k.TP_AFFINE else _fit_split_reciprocal(channel, expected)


cdef list _worth_trying(const Channel* channel, bint many_elements):
    cdef bint integer = channel.target in (k.TP_INT8, k.TP_UINT8)
    cdef bint floating = channel.target in (k.TP_FLOAT16, k.TP_BFLOAT16, k.TP_FLOAT32)
    cdef bint divides = channel.options & (1 << <int>k.TP_STD | 1 << <int>k.TP_SCALE) != 0
    cdef bint triable = many_elements and channel.options != 0 and channel.source in (k.TP_INT8, k.TP_UINT8)
    worth = {
        k.TP_AFFINE: triable and (integer or floating) and not (divides and channel.target == k.TP_FLOAT32),
        k.TP_SPLIT_RECIPROCAL: triable and floating and divides,
        k.TP_FIXED_POINT: integer and divides,
    }
    return [shortcut for shortcut in worth if worth[shortcut]]


cdef int _fill_row(float* row, Py_ssize_t channels, cnp.ndarray values, float neutral) except -1:
    cdef const char* first = <char*>&neutral
    cdef Py_ssize_t stride = 0
    if values is not None:
        if cnp.PyArray_TYPE(values) != cnp.NPY_FLOAT32 or (<object>values).shape not in ((), (channels,)):
            raise ValueError("Need one float32, or one for each channel.")
        first, stride = values.data, values.strides[0] if values.ndim else 0
    for column in range(channels):
        memcpy(row + column, first + column * stride, sizeof(float))
    return 0


cdef bint _fit_all(int shortcut, Channel* channel, float* rows, Py_ssize_t channels) noexcept:
    for column in range(channels):
        for row in range(<int>k.TP_ROWS):
            channel.row[row] = rows[row * channels + column]
        if not _fit(shortcut, channel):
            return False
        for row in range(<int>k.TP_FIRST, <int>k.TP_ROWS):
            rows[row * channels + column] = channel.row[row]
    return True


def build_table(values, Py_ssize_t channels, str source, str target, bint many_elements):
    """`values` has the six options in the order in which they apply: None, or float32 for one channel or for all.

    `many_elements` says that each channel has `ELEMENTS_PER_TRIAL` or more.
    """
    cdef Py_ssize_t row, size = TABLE_HEADER + <int>k.TP_ROWS * max(channels, 1) * sizeof(float)
    cdef bytes table = PyBytes_FromStringAndSize(NULL, size)
    cdef tp_table* header = <tp_table*>memset(PyBytes_AS_STRING(table), 0, size)
    cdef float* rows = <float*>(<char*>header + TABLE_HEADER)
    cdef Channel channel
    header.row_bytes = max(channels, 1) * sizeof(float)
    for row, (value, neutral) in enumerate(zip(values, (0, 1, 0, 1, 1, 0), strict=True)):
        _fill_row(rows + row * channels, channels, value, neutral)
        header.options |= (value is not None) << row
    channel.options, channel.source, channel.target = header.options, type_named(source), type_named(target)
    with DefaultFloatMode():
        for shortcut in _worth_trying(&channel, many_elements):
            if _fit_all(shortcut, &channel, rows, channels):
                header.shortcut = shortcut
                break
    return table


def scales_header(bytes of_code, float zero_point, Py_ssize_t zero_points):
    """What precedes the entries of block scales, as scale_table.h has it. `of_code` is 256 float32, or None."""
    cdef tp_scales header
    memset(&header, 0, sizeof(header))
    header.coded, header.zero_point, header.zero_points = of_code is not None, zero_point, zero_points
    if header.coded:
        memcpy(header.of_code, PyBytes_AS_STRING(of_code), min(<size_t>len(of_code), sizeof(header.of_code)))
    return PyBytes_FromStringAndSize(<char*>&header, sizeof(header))
