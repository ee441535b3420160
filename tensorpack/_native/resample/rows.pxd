# cython: infer_types=True
# Reads part of one source row. An array's is split into planes, unless the filter takes it as it lies. A layout's is
# decoded into planes by its own ordinary programs, each of which does a strip of one row.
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


cdef enum:
    PAIR_BYTES = 8  # that filter_across loads for two neighbouring pixels
    WIDEST_PIXEL = 16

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
    uint8_t* room
    uint8_t* planes  # where in that the first column that is wanted comes to lie
    # Of the rows that it gives:
    tp_loop channels
    Index pixel_bytes
    bint is_reversed  # whether the last channel comes first
    # For an array:
    uint8_t* source
    Index row_bytes  # 0 unless they lie close together
    tp_kernel split  # NULL if rows are given as they lie
    tp_box box
    # For a layout:
    Index first_strip, last_strip


cdef inline Index padded(Index width) noexcept nogil:
    return divide_up(width, TP_ROW_SLACK) * TP_ROW_SLACK


cdef inline Index plane_bytes_of(const Pixels* pixels, Index width) noexcept nogil:
    return pixels.decoding.plane_bytes if pixels.decoding else padded(width)


cdef inline bint is_mirrored(const Pixels* pixels) noexcept nogil:
    """Such rows are read in the order of their addresses, and the taps are turned round."""
    return not pixels.decoding and pixels.column_stride < 0


cdef inline void aim_at_array(Reader* reader, Window columns, bint takes_pairs) noexcept nogil:
    pixels, channels = reader.pixels, reader.channels.times
    cdef Index first = pixels.left + columns.first + (columns.length - 1 if is_mirrored(pixels) else 0)
    cdef Index pixel = magnitude(pixels.column_stride), channel = magnitude(pixels.channel_stride)
    cdef Index pixel_span = (channels - 1) * channel + 1
    reader.source = pixels.memories[0] + pixels.top * pixels.row_stride + first * pixels.column_stride
    reader.source += (channels - 1) * min(pixels.channel_stride, 0)
    reader.planes, reader.is_reversed = reader.room, pixels.channel_stride < 0
    if pixel_span <= pixel <= WIDEST_PIXEL:
        reader.row_bytes = (columns.length - 1) * pixel + pixel_span
    if takes_pairs and pixel > 1 and pixel + pixel_span <= PAIR_BYTES <= reader.row_bytes:
        reader.channels.source, reader.pixel_bytes = channel, pixel
        reader.split = NULL
        return
    each_channel = tp_loop(channels, reader.channels.source, channel, 0, 0)
    reader.box = inner_loops(each_channel, tp_loop(columns.length, 1, pixel, 0, 0), 1, 0)
    reader.split = choose(TP_SPLIT_ROW, TP_SMALL, &reader.box).run


cdef inline void aim_at_layout(Reader* reader, Window columns) noexcept nogil:
    decoding, first = reader.pixels.decoding, reader.pixels.left + columns.first
    reader.planes = reader.room + first
    reader.first_strip = 1 + first // decoding.part_width
    reader.last_strip = 1 + (first + columns.length - 1) // decoding.part_width
    if 2 * (reader.last_strip + 1 - reader.first_strip) > decoding.parts:  # then one long run takes less time
        reader.first_strip = reader.last_strip = 0


cdef inline void aim(Reader* reader, Pixels* pixels, Index channels, Window columns, bint takes_pairs) noexcept nogil:
    """`takes_pairs` says that the filter could do without planes."""
    reader.pixels, reader.channels = pixels, tp_loop(channels, 0, plane_bytes_of(pixels, columns.length), 0, 0)
    reader.pixel_bytes, reader.row_bytes, reader.is_reversed = 1, 0, False
    if pixels.decoding:
        aim_at_layout(reader, columns)
    else:
        aim_at_array(reader, columns, takes_pairs)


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


cdef inline const uint8_t* address_of(const Reader* reader, Index row) noexcept nogil:
    return reader.source + row * reader.pixels.row_stride


cdef inline const uint8_t* read_row(Reader* reader, Index row, uint8_t* scratch) noexcept nogil:
    if reader.pixels.decoding:
        decode_row(reader, reader.pixels.top + row, scratch)
    elif reader.split:
        reader.split(&reader.box, reader.room, address_of(reader, row), NULL, NULL)
    else:
        return address_of(reader, row)
    return reader.planes
