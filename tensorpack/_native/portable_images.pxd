from tensorpack._native.kernel cimport tp_kernel


cdef tp_kernel image_kernel(str name) noexcept
