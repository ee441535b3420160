# Every moving kernel in portable code. All but `permute` mean the same, so one loop nest serves, with any strides.
from libc.stdint cimport int16_t, uint8_t
from libc.string cimport memcpy, memset

from tensorpack._native.kernels.kernel cimport TP_LANE, tp_box, tp_loop

cdef enum:
    STRIP = 64  # turns of the longer loop at a time, so that the lines they touch are still cached for the next pass


cdef inline void _move_plane(
    uint8_t* target, const uint8_t* source, tp_loop across, tp_loop along, Py_ssize_t element
) noexcept nogil:
    cdef Py_ssize_t first = 0, i, j
    cdef uint8_t* to
    cdef const uint8_t* origin
    while first < along.times:
        for i in range(across.times):
            to = target + i * across.target + first * along.target
            origin = source + i * across.source + first * along.source
            for j in range(min(<Py_ssize_t>STRIP, along.times - first)):
                memcpy(to + j * along.target, origin + j * along.source, element)
        first += STRIP


cdef inline void move "tp_move"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* _limit, uint8_t* _unused
) noexcept nogil:
    cdef tp_loop across = box.middle, along = box.inner
    cdef Py_ssize_t element = box.element, run
    if along.times < min(across.times, 16):
        across, along = along, across
    for _ in range(box.outer.times):
        if box.padding:
            for run in range(box.middle.times):
                memset(target + run * box.middle.target + box.inner.times * element, 0, box.padding)
        # A constant size turns memcpy into one load and one store.
        if element == 1:
            _move_plane(target, source, across, along, 1)
        elif element == 2:
            _move_plane(target, source, across, along, 2)
        elif element == 4:
            _move_plane(target, source, across, along, 4)
        elif element == 8:
            _move_plane(target, source, across, along, 8)
        elif element:
            _move_plane(target, source, across, along, element)
        target += box.outer.target
        source += box.outer.source


cdef inline void _permute_run(
    uint8_t* target, const uint8_t* source, const uint8_t* places, Py_ssize_t count, Py_ssize_t element
) noexcept nogil:
    cdef Py_ssize_t i
    cdef int16_t place
    for _ in range(count // TP_LANE):
        for i in range(<int>TP_LANE):
            memcpy(&place, places + i * sizeof(place), sizeof(place))
            memcpy(target + i * element, source + place, element)
        target += TP_LANE * element
        places += TP_LANE * sizeof(place)


cdef inline void permute "tp_permute"(
    const tp_box* box, uint8_t* target, const uint8_t* source, const uint8_t* places, uint8_t* _unused
) noexcept nogil:
    cdef tp_loop outer = box.outer, middle = box.middle
    cdef Py_ssize_t run
    for _ in range(outer.times):
        for run in range(middle.times):
            if box.element == 1:
                _permute_run(target + run * middle.target, source + run * middle.source, places, box.inner.times, 1)
            else:
                _permute_run(target + run * middle.target, source + run * middle.source, places, box.inner.times, 2)
        target += outer.target
        source += outer.source
