# Every stage in portable code. A stage's inner loop is contiguous in its source and its target.
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.portable cimport numbers
from tensorpack._native.kernels.kernel cimport Status, tp_box, tp_table
from tensorpack._native.kernels.portable.moves cimport move
from tensorpack._native.kernels.portable.numbers cimport BATCH


cdef extern from * nogil:
    uint16_t __builtin_bswap16(uint16_t)
    uint32_t __builtin_bswap32(uint32_t)
    uint64_t __builtin_bswap64(uint64_t)


cdef inline void convert "tp_convert"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* values, uint8_t* header, Py_ssize_t count
) noexcept nogil:
    cdef const tp_table* table = <const tp_table*>header
    cdef float[BATCH] x
    cdef bint whole = box.target_type >= k.TP_INT4
    if table.options:
        numbers.load_floats(x, source, box.source_type, count)
        numbers.apply_options(x, count, values, box.inner.second, table.options, table.row_bytes, whole)
        numbers.store_floats(target, box.target_type, x, count)
    else:
        numbers.cast(target, box.target_type, source, box.source_type, count)


cdef inline void convert_pixels "tp_convert_pixels"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* values, uint8_t* header
) noexcept nogil:
    """The one stage whose inner loop, over the channels of a pixel, has any strides and takes padding."""
    cdef Py_ssize_t o, c
    cdef uint8_t[4 * BATCH] channel, converted
    cdef tp_box uniform = box[0], scatter = box[0]
    cdef Py_ssize_t size = min(box.inner.target, box.middle.target), first, count
    cdef uint8_t* to
    cdef const uint8_t* pixels
    uniform.inner.second = 0
    scatter.outer.times = scatter.inner.times = 1
    scatter.padding = 0
    cdef tp_box gather = scatter
    gather.middle.target = box.element
    scatter.element = scatter.middle.source = size
    for o in range(box.outer.times):
        first = 0
        while first < box.middle.times:
            gather.middle.times = scatter.middle.times = count = min(<Py_ssize_t>BATCH, box.middle.times - first)
            to = target + o * box.outer.target + first * box.middle.target
            pixels = source + o * box.outer.source + first * box.middle.source
            if box.padding:
                memset(to, 0, count * box.middle.target)
            for c in range(box.inner.times):
                move(&gather, channel, pixels + c * box.inner.source, NULL, NULL)
                convert(&uniform, converted, channel, values + c * box.inner.second, header, count)
                move(&scatter, to + c * box.inner.target, converted, NULL, NULL)
            first += count


cdef inline void scan "tp_scan"(
    const tp_box* box, uint8_t* _target, const uint8_t* source, const uint8_t* _, uint8_t* report, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Status* status = <Status*>report
    cdef int64_t[BATCH] x
    # The range spans a power of two, so a number fits if it has no higher bit once the least is taken off.
    cdef uint64_t least = status.least, beyond = ~(<uint64_t>status.most - least), seen = 0
    cdef uint8_t byte_seen = 0
    if box.source_type in (k.TP_INT8, k.TP_UINT8) and least == 0:
        for i in range(count):
            byte_seen |= source[i]
        if not byte_seen & (<uint8_t>beyond | 0x80):
            return
    numbers.load_integers(x, source, box.source_type, count)
    for i in range(count):
        seen |= <uint64_t>x[i] - least
    if seen & beyond and not status.found:
        status.found = True
        for i in reversed(range(count)):
            if <uint64_t>x[i] - least & beyond:
                status.misfit = x[i]


cdef inline void swap_bytes "tp_swap_bytes"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* _, uint8_t* __, Py_ssize_t count
) noexcept nogil:
    """The source type is an unsigned integer as wide as what is swapped: half of a complex number."""
    cdef uint16_t two
    cdef uint32_t four
    cdef uint64_t eight
    cdef Py_ssize_t i, size = count * box.element
    if box.source_type == k.TP_UINT16:
        for i in range(0, size, 2):
            memcpy(&two, source + i, 2)
            two = __builtin_bswap16(two)
            memcpy(target + i, &two, 2)
    elif box.source_type == k.TP_UINT32:
        for i in range(0, size, 4):
            memcpy(&four, source + i, 4)
            four = __builtin_bswap32(four)
            memcpy(target + i, &four, 4)
    else:
        for i in range(0, size, 8):
            memcpy(&eight, source + i, 8)
            eight = __builtin_bswap64(eight)
            memcpy(target + i, &eight, 8)
