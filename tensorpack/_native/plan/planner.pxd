from tensorpack._native.plan.arena cimport Arena, Index
from tensorpack._native.plan.program cimport MOST_PLANES, Program


cdef class Executable:
    cdef Arena arena
    cdef Program program


cdef class Planner:
    cdef Arena arena
    cdef void* pipeline
    cdef int[MOST_PLANES] buffers  # which of the source's each of its memories is in
    cdef int source_units, target_units  # how many addresses each byte has: two on a side that counts half bytes
    cdef Executable aligned
    cdef dict by_phases

    # `shifts` gets the bytes that the origin adds to each of the source's memories.
    cdef Executable executable_at(self, tuple origin, Index* shifts)
    cdef Executable _plan(self, const Index* phases)
