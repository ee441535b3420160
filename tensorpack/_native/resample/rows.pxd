# cython: infer_types=True
# Reads part of one source row into planes of bytes. An array is split by a kernel. A layout is decoded by its own
# ordinary programs, each of which does a strip of one row.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport TP_SMALL, TP_SPLIT_ROW, tp_box, tp_kernel, tp_loop
from tensorpack._native.kernels.registry cimport choose
from tensorpack._native.kernels.taps cimport TP_ROW_SLACK
from tensorpack._native.plan.arena cimport Index
from tensorpack._native.plan.arithmetic cimport divide_up, magnitude
from tensorpack._native.plan.draft cimport inner_loops
from tensorpack._native.plan.program cimport CONSTANTS, MEMORIES, MOST_PLANES, SCRATCH, TARGET, Program
from tensorpack._native.resample.taps cimport Window
from tensorpack._native.run.executor cimport run_tile


cdef struct Strip:
    Program* program
    Index column
    Index[MOST_PLANES] shifts  # from the start of each of the source's memories

# Rows that are a `period` apart differ only by a shift.
cdef struct Decoding:
    Strip* strips  # for each row of the first period: one for all of it, and then its `parts`
    Index period, parts, part_width, width
    Index[MOST_PLANES] period_shifts
    Index plane_bytes, scratch_bytes

# The pixels of a picture.
cdef struct Pixels:
    uint8_t* memories[MOST_PLANES]  # of an array, only the first
    Decoding* decoding  # NULL for an array, which has strides instead
    Index channel_stride, row_stride, column_stride
    Index top, left  # of the box

cdef struct Reader:
    Pixels* pixels
    uint8_t* planes  # where the first column that is wanted comes to lie
    Index plane_bytes
    uint8_t* room
    # For an array:
    tp_kernel split
    tp_box box
    uint8_t* source
    uint8_t* target
    # For a layout:
    Index first_strip, last_strip


cdef inline Index padded(Index width) noexcept nogil:
    return divide_up(width, TP_ROW_SLACK) * TP_ROW_SLACK


cdef inline Index plane_bytes_of(const Pixels* pixels, Index width) noexcept nogil:
    return pixels.decoding.plane_bytes if pixels.decoding else padded(width)


cdef inline bint is_mirrored(const Pixels* pixels) noexcept nogil:
    """Such rows are read in the order of their addresses, and the taps are turned round."""
    return not pixels.decoding and pixels.column_stride < 0


cdef inline void aim_at_array(Reader* reader, Index channels, Window columns) noexcept nogil:
    pixels = reader.pixels
    cdef Index first = pixels.left + columns.first + (columns.length - 1 if is_mirrored(pixels) else 0)
    cdef tp_loop each_channel = tp_loop(channels, reader.plane_bytes, pixels.channel_stride, 0, 0)
    reader.source = pixels.memories[0] + pixels.top * pixels.row_stride + first * pixels.column_stride
    reader.planes = reader.target = reader.room
    if each_channel.source < 0:
        reader.source += (channels - 1) * each_channel.source
        reader.target += (channels - 1) * each_channel.target
        each_channel = tp_loop(channels, -each_channel.target, -each_channel.source, 0, 0)
    reader.box = inner_loops(each_channel, tp_loop(columns.length, 1, magnitude(pixels.column_stride), 0, 0), 1, 0)
    reader.split = choose(TP_SPLIT_ROW, TP_SMALL, &reader.box).run


cdef inline void aim_at_layout(Reader* reader, Window columns) noexcept nogil:
    decoding, first = reader.pixels.decoding, reader.pixels.left + columns.first
    reader.planes = reader.room + first
    reader.first_strip = 1 + first // decoding.part_width
    reader.last_strip = 1 + (first + columns.length - 1) // decoding.part_width
    if 2 * (reader.last_strip + 1 - reader.first_strip) > decoding.parts:  # then one long run takes less time
        reader.first_strip = reader.last_strip = 0


cdef inline void aim(Reader* reader, Pixels* pixels, Index channels, Window columns) noexcept nogil:
    reader.pixels, reader.plane_bytes = pixels, plane_bytes_of(pixels, columns.length)
    if pixels.decoding:
        aim_at_layout(reader, columns)
    else:
        aim_at_array(reader, channels, columns)


cdef inline void decode_row(Reader* reader, Index row, uint8_t* scratch) noexcept nogil:
    cdef uint8_t* memories[<int>MEMORIES]
    cdef Decoding* decoding = reader.pixels.decoding
    cdef Index periods = row // decoding.period
    cdef Strip* strips = decoding.strips + row % decoding.period * (1 + decoding.parts)
    memories[<int>SCRATCH] = scratch
    for number in range(reader.first_strip, reader.last_strip + 1):
        strip = &strips[number]
        for memory in range(<int>MOST_PLANES):
            memories[memory] = reader.pixels.memories[memory] + strip.shifts[memory]
            memories[memory] += periods * decoding.period_shifts[memory]
        memories[<int>TARGET], memories[<int>CONSTANTS] = reader.room + strip.column, strip.program.constants.begin()
        for position in range(strip.program.sweeps.count):
            sweep = &strip.program.sweeps[position]
            for tile in range(sweep.tiles):
                run_tile(sweep, tile, memories)


cdef inline void read_row(Reader* reader, Index row, Index later_row, uint8_t* scratch) noexcept nogil:
    """`later_row` is fetched meanwhile."""
    pixels = reader.pixels
    if pixels.decoding:
        decode_row(reader, pixels.top + row, scratch)
    else:
        now, later = reader.source + row * pixels.row_stride, reader.source + later_row * pixels.row_stride
        reader.split(&reader.box, reader.target, now, later, NULL)
