from tensorpack._native.kernel cimport tp_kernel


cdef tp_kernel move_kernel() noexcept nogil
