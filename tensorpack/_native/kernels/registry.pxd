# What the planner and the executor ask about kernels. Each family's limits.h has the answers.
from tensorpack._native.kernels.kernel cimport tp_box, tp_fusion, tp_kernel, tp_kernel_id, tp_size, tp_type


cdef struct Choice:
    tp_kernel run
    const char* name  # with its form, such as "transpose_streaming"
    const char* tier

# Reads TENSORPACK_ISA on first use. It must come before any function that needs no GIL.
cdef int prepare() except -1
cpdef str isa()
cdef tp_kernel_id kernel_named(str name) except *
cdef tp_type type_named(str name) except *

cdef Choice choose(tp_kernel_id kernel, tp_size size, const tp_box* box) noexcept nogil
cdef bint takes(tp_kernel_id kernel, tp_size size, const tp_box* box) noexcept nogil
# Whether TP_REGROUP takes the middle loop's elements as pixels of one channel.
cdef bint takes_elements(const tp_box* box) noexcept nogil
# Whether TP_DEINTERLEAVE should give way, whatever other loop could be its channels.
cdef bint leaves_to_transpose(const tp_box* box) noexcept nogil
cdef tp_fusion fusion_of(tp_kernel_id kernel) noexcept nogil

# any_box.h says what these mean.
cdef double cycles(tp_kernel_id kernel, const tp_box* box) noexcept nogil
cdef bint thrashes(tp_kernel_id kernel, const tp_box* box) noexcept nogil
cdef bint keeps_up_with_memory(tp_kernel_id kernel, const tp_box* box) noexcept nogil
cdef bint reads_in_order(tp_kernel_id kernel, const tp_box* box) noexcept nogil
cdef bint reads_few_streams(tp_kernel_id kernel, const tp_box* box) noexcept nogil
