# cython: infer_types=True
# One thread's part in resampling: the taps of the picture that it is on, and a ring of rows that are filtered across.
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcmp, memset

from tensorpack._native.kernels cimport kernel as k
from tensorpack._native.kernels.kernel cimport TP_LINE, TP_SMALL, tp_box, tp_kernel, tp_loop
from tensorpack._native.kernels.registry cimport choose
from tensorpack._native.kernels.taps cimport TP_ROW_SLACK, tp_arranged_bytes, tp_taps
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport divide_up
from tensorpack._native.plan.draft cimport inner_loops
from tensorpack._native.resample.rows cimport (
    Pixels, Reader, address_of, aim, is_mirrored, padded, plane_bytes_of, read_row
)
from tensorpack._native.resample.taps cimport (
    Filter, Scaling, Window, is_opencv, mirror, most_taps, pitch_for, rebase, spread_of_fours, taps_bytes, taps_of
)


cdef enum:
    MOST_RING_BYTES = 8 << 20

cdef struct Picture:
    Pixels pixels
    Scaling down, across
    Index top, left  # in the target, of what that keeps

# A worker's memory.
cdef enum Part:
    DOWN_TAPS, ACROSS_TAPS, ARRANGED, SHARES, ADDRESSES, HELD_ROWS, PLANES, RING, DECODER_SCRATCH, BAND_SCRATCH, PARTS

cdef struct Sizes:
    Index[<int>PARTS] of

# Taps, with all that they depend on. They outlive a call, so that a stream of like frames makes them once.
cdef struct Made:
    Filter filter
    Scaling scaling
    bint is_mirrored
    tp_taps taps

cdef struct Worker:
    uint8_t* parts[<int>PARTS]
    Picture* picture
    Index first_column
    Made down, across
    Window columns  # that the taps read
    Index spread, ring_rows, ring_row_bytes
    Reader reader
    tp_kernel arrange, filter_across, filter_down
    tp_box across_box, down_box


cdef inline Index slice_width(const Picture* picture, Filter filter, Index channels) noexcept nogil:
    """How many of the kept columns to do at a time: all, unless the filter is so tall that the ring would be huge."""
    cdef Index fitting = <Index>MOST_RING_BYTES // (most_taps(filter, picture.down) * channels * 2)
    return min(padded(fitting + 1), picture.across.count)


cdef inline void make_room(Sizes* sizes, const Picture* picture, Filter filter, Index channels) noexcept nogil:
    """Grows the sizes to what this picture needs."""
    cdef Index[<int>PARTS] needs
    rows, columns = most_taps(filter, picture.down), most_taps(filter, picture.across)
    needs[<int>DOWN_TAPS] = taps_bytes(filter, picture.down)
    needs[<int>ACROSS_TAPS] = taps_bytes(filter, picture.across)
    needs[<int>ARRANGED] = tp_arranged_bytes(picture.across.count, pitch_for(columns))
    needs[<int>SHARES] = sizeof(double) * max(rows, columns)
    needs[<int>ADDRESSES], needs[<int>HELD_ROWS] = sizeof(void*) * (rows + 1), sizeof(int32_t) * rows
    needs[<int>PLANES] = channels * plane_bytes_of(&picture.pixels, picture.across.source) + columns + 2 * TP_ROW_SLACK
    needs[<int>RING] = rows * channels * 2 * padded(slice_width(picture, filter, channels))
    needs[<int>DECODER_SCRATCH] = picture.pixels.decoding.scratch_bytes if picture.pixels.decoding else 0
    needs[<int>BAND_SCRATCH] = 0
    for part in range(<int>PARTS):
        sizes.of[part] = max(sizes.of[part], needs[part])


cdef inline Index lay_out(uint8_t* memory, const Sizes* sizes) noexcept nogil:
    """Puts a fresh worker there, unless that is NULL. Gives its size."""
    cdef Index size = divide_up(sizeof(Worker), TP_LINE) * TP_LINE
    if memory:
        memset(memory, 0, size)
    for part in range(<int>PARTS):
        if memory:
            (<Worker*>memory).parts[part] = memory + size
        size += divide_up(sizes.of[part], TP_LINE) * TP_LINE
    return size


cdef inline bint renew(Made* made, Filter filter, Scaling scaling, bint mirrored) noexcept nogil:
    """Whether the taps must be made anew."""
    if made.filter == filter and made.is_mirrored == mirrored and not memcmp(&made.scaling, &scaling, sizeof(Scaling)):
        return False
    made.filter, made.scaling, made.is_mirrored = filter, scaling, mirrored
    return True


cdef inline tp_box filter_box(const tp_taps* taps, tp_loop channels, tp_loop row) noexcept nogil:
    box = inner_loops(channels, row, 3 if taps.low_bytes else 2, 0)
    box.outer.times = taps.longest
    return box


cdef inline void prepare_across(Worker* worker, Scaling across, Filter filter, Index channels) noexcept nogil:
    taps, count, shares = &worker.across.taps, across.count, <double*>worker.parts[<int>SHARES]
    reader, pixels = &worker.reader, &worker.picture.pixels
    if renew(&worker.across, filter, across, is_mirrored(pixels)):
        taps[0] = taps_of(filter, across, True, worker.parts[<int>ACROSS_TAPS], shares)
        worker.columns = rebase(taps)
        if worker.across.is_mirrored:
            mirror(taps, worker.columns.length)
        worker.spread = spread_of_fours(taps)
        worker.arrange = NULL  # or it would seem to have been done
    reader.room = worker.parts[<int>PLANES]
    aim(reader, pixels, channels, worker.columns, is_opencv(filter))

    each_channel = tp_loop(channels, (-2 if reader.is_reversed else 2) * padded(count), reader.channels.source, 0, 0)
    box = filter_box(taps, each_channel, tp_loop(count, 2, reader.pixel_bytes, worker.spread, reader.row_bytes))
    worker.filter_across = choose(k.TP_FILTER_ACROSS, TP_SMALL, &box).run
    arrange = choose(k.TP_ARRANGE_TAPS, TP_SMALL, &box).run
    if arrange != worker.arrange or memcmp(&box, &worker.across_box, 3 * sizeof(tp_loop)):
        worker.arrange, worker.across_box = arrange, box
        arrange(&box, worker.parts[<int>ARRANGED], <uint8_t*>taps, NULL, NULL)


cdef inline void turn_to(
    Worker* worker, Picture* picture, Index first, Index count, Filter filter, Index channels, Index apart
) noexcept nogil:
    """Prepares for `count` of a picture's kept columns. Their rows will go to planes that are so many bytes `apart`."""
    if worker.picture == picture and worker.first_column == first:
        return
    worker.picture, worker.first_column = picture, first
    taps, shares, across = &worker.down.taps, <double*>worker.parts[<int>SHARES], picture.across
    across.first, across.count = across.first + first, count
    if renew(&worker.down, filter, picture.down, False):
        taps[0] = taps_of(filter, picture.down, False, worker.parts[<int>DOWN_TAPS], shares)
    prepare_across(worker, across, filter, channels)
    each_channel = tp_loop(channels, apart, 2 * padded(count), 0, 0)
    worker.down_box = filter_box(taps, each_channel, tp_loop(count, 1, 2, 0, 0))
    kernel = k.TP_BLEND_DOWN if is_opencv(filter) else k.TP_FILTER_DOWN
    worker.filter_down = choose(kernel, TP_SMALL, &worker.down_box).run
    worker.ring_rows, worker.ring_row_bytes = most_taps(filter, picture.down), channels * 2 * padded(count)
    memset(worker.parts[<int>HELD_ROWS], 0xFF, sizeof(int32_t) * worker.ring_rows)


cdef inline Index row_after(const tp_taps* taps, Index result, Index row) noexcept nogil:
    """Which source row will most likely be read next."""
    if row + 1 < taps.firsts[result] + taps.lengths[result] or result + 1 == taps.count:
        return row + 1
    return max(row + 1, taps.firsts[result + 1])


cdef inline void filter_row(Worker* worker, uint8_t* shorts, Index row, Index later_row) noexcept nogil:
    reader, box = &worker.reader, &worker.across_box
    source = read_row(reader, row, worker.parts[<int>DECODER_SCRATCH])
    first_channel = shorts - (box.middle.times - 1) * min(box.middle.target, 0)
    worker.filter_across(box, first_channel, source, address_of(reader, later_row), worker.parts[<int>ARRANGED])


cdef inline void resample_row(Worker* worker, Index result, uint8_t* target) noexcept nogil:
    """One of the rows that the target keeps. It writes up to TP_ROW_SLACK bytes too many."""
    cdef tp_taps* taps = &worker.down.taps
    cdef uint8_t** addresses = <uint8_t**>worker.parts[<int>ADDRESSES]
    cdef int32_t* held = <int32_t*>worker.parts[<int>HELD_ROWS]
    cdef int32_t first = taps.firsts[result], length = taps.lengths[result], last = worker.down.scaling.source - 1
    cdef int32_t row = min(max(first, 0), last), slot = row % <int32_t>worker.ring_rows
    for tap in range(length):
        if row < first + tap <= last:
            row, slot = row + 1, slot + 1 if slot + 1 < worker.ring_rows else 0
        addresses[tap] = worker.parts[<int>RING] + slot * worker.ring_row_bytes
        if held[slot] != row:
            held[slot] = row
            filter_row(worker, addresses[tap], row, min(row_after(taps, result, row), last))
    addresses[length] = addresses[0]  # the kernels take rows two by two; this one's weight is zero

    cdef tp_taps one = taps[0]
    one.count, one.longest, one.weights = 1, length, taps.weights + result * taps.pitch
    if taps.low_bytes:
        one.low_bytes = taps.low_bytes + result * taps.pitch
    worker.filter_down(&worker.down_box, target, <uint8_t*>addresses, <uint8_t*>&one, NULL)
