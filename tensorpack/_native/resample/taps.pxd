# cython: infer_types=True
# Each filter's taps along one axis. The arithmetic is that of the filter's library, operation for operation: a
# reordered product or a reciprocal would change some weight's last bit, and with it some pixel.
from libc.math cimport M_PI, fabs, sin
from libc.stdint cimport int8_t, int16_t, int32_t
from libc.string cimport memset

from tensorpack._native.kernels.taps cimport TP_TAPS_STEP, tp_taps
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport divide_up


# In the order of description.FILTERS.
cdef enum Filter:
    OPENCV_LINEAR, OPENCV_NEAREST, PILLOW_BILINEAR, PILLOW_BICUBIC, PILLOW_LANCZOS, TORCH_BILINEAR, TORCH_BICUBIC

cdef enum:
    OPENCV_ONE = 2048  # its weights are in these parts
    OPENCV_ROW_BITS = 4  # that it drops between its passes
    PILLOW_BITS = 22

# `source` pixels become `scaled`, of which the target keeps `count`, from the `first`.
cdef struct Scaling:
    Index source, scaled, first, count

# The source pixels under one result.
cdef struct Window:
    Index first, length


cdef inline bint is_opencv(Filter filter) noexcept nogil:
    return filter == OPENCV_LINEAR or filter == OPENCV_NEAREST


cdef inline double radius_of(Filter filter) noexcept nogil:
    return 3 if filter == PILLOW_LANCZOS else 2 if filter == PILLOW_BICUBIC or filter == TORCH_BICUBIC else 1


cdef inline Index most_taps(Filter filter, Scaling scaling) noexcept nogil:
    if is_opencv(filter) or scaling.source == scaling.scaled:
        return 2
    return min(<Index>(2 * radius_of(filter) * max(<double>scaling.source / scaling.scaled, 1.0)), scaling.source) + 2


cdef inline Index pitch_for(Index taps) noexcept nogil:
    return divide_up(taps, TP_TAPS_STEP) * TP_TAPS_STEP


cdef inline void set_pair(tp_taps* taps, Index result, Index first, int32_t upper, int32_t lower) noexcept nogil:
    """A tap of weight zero is left out, so that its row is not read."""
    if not upper:
        first, upper, lower = first + 1, lower, 0
    taps.firsts[result], taps.lengths[result] = first, 2 if lower else 1
    taps.weights[result * taps.pitch], taps.weights[result * taps.pitch + 1] = upper, lower


cdef inline int32_t opencv_weight(float share) noexcept nogil:
    cdef float no_fraction = 1 << 23  # adding this rounds as rintf does, which is a slow call before SSE4
    return <int32_t>(share * <float>OPENCV_ONE + no_fraction) - (1 << 23)


cdef inline void make_opencv_taps(tp_taps* taps, Filter filter, Scaling scaling, bint is_across) noexcept nogil:
    """Down, both taps count even where one lies outside the picture: the reader then takes the nearest row."""
    cdef double step = 1.0 / (<double>scaling.scaled / scaling.source)
    cdef float position, share
    cdef Index first, last = scaling.source - 1
    taps.half, taps.bits, taps.top = 0, OPENCV_ROW_BITS, 0x7FFF
    for result in range(scaling.count):
        if filter == OPENCV_NEAREST:
            first, share = min(<Index>((scaling.first + result) * step), last), 0
        else:
            position = (scaling.first + result + 0.5) * step - 0.5
            first = -1 if position < 0 else <Index>position
            share = position - <float>first
            if is_across and not 0 <= first < last:
                first, share = 0 if first < 0 else last, 0
        set_pair(taps, result, first, opencv_weight(<float>1 - share), opencv_weight(share))


cdef inline double sinc(double x) noexcept nogil:
    return sin(x * M_PI) / (x * M_PI) if x else 1.0


cdef inline double curve(double radius, double x) noexcept nogil:
    if radius == 3:
        return sinc(x) * sinc(x / 3) if -3 <= x < 3 else 0.0
    x = fabs(x)
    if radius == 1:
        return max(1 - x, 0.0)
    return (1.5 * x - 2.5) * x * x + 1 if x < 1 else (((x - 5) * x + 8) * x - 4) * -0.5 if x < 2 else 0.0


cdef inline Window weigh(double* shares, double radius, Scaling scaling, Index result) noexcept nogil:
    """`shares` gets the weights of one result, which add up to 1."""
    cdef double step = <double>scaling.source / scaling.scaled, stretch = max(step, 1.0), total = 0
    cdef double centre = (result + 0.5) * step, shrink = 1.0 / stretch
    cdef Index first = max(<Index>(centre - radius * stretch + 0.5), 0)
    cdef Index length = min(<Index>(centre + radius * stretch + 0.5), scaling.source) - first
    for k in range(length):
        shares[k] = curve(radius, (first + k - centre + 0.5) * shrink)
        total += shares[k]
    for k in range(length if total else 0):
        shares[k] /= total
    return Window(first, length)


cdef inline int torch_bits(double* shares, double radius, Scaling scaling) noexcept nogil:
    """As many as keep the greatest weight in an int16: that of the whole axis, whatever a crop keeps."""
    cdef double greatest = 0
    cdef int bits = 0
    for result in range(scaling.scaled):
        for k in range(weigh(shares, radius, scaling, result).length):
            greatest = max(greatest, shares[k])
    while bits < PILLOW_BITS and 0.5 + greatest * (2 << bits) < 1 << 15:
        bits += 1
    return bits


cdef inline int32_t fixed_point(double share, int bits) noexcept nogil:
    return <int32_t>(share * (1 << bits) + (-0.5 if share < 0 else 0.5))


cdef inline void set_window(tp_taps* taps, Index result, Window window, const double* shares) noexcept nogil:
    """Without the taps of weight zero at either end."""
    cdef Index place = result * taps.pitch
    while window.length > 1 and not fixed_point(shares[0], taps.bits):
        shares, window = shares + 1, Window(window.first + 1, window.length - 1)
    while window.length > 1 and not fixed_point(shares[window.length - 1], taps.bits):
        window.length -= 1
    taps.firsts[result], taps.lengths[result] = window.first, window.length
    for k in range(window.length):
        weight = fixed_point(shares[k], taps.bits)
        if taps.low_bytes:
            taps.low_bytes[place + k] = <int8_t>weight
            weight = (weight - <int8_t>weight) >> 8
        taps.weights[place + k] = weight


cdef inline void make_antialiased_taps(tp_taps* taps, Filter filter, Scaling scaling, double* shares) noexcept nogil:
    radius = radius_of(filter)
    if filter == TORCH_BILINEAR or filter == TORCH_BICUBIC:
        taps.bits = torch_bits(shares, radius, scaling)
    else:
        taps.bits, taps.low_bytes = PILLOW_BITS, taps.weights + scaling.count * taps.pitch
        memset(taps.low_bytes, 0, 2 * scaling.count * taps.pitch)
    taps.half, taps.top = 1 << taps.bits >> 1, 255
    for result in range(scaling.count):
        set_window(taps, result, weigh(shares, radius, scaling, scaling.first + result), shares)


cdef inline Index taps_bytes(Filter filter, Scaling scaling) noexcept nogil:
    return scaling.count * (8 + 4 * pitch_for(most_taps(filter, scaling)))


cdef inline tp_taps taps_of(Filter filter, Scaling scaling, bint is_across, void* room, double* shares) noexcept nogil:
    """`room` has `taps_bytes`, and `shares` has room for `most_taps`."""
    cdef tp_taps taps
    taps.count, taps.pitch, taps.longest = scaling.count, pitch_for(most_taps(filter, scaling)), 0
    taps.firsts, taps.lengths = <int32_t*>room, <int32_t*>room + scaling.count
    taps.weights = <int16_t*>memset(taps.lengths + scaling.count, 0, 2 * scaling.count * taps.pitch)
    taps.low_bytes = NULL
    if is_opencv(filter):
        make_opencv_taps(&taps, filter, scaling, is_across)
    elif scaling.source != scaling.scaled:
        make_antialiased_taps(&taps, filter, scaling, shares)
    else:
        taps.half, taps.bits, taps.top = 0, 0, 255
        for result in range(scaling.count):
            set_pair(&taps, result, scaling.first + result, 1, 0)
    for result in range(scaling.count):
        taps.longest = max(taps.longest, taps.lengths[result])
    return taps


cdef inline Window rebase(tp_taps* taps) noexcept nogil:
    """Gives the pixels that any tap reads, and makes the taps count from the first of those."""
    cdef int32_t first = taps.firsts[0], end = 0
    for result in range(taps.count):
        first, end = min(first, taps.firsts[result]), max(end, taps.firsts[result] + taps.lengths[result])
    for result in range(taps.count):
        taps.firsts[result] -= first
    return Window(first, end - first)


cdef inline void reverse(int16_t* weights, Index length) noexcept nogil:
    for k in range(length // 2):
        weights[k], weights[length - 1 - k] = weights[length - 1 - k], weights[k]


cdef inline void mirror(tp_taps* taps, Index width) noexcept nogil:
    """For a row that is read from its last pixel to its first."""
    for result in range(taps.count):
        taps.firsts[result] = width - taps.firsts[result] - taps.lengths[result]
        reverse(taps.weights + result * taps.pitch, taps.lengths[result])
        if taps.low_bytes:
            reverse(taps.low_bytes + result * taps.pitch, taps.lengths[result])


cdef inline Index spread_of_fours(const tp_taps* taps) noexcept nogil:
    """The most pixels between the first taps of any four results that start at a multiple of four."""
    cdef Index spread = 0
    cdef int32_t least = 0, most = 0
    for result in range(taps.count):
        first = taps.firsts[result]
        least, most = (min(least, first), max(most, first)) if result % 4 else (first, first)
        spread = max(spread, most - least)
    return spread
