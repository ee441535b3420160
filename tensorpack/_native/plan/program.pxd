# What the planner hands to the executor.
from libc.stdint cimport uint8_t

from tensorpack._native.kernels.kernel cimport tp_box, tp_kernel_id, tp_loop
from tensorpack._native.kernels.registry cimport Choice
from tensorpack._native.plan.arena cimport Index, List


cdef enum:
    OPERANDS = 4
    MOST_AXES = 64
    MOST_PLANES = 3
    NO_STAGE = -1
    TABLE_HEADER = 64  # bytes

# What an offset counts from.
cdef enum Memory:
    SOURCE  # moves with a region's origin, as do the next two, which are for further planes
    SECOND_SOURCE
    THIRD_SOURCE
    TARGET
    SCRATCH
    TABLE  # the values of the conversion options
    STATUS  # where a scan reports what it found
    CONSTANTS  # the program's own
    MEMORIES

ctypedef List[Index] Shape
ctypedef List[tp_loop] Loops

cdef struct Operand:
    Memory memory
    Index offset
    List[Index] tile_strides  # one per axis of the sweep's grid, or none if every tile has the same place

# One kernel on one box.
cdef struct Step:
    tp_kernel_id kernel
    Choice choice  # its form and tier, which are picked last
    tp_box box
    Loops around  # which the executor runs round the kernel's three, outermost first
    Operand[OPERANDS] operands  # in the order of a loop's strides
    Index stage  # which of the pipeline's, or NO_STAGE

ctypedef List[Step] Steps

# A grid of tiles, outermost axis first. The last tile along a ragged axis differs from the others: it adds that
# axis's entry of `ragged` to its index into `variants`.
cdef struct Sweep:
    Shape grid
    List[Index] ragged
    List[Steps] variants
    Index tiles

# A program that resamples ends with a sweep of bands: `rows` rows of so many `items` of the batch. With blanks, that
# one only converts them, and a second one writes them.
cdef struct Bands:
    bint exist, has_blanks
    Index first_sweep, items, rows
    Index item_pace, row_pace  # what the next band along either axis adds to the tile's number
    Index plane_pixels  # from one channel to the next, in scratch
    Index converted_offset, converted_itemsize  # in scratch, with blanks

cdef struct Program:
    Bands bands
    List[Sweep] sweeps
    List[uint8_t] constants
    Index tiles
    Index scratch_bytes  # for each thread
    Index traffic  # bytes read and written
