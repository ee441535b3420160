from libc.stdint cimport uint8_t
from libcpp.vector cimport vector

from tensorpack._native.kernel cimport tp_box, tp_kernel, tp_loop
from tensorpack._native.portable_stages cimport Status


cdef enum:
    OPERANDS = 4

# As in _planning/program.py.
cdef enum Memory:
    TARGET, SOURCE, SCRATCH, TABLE, STATUS, SECOND_SOURCE, THIRD_SOURCE, CONSTANTS, MEMORIES

cdef struct Step:
    tp_kernel kernel
    tp_box box
    int[OPERANDS] memory
    Py_ssize_t[OPERANDS] offset
    # In `loops`: first one per axis of the sweep's grid, then those that the executor runs round the kernel.
    Py_ssize_t first_loop, own_loops

cdef struct Sweep:
    Py_ssize_t first_tile, end_tile
    Py_ssize_t first_axis, rank  # in `axes`
    Py_ssize_t first_variant  # in `variants`, which holds where each one's steps begin

cdef struct GridAxis:
    Py_ssize_t tiles
    Py_ssize_t variant_bit  # 0 unless the axis is ragged

cdef struct Code:
    vector[Sweep] sweeps
    vector[GridAxis] axes
    vector[Py_ssize_t] variants
    vector[Step] steps
    vector[tp_loop] loops


cdef class Executable:
    cdef Code code
    cdef Py_ssize_t tiles, scratch_bytes, cost
    cdef bint serial
    cdef bytes constants
    cdef readonly object program
    cdef readonly list tiers

    cdef _add_step(self, step, Py_ssize_t rank, tuple tiers)
    cdef int run(self, uint8_t** memories, object threads, Status* status) except -1
